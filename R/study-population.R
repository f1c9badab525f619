#' A population with stated parameters
#'
#' For [simulate()][simulate.longfactor_fit()] and [power_analysis()], in place of a fit.
#'
#' @param model lavaan syntax that gives a value for each term, as in `f =~ 0.8*a + 0.7*b`. Unstated
#'   variances are 1, and unstated intercepts and covariances 0. Thresholds, as in
#'   `a | -1*t1 + 1*t2`, make an item ordinal. Or [moments()], or a list of them; their `n` is not
#'   used.
#' @param groups,classes A numeric vector with the relative size of each known group, named by
#'   group, or of each latent class. Values that differ are written as in `c(0, 1)*1`.
#' @param times A numeric vector: the waves' times, if they are not the numbers in the names.
#' @param ... Not used.
#' @return An object of class `longfactor_population`.
#' @examples
#' growth <- population(
#'   "i =~ 1*y1 + 1*y2 + 1*y3; s =~ 0*y1 + 1*y2 + 2*y3; s ~~ 0.2*s; s ~ c(1, 0)*1",
#'   classes = c(0.2, 0.8)
#' )
#' head(simulate(growth, n = 100, dropout = 0.2)[[1]])
#' @export
population <- function(model, ..., groups = NULL, classes = NULL, times = NULL) {
  check_given(c(model = !missing(model)))
  check_no_more(...)
  source <- if (!is.character(model)) data_source(model)
  if (is_scores(source)) {
    refuse(
      "bad_model",
      "A population needs syntax or {.fn moments}.",
      i = "Or simulate from a fit."
    )
  }
  check_effect(
    "times",
    !is.null(times) && inherits(model, "longfactor_panel"),
    "syntax or moments that are not yet a {.fn panel}"
  )
  shares <- population_shares(groups, classes, source)
  rows <- if (is.null(source)) stated_population(model, length(shares)) else moment_rows(source)
  variables <- classify_variables(rows)
  rows <- without_phantoms(rows)
  cut <- rows$op == "|"
  counts <- tabulate(match(rows$lhs[cut & rows$group == 1L], variables$outcomes))
  categories <- stats::setNames(
    lapply(counts + 1L, function(count) paste(seq_len(count))),
    variables$outcomes[seq_along(counts)]
  )
  categories <- if (any(cut)) categories[counts > 0L]
  add_thresholds(rows, list(categories = categories, parameterization = "delta"))
  found <- list(
    table = number_parameters(rows),
    variables = variables,
    groups = if (length(shares) > 1L) names(shares),
    shares = shares,
    hidden = !is.null(classes),
    highest = lapply(categories, function(labels) rep(length(labels), length(shares))),
    options = list(estimator = "ML", link = "probit", missing = "fiml", categories = categories),
    results = list(theta = numeric())
  )
  class(found) <- "longfactor_population"
  check_ordered_thresholds(found)
  drawn <- withr::with_seed(
    1L,
    tryCatch(
      simulate_once(found, 100L * length(shares)),
      longfactor_singular_model = function(error) NULL
    )
  )
  if (is.null(drawn)) {
    refuse("bad_model", "These values give no positive definite covariance matrix.")
  }
  found$data <- if (inherits(model, "longfactor_panel")) {
    replace(model, "source", list(lapply(source, replace, "scores", NULL)))
  } else if (!is.null(times)) {
    panel(drawn, times = times)
  }
  found
}

#' Each group's or class's share, named
#' @inheritParams population
#' @param source A list of moments, or `NULL`.
#' @noRd
population_shares <- function(groups, classes, source) {
  shares <- groups %||% classes %||% stats::setNames(rep(1, max(1L, length(source))), names(source))
  usable <- is.numeric(shares) && length(shares) > 0L && all(is.finite(shares) & shares > 0)
  if (
    !usable ||
      !is.null(groups) && !is.null(classes) ||
      length(source) > 0L && length(source) != length(shares)
  ) {
    refuse("bad_argument", "Give {.arg groups} or {.arg classes}, with a positive size for each.")
  }
  check_limit(length(shares), "groups")
  named <- is_names(names(shares)) && !anyDuplicated(names(shares))
  stats::setNames(shares / sum(shares), if (named) names(shares) else seq_along(shares))
}

#' @param syntax A character vector.
#' @param components A count.
#' @noRd
stated_population <- function(syntax, components) {
  rows <- parse_syntax(syntax, components)$rows
  if (anyNA(rows$value) || any(rows$op == "~*~")) {
    term <- row_keys(rows)[is.na(rows$value) | rows$op == "~*~"][1L]
    refuse("bad_model", "A population needs a value for {.val {term}}, and has no scale factors.")
  }
  nodes <- unlist(classify_variables(rows), use.names = FALSE)
  unstated <- setdiff(nodes, rows$lhs[rows$op == "~~" & rows$lhs == rows$rhs])
  bind_rows(rows, in_groups(new_rows(unstated, "~~", unstated, 1), components))
}

#' @param source A list of moments.
#' @noRd
moment_rows <- function(source) {
  names <- source_names(source)
  left <- c(names, pair_members(names, 1L))
  right <- c(names, pair_members(names, 2L))
  rows <- lapply(seq_along(source), function(group) {
    means <- select_moments(source[[group]], names)$means
    bind_rows(
      new_rows(left, "~~", right, source[[group]]$cov[cbind(left, right)], group = group),
      new_rows(names, "~1", "", unname(means), group = group)
    )
  })
  do.call(bind_rows, rows)
}

#' @param population A population.
#' @noRd
check_ordered_thresholds <- function(population) {
  cuts <- take_rows(population$table, population$table$op == "|")
  cuts <- take_rows(cuts, order(nchar(cuts$rhs), cuts$rhs))
  falling <- vapply(split(cuts$value, paste(cuts$group, cuts$lhs)), is.unsorted, NA)
  if (any(falling)) {
    refuse(
      "bad_model",
      "The thresholds of {.val {sub('^[0-9]+ ', '', names(which(falling)))}} must rise."
    )
  }
}

#' @export
print.longfactor_population <- function(x, ...) {
  check_print_options(...)
  write_wrapped(c(
    paste("Population of", name_list(x$variables$outcomes, 30L)),
    if (is_ordinal(x)) paste("Ordinal:", name_list(names(x$options$categories), 30L)),
    if (!is.null(x$groups)) {
      shares <- paste0(x$groups, " (", format_fixed(100 * x$shares, 1L), "%)")
      paste(if (x$hidden) "Classes:" else "Groups:", name_list(shares))
    }
  ))
  invisible(x)
}
