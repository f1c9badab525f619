#' Add sampling weights and clusters to the engine's data
#'
#' A person without a cluster or a positive weight is put in no group, and counted.
#' @param data A list, as `engine_data()` returns it.
#' @param source Scores.
#' @param options A list, as `fit_options()` returns it.
#' @noRd
with_sampling <- function(data, source, options) {
  kept <- rep(TRUE, source$rows)
  if (!is.null(options$weights)) {
    data$weights <- as.double(numeric_columns(source, options$weights)[[1L]])
    if (any(data$weights < 0 | is.infinite(data$weights), na.rm = TRUE)) {
      refuse("bad_variable", "The weights {.val {options$weights}} are negative or infinite.")
    }
    kept <- !is.na(data$weights) & data$weights > 0
  }
  if (!is.null(options$cluster)) {
    ids <- key_column(source, options$cluster, "cluster")
    clusters <- unique(ids)
    check_spellings(clusters, options$cluster, words = FALSE)
    data$clusters <- match(ids, clusters)
    kept <- kept & !is.na(ids)
    data$cluster_count <- length(unique(data$clusters[kept]))
    if (data$cluster_count < 2L) {
      refuse("bad_variable", "{.val {options$cluster}} has fewer than two clusters.")
    }
  }
  if (!any(kept)) {
    refuse("bad_variable", "Nobody has a positive weight in {.val {options$weights}}.")
  }
  data$group <- data$group %||% rep(1L, source$rows)
  data$unsampled <- sum(!kept & !is.na(data$group))
  data$group[!kept] <- NA
  if (
    !is.null(options$cluster) && any(lengths(lapply(split(data$clusters, data$group), unique)) < 2L)
  ) {
    refuse(
      "bad_variable",
      "A group lies within one cluster of {.val {options$cluster}}, so its errors are unknown.",
      i = "Each group needs two clusters or more: merge groups, or leave that one out."
    )
  }
  data
}

#' @param options A list with `weights` and `cluster`.
#' @noRd
has_sampling <- function(options) {
  !is.null(options[["weights"]]) || !is.null(options[["cluster"]])
}
