#' Means and covariances of raw data
#'
#' Complete data give the usual covariances, with divisor `n - 1`. Incomplete data give the
#' maximum likelihood (FIML) estimates, with `NA` for a pair that nobody has.
#'
#' Ordinal items give polychoric and polyserial correlations. If more than a few scores are missing,
#' they too are FIML estimates, which stay right when dropout depends on earlier answers; that takes
#' much longer than `missing = "pairwise"`. The result holds their `thresholds` and keeps the
#' scores, so a model is fitted to it as to the raw data. To treat the correlations as continuous
#' data, pass `as.matrix()` of it to [moments()]. A numeric variable with two values is ordinal here
#' only if `ordered` says so.
#'
#' @param data A data frame, a matrix or a [panel()].
#' @param variables A character vector of columns. By default, a panel's items at every wave, or
#'   all numeric columns.
#' @inheritParams fit_sem
#' @param ... Not used.
#' @return [moments()], or a [panel()] of them if `data` is a panel; `as.matrix()` gives the
#'   covariance matrix.
#' @examples
#' sample_moments(airquality[1:4])
#' @export
sample_moments <- function(data, ..., variables = NULL, ordered = NULL, missing = NULL) {
  check_no_more(...)
  source <- data_source(data)
  if (!is_scores(source)) {
    refuse("bad_data", "{.fn sample_moments} needs raw data, and these are already moments.")
  }
  keep_panel <- inherits(data, "longfactor_panel") && is.null(variables)
  variables <- variables %||% if (keep_panel) c(data$columns) else numeric_names(source)
  if (!is_names(variables) || anyDuplicated(variables)) {
    refuse("bad_argument", "{.arg variables} must name numeric columns, each one once.")
  }
  check_limit(length(variables), "variables")
  categories <- find_categories(
    source,
    if (keep_panel) data$columns else as_items(variables),
    ordered
  )
  check_missing_method(missing, !is.null(categories))
  listwise <- identical(missing, "listwise")
  subject <- list(variables = list(outcomes = variables))
  numbered <- number_categories(source, categories, names(categories))
  prepared <- engine_data(numbered, subject$variables, NULL, listwise)
  screen_scores(prepared$columns)
  request <- list(ordinal = variables %in% names(categories))
  result <- call_engine("moments", request, subject, prepared)
  if (!result$converged) {
    refuse(
      "too_few_persons",
      "The covariances have no maximum likelihood estimate.",
      i = "Too few persons have some of these variables together: use fewer variables."
    )
  }
  report_dropped(result$counts)
  n <- result$counts$persons
  found <- name_moments(result$moments[[1L]], variables)
  found <- if (!is.null(categories)) {
    kept <- !listwise | stats::complete.cases(prepared$columns)
    scores <- take_rows(prepared$columns, kept)
    pairwise <- polychoric_moments(found, n, scores, categories, result$thresholds)
    if (!anyNA(pairwise$cov) && needs_full_information(source, variables, missing)) {
      refitted <- refit_moments(pairwise, pairwise$scores, as_items(variables), missing)
      pairwise$cov <- stats::cov2cor(refitted$cov)
      pairwise$thresholds <- refitted$thresholds
    }
    pairwise
  } else if (result$counts$complete) {
    new_moments(found$cov * n / (n - 1), n, found$means, "covariance")
  } else {
    new_moments(found$cov, n, found$means, "fiml")
  }
  if (keep_panel) {
    data$source <- list(found)
    data["id"] <- list(NULL)
    return(data)
  }
  found
}

#' @param missing The user's `missing` argument.
#' @param has_ordinal A flag: whether some variable is ordinal.
#' @noRd
check_missing_method <- function(missing, has_ordinal) {
  check_choice(missing %||% "fiml", "missing", c("fiml", if (has_ordinal) "pairwise", "listwise"))
}

#' Correlations of latent responses, with their thresholds and the scores behind them
#' @param moments A list with `cov`, from the engine.
#' @param n A count.
#' @param scores A named list of numeric vectors, with ordinal items as category numbers.
#' @param categories A list, as `find_categories()` returns it.
#' @param thresholds A numeric vector, item by item.
#' @noRd
polychoric_moments <- function(moments, n, scores, categories, thresholds) {
  items <- intersect(names(scores), names(categories))
  for (item in items) {
    labels <- categories[[item]]
    scores[[item]] <- structure(
      scores[[item]] + 1L,
      levels = labels,
      class = c("ordered", "factor")
    )
  }
  counts <- vapply(scores[items], function(answers) sum(tabulate(answers) > 0L) - 1L, 0L)
  found <- new_moments(stats::cov2cor(moments$cov), n, NULL, "correlation")
  found$thresholds <- split(thresholds, factor(rep(items, counts), items))
  found$scores <- new_scores(scores, length(scores[[1L]]))
  found
}

#' The columns that hold scores
#' @param scores Scores.
#' @noRd
numeric_names <- function(scores) {
  usable <- vapply(scores$columns, function(x) is.numeric(x) || is.logical(x) || is.ordered(x), NA)
  if (any(usable) && !all(usable)) {
    inform("left_out", paste0("Left out, as not numeric: ", name_list(names(usable)[!usable]), "."))
  }
  names(usable)[usable]
}

#' @param moments A list with `cov` and `means`, from the engine.
#' @param variables A character vector.
#' @noRd
name_moments <- function(moments, variables) {
  dimnames(moments$cov) <- list(variables, variables)
  names(moments$means) <- variables
  moments
}

#' Who was left out, as a sentence; `NULL` if nobody was
#' @param counts A list of counts, from the engine.
#' @param unit A string: what a row of the data is.
#' @noRd
describe_dropped <- function(counts, unit = "person") {
  dropped <- c(
    "with nothing observed" = counts$empty,
    "with a missing covariate" = counts$covariate,
    "with a missing value (listwise deletion)" = counts$incomplete,
    "with no group" = counts$ungrouped,
    "with no positive weight or no cluster" = counts$unsampled
  )
  if (sum(dropped, counts$untimed, counts$unpredicted, counts$uncovered) == 0) {
    return(NULL)
  }
  dropped <- dropped[dropped > 0]
  parts <- c(
    paste(format_count(dropped), ifelse(dropped == 1, unit, paste0(unit, "s")), names(dropped)),
    if (isTRUE(counts$untimed > 0)) paste(format_count(counts$untimed), "scores that have no time"),
    if (isTRUE(counts$unpredicted > 0)) {
      paste(format_count(counts$unpredicted), "scores that lack a predictor at their wave")
    },
    if (isTRUE(counts$uncovered > 0)) {
      paste(format_count(counts$uncovered), "twins who lack a covariate")
    }
  )
  paste0("Dropped ", paste(parts, collapse = ", and "), ".")
}

#' @inheritParams describe_dropped
#' @noRd
report_dropped <- function(counts, unit = "person") {
  text <- describe_dropped(counts, unit)
  if (!is.null(text)) {
    inform("dropped", text)
  }
}
