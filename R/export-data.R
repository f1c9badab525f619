# The data that go with an exported model, and what other programs need to know of them.

#' The persons whom a fit used, or its moments with divisor `n - 1`
#' @param fit A fit.
#' @param plain A character vector of names, named by the fit's own.
#' @noRd
export_data <- function(fit, plain) {
  data <- model_data(fit)
  names <- unname(plain[observed_names(fit)])
  if (!is.null(data$moments)) {
    return(list(
      moments = lapply(data_moments(data), function(group) {
        name_moments(replace(group, "cov", list(group$cov * group$n / (group$n - 1))), names)
      })
    ))
  }
  columns <- stats::setNames(data$columns, names)
  present <- !is.na(do.call(cbind, columns))
  outcome <- seq_along(columns) <= length(fit$variables$outcomes)
  used <- rowSums(present[, outcome, drop = FALSE]) > 0L &
    rowSums(!present[, !outcome | data$layout$listwise, drop = FALSE]) == 0L &
    !is.na(data$group %||% 1L)
  if (!is.null(data$own)) {
    columns <- c(
      columns,
      stats::setNames(split(data$own, col(data$own)), paste0("own", seq_len(ncol(data$own))))
    )
  }
  columns$group <- if (!is.null(fit$groups)) data$group
  columns$weight <- data$weights
  columns$cluster <- data$clusters
  columns <- take_rows(columns, used)
  if (!is.null(data$weights)) {
    columns$weight <- columns$weight / stats::ave(columns$weight, data$group[used])
  }
  list(data = list2DF(columns))
}

#' Some variables' raw data, as a list with a data frame for each group; empty for moments
#' @param model A list, as `export_model()` returns it.
#' @param names A character vector.
#' @noRd
group_data <- function(model, names) {
  group <- model$data[["group"]]
  if (!is.null(group)) {
    unname(split(model$data[names], group))
  } else if (!is.null(model$data)) {
    list(model$data[names])
  }
}

#' For each pair of outcomes in each group, the share of persons who have both
#' @inheritParams group_data
#' @noRd
pair_coverage <- function(model) {
  unlist(lapply(group_data(model, model$variables$outcomes), function(data) {
    gaps <- vapply(data, anyNA, NA)
    # One complete column stands for all of them.
    shares <- crossprod(!is.na(data[gaps | cumsum(!gaps) == 1L])) / nrow(data)
    place <- replace(cumsum(gaps | cumsum(!gaps) == 1L), !gaps, which(!gaps)[1L])
    shares[place, place, drop = FALSE][lower.tri(diag(length(gaps)))]
  }))
}

#' A flag for `check_expressible()`: whether some outcome has no variance in a group
#' @inheritParams group_data
#' @noRd
lacks_variance <- function(model) {
  thin <- lapply(group_data(model, model$variables$outcomes), function(data) {
    names(data)[!vapply(data, function(x) any(x != x[!is.na(x)][1L], na.rm = TRUE), NA)]
  })
  culprits("a variable with fewer than two different scores", unique(unlist(thin)), model)
}

#' For each group, the ordinal items that lack a category which another group has
#' @inheritParams group_data
#' @noRd
short_items <- function(model) {
  overall <- count_values(model$data[model$ordinal])
  lapply(group_data(model, model$ordinal), function(data) names(data)[count_values(data) < overall])
}

#' The number of different values in each column
#' @param data A data frame.
#' @noRd
count_values <- function(data) {
  vapply(data, function(column) sum(!is.na(unique(column))), 0L)
}
