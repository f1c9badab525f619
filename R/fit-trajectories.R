#' Mean curves, with their confidence limits
#'
#' Each class's mean curve at the times and the predictor values that you choose. `plot()` draws the
#' result, with the observed means as points.
#'
#' A predictor that is not in `at` is held at its mean; for a factor or a transformed term, such as
#' `poly(x, 2)`, that is the mean of each of its columns in the model. An item's curve is its
#' expected score over the persons of the class, such as a count, or for a binary item the chance of
#' its higher answer.
#' If the item's parameters differ by wave, those of the nearest wave are used.
#'
#' The plot draws a class only over the times at which it has persons. The table has every time that
#' you ask for, so do not read it far beyond them.
#'
#' @param fit A fit from [sogmm()] or [change_scores()].
#' @param times A numeric vector, or dates if the own times are. By default the waves' times, or
#'   with own times an even grid over them. A shape with a loading for each wave has no other times,
#'   and nor have change scores.
#' @param at A named list of predictor values, such as `list(education = 0:1)`. Every combination
#'   gets a curve.
#' @param ... Not used.
#' @param items `TRUE`, or a character vector of items, for curves in those items' own units. By
#'   default the curves are the constructs', in the unit of each one's marker.
#' @param level The confidence level, as a number between 0 and 1.
#' @param band A string. `"confidence"` gives the limits of the mean curve, as `conf.low` and
#'   `conf.high`. `"persons"` gives the range that holds this share of the persons' own curves, as
#'   `persons.low` and `persons.high`.
#' @return A data frame with `class`, any `group`, the `item` or any of several `construct`s,
#'   `time`, the predictors of `at`, `estimate`, `std.error`, and the limits.
#' @examples
#' visits <- panel(simulated_ageing, id = "id", own_times = "age")
#' memory <- list(recall = "recall")
#' fit <- sogmm(memory, visits, shape = "quadratic", growth_predictors = ~education)
#' at <- list(education = c("basic", "higher"))
#' trajectories(fit, times = c(70, 80, 90), at = at)
#' plot(trajectories(fit, at = at))
#' @export
trajectories <- function(
  fit,
  times = NULL,
  at = NULL,
  ...,
  items = FALSE,
  level = 0.95,
  band = "confidence"
) {
  check_given(c(fit = !missing(fit)))
  check_no_more(...)
  fit <- as_fit(fit)
  if (!has_curves(fit)) {
    refuse(
      "bad_argument",
      "This model has no growth curve.",
      i = "See {.fn sogmm} and {.fn change_scores}."
    )
  }
  check_level(level, "level")
  check_choice(band, "band", c("confidence", "persons"))
  if (!is_names(items)) {
    check_flag(items, "items")
    items <- rownames(fit$data$columns)[items]
  }
  check_present(items, rownames(fit$data$columns), "item")
  times <- curve_times(fit, times)
  settings <- predictor_grid(fit, at)
  grid <- expand.grid(
    time = times,
    setting = seq_len(nrow(settings)),
    component = seq_len(count_stated(fit))
  )
  check_limit(nrow(grid), "points on curves")
  reach <- stats::qnorm((1 + level) / 2)
  found <- curve_values(fit, grid, settings, items, reach)
  if (length(fit$results$undetermined) == 0L) {
    found$errors[is.na(found$errors)] <- 0
  }
  names <- rep(if (length(items) > 0L) items else rownames(fit$design$curves), each = nrow(grid))
  ends <- if (band == "persons") {
    list(pmin(found$low, found$high), pmax(found$low, found$high))
  } else {
    curve_limits(found, reach, if (length(items) > 0L) score_ranges(fit)[names, , drop = FALSE])
  }
  columns <- c(
    list(
      class = if (is_mixture(fit)) grid$component else 1L,
      group = if (!is_mixture(fit)) fit$groups[grid$component],
      item = if (length(items) > 0L) names,
      construct = if (length(items) == 0L && length(names) > nrow(grid)) names,
      time = if (has_dates(fit$data)) .Date(grid$time) else grid$time
    ),
    take_rows(settings, grid$setting),
    list(estimate = found$values, std.error = replace(found$errors, is.nan(found$errors), NA)),
    stats::setNames(ends, paste0(if (band == "persons") "persons" else "conf", c(".low", ".high")))
  )
  columns <- lapply(columns[lengths(columns) > 0L], rep, length.out = length(names))
  names(columns) <- make.unique(names(columns))
  title <- paste0("Mean curves, with ", describe_band(band, level))
  structure(
    new_report(list2DF(columns), title, fits = list(fit), kind = "trajectories"),
    drawing = list(
      predictors = names(columns)[match("time", names(columns)) + seq_along(at)],
      at = at,
      band = describe_band(band, level)
    )
  )
}

