#' Modification indices
#'
#' For each term that the model leaves out or fixes, the score test of freeing it: how far the
#' chi-square would fall. The candidates are cross-loadings, covariances among indicators and among
#' the other variables, regressions among the variables of the structural part, direct effects of
#' covariates on indicators, and every fixed term. For [mmod()], loadings stay within their order.
#' A term that would leave the model unidentified is left out.
#'
#' With classes, a term is freed in one class at a time. There, and for items that are not normal,
#' the index is the robust score test, and a term is left out if the model could not have it.
#'
#' @param fit The result of a fitting function, such as [sogmm()] or [fit_sem()].
#' @return A data frame, largest index first, with the term's `lhs`, `op` and `rhs` (and `group`,
#'   `class` or `order`, as in [tidy.longfactor_fit()]), the index `statistic`, its `p.value` on one
#'   degree of freedom, and `epc`, the expected change in the term's value.
#' @seealso [equality_tests()] for parameters that are equal.
#' @examples
#' fit <- mmod(list(dep = c("nervous", "down", "depressed", "calm", "happy")), nlsy97_depression)
#' head(modification_indices(fit))
#' @export
modification_indices <- function(fit) {
  fit <- as_fit(fit)
  check_combination(fit, "score_tests")
  rows <- candidate_rows(fit)
  # A score test needs more than the one score, or the few equal ones, of a last visit.
  thin <- lapply(fit$results$sample, function(group) observed_names(fit)[is.na(diag(group$cov))])
  thin <- paste(unlist(thin), rep(seq_along(thin), lengths(thin)))
  touches <- function(names) paste(names, group_of(rows$group, fit)) %in% thin
  # A covariance needs two residuals, and most counts have none.
  counts <- count_columns(fit$options)
  bare <- rows$op == "~~" & rows$lhs != rows$rhs & (rows$lhs %in% counts | rows$rhs %in% counts)
  unusable <- touches(rows$lhs) | touches(rows$rhs) | bare | needs_normal_item(rows, fit$options)
  rows <- take_rows(rows, !unusable & !is_turned(rows, fit))
  found <- score_tests(fit, rows, rep(1L, length(rows$op)))
  score_table(term_columns(fit, rows), found)
}

#' Test each equality
#'
#' For each term that a label makes equal to others, and for each equality among the model's
#' [constraints], the score test of releasing it alone: how far the chi-square would fall. An
#' equality that only sets a scale has no test, and is left out.
#'
#' @param fit The result of a fitting function, such as [sogmm()] or [fit_sem()].
#' @return A data frame like that of [modification_indices()], largest statistic first. A shared
#'   term has its `label`, and its `epc` is by how much it would differ from the others. A
#'   constraint has its two sides as `lhs` and `rhs`, and its `epc` is by how much the left would
#'   exceed the right.
#' @examples
#' pupils <- lavaan::HolzingerSwineford1939
#' equality_tests(fit_sem("f =~ x1 + c(a, a)*x2 + c(b, b)*x3", pupils, group = "school"))
#' @export
equality_tests <- function(fit) {
  fit <- as_fit(fit)
  check_combination(fit, "score_tests")
  table <- take_rows(fit$table, fit$table$shown & fit$table$parameter > 0L)
  # A rotated term, and one that acts through a formula, has no single place to be released in.
  table <- take_rows(table, table$curve == "" & !is_turned(table, fit))
  count <- tabulate(table$parameter)[table$parameter]
  # Of two equal terms, releasing either is the same test.
  rows <- take_rows(table, count > 2L | duplicated(table$parameter))
  found <- score_tests(fit, rows, rep(1L, length(rows$op)), release = TRUE)
  constraints <- as.character(fit$constraints$text)
  found$index[length(rows$op) + which(!fit$constraints$is_equality %in% TRUE)] <- NA
  stated <- new_rows(
    sub(" == .*", "", constraints),
    "==",
    sub(".* == ", "", constraints),
    group = NA
  )
  rows <- bind_rows(rows[names(stated)[names(stated) != "freed"]], stated[names(stated) != "freed"])
  score_table(c(term_columns(fit, rows), rows["label"]), found)
}

