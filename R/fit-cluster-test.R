# With clusters, a scaled chi-square rejects true models far too often, so p-values come from a
# test of whether the clusters' misfits agree in direction more than random signs would make them.

#' With clusters, the `p.value` between two fits and its `reference` in words; otherwise `NULL`
#' @param wide,narrow Fits; the second is nested in the first.
#' @param plain A list with the `p.value` of their scaled difference test.
#' @noRd
sign_flip_test <- function(wide, narrow, plain) {
  if (is.null(wide$options$cluster)) {
    return(NULL)
  }
  found <- nested_test(wide, narrow, by_clusters = TRUE)
  flipped <- upper_tail(found$chisq, found$df)
  # The test ignores the bounds, so it would count misfit that a bounded fit cannot take up.
  if (!is.na(flipped)) {
    list(
      p.value = max(flipped, if (length(held_parameters(wide)) > 0L) plain$p.value, na.rm = TRUE),
      reference = "from a sign-flip test over the clusters, as the scaled one rejects too often."
    )
  }
}