#' @inheritParams trajectories
#' @noRd
describe_band <- function(band, level) {
  if (band == "persons") {
    paste0("the range of ", 100 * level, "% of persons' own curves")
  } else {
    paste0(100 * level, "% confidence limits of the mean")
  }
}

#' The user's `times`, checked, or their default
#' @inheritParams trajectories
#' @noRd
curve_times <- function(fit, times) {
  waves <- fit$design$times
  if (is.null(times)) {
    return(if (is.null(fit$data$own_times)) waves else time_grid(fit, 30L))
  }
  times <- if (has_dates(fit$data)) as_days(times) else times
  if (!is.numeric(times) || length(times) == 0L || !all(is.finite(times))) {
    refuse("bad_times", "{.arg times} must be finite numbers.")
  }
  if (!is_smooth(fit) && !all(signif(times, 12L) %in% signif(waves, 12L))) {
    refuse(
      "bad_times",
      "This curve has a value at each wave, and none between them.",
      i = "The waves' times are {waves}."
    )
  }
  as.double(times)
}

#' Whether every curve has a value between the waves
#' @inheritParams trajectories
#' @noRd
is_smooth <- function(fit) {
  shapes <- unlist(fit$design$shapes, recursive = FALSE)
  length(shapes) > 0L && all(vapply(shapes, follows_time, NA))
}

#' About `count` round times within those of the data
#' @inheritParams trajectories
#' @param count A whole number.
#' @noRd
time_grid <- function(fit, count) {
  ends <- range(
    if (is.null(fit$data$own_times)) fit$design$times else own_time_matrix(fit$data),
    na.rm = TRUE
  )
  times <- as.double(pretty(ends, count))
  times[times >= ends[1L] & times <= ends[2L]]
}

#' A data frame with every combination of the values in `at`
#' @inheritParams trajectories
#' @noRd
predictor_grid <- function(fit, at) {
  if (is.null(at)) {
    return(data.frame(row.names = 1L))
  }
  is_values <- function(values) is.atomic(values) && length(values) > 0L && !anyNA(values)
  if (
    !is.list(at) ||
      !is_names(names(at)) ||
      anyDuplicated(names(at)) ||
      !all(vapply(at, is_values, NA))
  ) {
    refuse(
      "bad_argument",
      "{.arg at} must be a list of values named by predictor, such as {.code list(sex = 0:1)}."
    )
  }
  formulas <- c(curve_predictors(fit), list(fit$wave_predictors))
  known <- unlist(lapply(formulas, function(own) all.vars(own$terms)))
  if (!all(names(at) %in% known)) {
    refuse(
      "unknown_name",
      "The curves do not depend on {.val {setdiff(names(at), known)}}.",
      i = if (length(known) > 0L) "Their predictors are: {name_list(unique(known))}."
    )
  }
  check_predictable_terms(fit, names(at))
  check_limit(prod(lengths(at)), "points on curves")
  expand.grid(at, KEEP.OUT.ATTRS = FALSE, stringsAsFactors = FALSE)
}

#' @inheritParams trajectories
#' @noRd
curve_predictors <- function(fit) {
  fit$predictors[startsWith(as.character(names(fit$predictors)), "growth")]
}

#' A matrix of each item's least and greatest possible mean
#' @inheritParams trajectories
#' @noRd
score_ranges <- function(fit) {
  first <- fit$data$columns[, 1L]
  ranges <- Map(first, answer_scores(fit, first), f = function(name, scores) {
    if (length(scores) > 0L) {
      range(scores)
    } else {
      fit$options$limits[[name]] %||% c(if (name %in% count_columns(fit$options)) 0 else -Inf, Inf)
    }
  })
  do.call(rbind, stats::setNames(ranges, rownames(fit$data$columns)))
}

#' Wald limits, taken on a scale on which a mean's possible range has no ends
#' @param found A list with the `values` and their `errors`.
#' @param reach A number of standard errors.
#' @param ranges A numeric matrix with each value's range, or `NULL`.
#' @noRd
curve_limits <- function(found, reach, ranges) {
  below <- 1 / pmax(found$values - (ranges[, 1L] %||% -Inf), 1e-300)
  above <- 1 / pmax((ranges[, 2L] %||% Inf) - found$values, 1e-300)
  lapply(c(-reach, reach), function(z) {
    # The step is straight in log(value - least) - log(greatest - value).
    grown <- expm1(pmin(z * found$errors * (below + above), 600))
    shift <- ifelse(below + above > 0, grown / (below + above * (1 + grown)), z * found$errors)
    unname(found$values + shift)
  })
}