#' @param terms A list of columns that name each test.
#' @param found A list, as `score_tests()` returns it.
#' @noRd
score_table <- function(terms, found) {
  tests <- list(statistic = found$index, p.value = upper_tail(found$index, 1), epc = found$change)
  list2DF(take_rows(c(terms, tests), order(-found$index, na.last = NA)))
}

#' @param fit A fit.
#' @param rows Table rows: the places to free.
#' @param sizes An integer vector: how many of the rows, in turn, each test frees together.
#' @param tied A flag: whether rows with one `parameter` change as one.
#' @param held An integer vector: the parameters that stay where they are.
#' @param release A flag: whether a test of each of the fit's constraints follows.
#' @return A list of vectors: each test's `index`; its `df`, which leaves out changes that the model
#'   could make by itself; and the expected `change` in its first row.
#' @noRd
score_tests <- function(
  fit,
  rows,
  sizes,
  tied = FALSE,
  held = held_parameters(fit),
  release = FALSE
) {
  if (!tied) {
    rows$parameter <- seq_along(rows$op)
    rows$value[] <- 1
  }
  if (is_mixture(fit) && !is.null(fit$groups)) {
    # A class is the same in every group, so its terms are freed in all of them at once.
    copies <- ifelse(rows$role == "membership" & rows$op == "~1", 1L, length(fit$groups))
    sizes <- c(rowsum(copies, rep(seq_along(sizes), sizes)))
    rows <- take_rows(rows, rep(seq_along(copies), copies))
    rows$group <- rows$group + fit$classes * (sequence(copies) - 1L)
  }
  request <- list(
    problem = engine_problem(fit),
    held = held,
    candidates = engine_rows(rows, fit$variables),
    sizes = sizes,
    release = release
  )
  call_engine("modify", request, fit, model_data(fit))
}

#' The terms that a model could free
#' @param fit A fit.
#' @noRd
candidate_rows <- function(fit) {
  UseMethod("candidate_rows")
}

#' @export
candidate_rows.default <- function(fit) {
  unstated_rows(fit, fit$variables$outcomes, fit$options$means)
}

#' @inheritParams candidate_rows
#' @param outcomes A character vector: the observed variables that may be related directly.
#' @param means A flag: whether factors may have means.
#' @noRd
unstated_rows <- function(fit, outcomes, means) {
  table <- fit$table
  stated <- table$shown &
    !table$op %in% c("|", "~*~", ":") &
    table$role != "membership" &
    table$curve == ""
  table <- take_rows(table, stated)
  loading <- table$op == "=~"
  regression <- table$op == "~"
  factors <- unique(table$lhs[loading])
  indicators <- setdiff(table$rhs[loading], factors)
  covariates <- fit$variables$covariates
  others <- setdiff(c(factors, table$lhs[regression], table$rhs[regression]), covariates)
  others <- union(others, setdiff(outcomes, indicators))
  crossed <- function(left, op, right) {
    new_rows(rep(left, each = length(right)), op, rep(right, length(left)))
  }
  paired <- function(names) new_rows(pair_members(names, 1L), "~~", pair_members(names, 2L))
  structural <- intersect(others, c(table$lhs[regression], table$rhs[regression]))
  rows <- in_groups(
    bind_rows(
      crossed(factors, "=~", indicators),
      paired(indicators),
      paired(others),
      crossed(structural, "~", structural),
      crossed(union(structural, indicators), "~", covariates),
      new_rows(if (means) factors else character(), "~1", "")
    ),
    count_stated(fit)
  )
  # Persons' own times are the loadings of factors that only covariates may explain.
  timed <- rows$op == "~" & rows$lhs %in% table$lhs[table$own > 0L] & !rows$rhs %in% covariates
  rows <- take_rows(rows, rows$lhs != rows$rhs & !timed)

  keep <- c("lhs", "op", "rhs", "group", "role", "own")
  rows <- bind_rows(table[keep], rows[keep])
  rows$parameter <- c(table$parameter, integer(length(rows$op) - length(table$op)))
  rows$value <- numeric(length(rows$op))
  cells <- engine_rows(rows, fit$variables)
  covariance <- rows$op == "~~"
  place <- ifelse(
    covariance,
    pair_keys(cells$to, cells$from, seq_along(node_names(fit$variables))),
    paste(cells$to, cells$from)
  )
  take_rows(rows, rows$parameter == 0L & rows$own == 0L & !duplicated(paste(place, rows$group)))
}
