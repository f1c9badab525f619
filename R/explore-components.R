#' Principal components
#'
#' The weighted sums of the standardised items that keep most of their variance. Unlike factors,
#' components summarise the items and do not explain them: there is no model to test.
#'
#' @inheritParams parallel_analysis
#' @param components A whole number: how many to give loadings and scores for. By default, those
#'   with an eigenvalue above 1.
#' @return A data frame with each `component`'s `eigenvalue`, its `share` of the variance and the
#'   `cumulative` share. `tidy(x, details = TRUE)` has the items' correlations with the components.
#'   For raw continuous items, `attr(x, "scores")` has each person's scores, with variance 1, or
#'   `NA` if they lack an item.
#' @examples
#' principal_components(lavaan::HolzingerSwineford1939, items = paste0("x", 1:9))
#' @export
principal_components <- function(
  data,
  components = NULL,
  ...,
  items = NULL,
  ordered = NULL,
  missing = NULL
) {
  check_given(c(data = !missing(data)))
  check_no_more(...)
  found <- item_moments(data, items, ordered, missing)
  items <- colnames(found$cov)
  parts <- eigen(stats::cov2cor(found$cov), symmetric = TRUE)
  components <- components %||% max(1L, sum(parts$values > 1))
  check_count(components, "components", 1L, sum(parts$values > 0))
  values <- parts$values[seq_len(components)]
  vectors <- parts$vectors[, seq_len(components), drop = FALSE]
  colnames(vectors) <- paste0("component", seq_len(components))
  loadings <- t(t(vectors) * sqrt(values) * ifelse(colSums(vectors) < 0, -1, 1))
  share <- parts$values / length(items)
  report <- new_report(
    data.frame(
      component = seq_along(items),
      eigenvalue = parts$values,
      share,
      cumulative = cumsum(share)
    ),
    "Principal components of the correlations",
    describe_negative(parts$values),
    details = data.frame(item = items, loadings),
    details_title = "Loadings",
    kind = "scree"
  )
  source <- data_source(data)
  if (is_scores(source) && is.null(found$thresholds)) {
    scores <- do.call(cbind, numeric_columns(source, items))
    scores <- scale(scores, found$means, sqrt(diag(found$cov))) %*% t(t(loadings) / values)
    attr(report, "scores") <- with_ids(data, as.data.frame(scores))
  }
  report
}
