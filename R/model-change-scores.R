#' Fit a latent change score model
#'
#' How much do persons change from one wave to the next, and does that change depend on where they
#' were, in this construct or in another?
#'
#' The common call is `change_scores(list(reading = "reading", maths = "maths"), data)`.
#'
#' @details
#' With three waves or more this is McArdle's dual change model. Each step's change in the true
#' score is a person's own constant amount, the `slope`, plus a proportion of the true score before
#' it. A negative proportion makes the curve level off. With several constructs, the change also
#' follows the others' true scores, which is called coupling. Intercepts and slopes vary over
#' persons and covary.
#'
#' The proportion has a label such as `reading_on_reading`, and the effect of `maths` on the change
#' in `reading` is `reading_on_maths`. Both are the same at every wave, and `constraints` can fix
#' them.
#'
#' A construct with one item has one residual variance for all waves. A factor has one disturbance
#' variance about its true score. Those of different constructs covary within a wave.
#'
#' With two waves, each construct has an `intercept` and a `change`, with means, variances and
#' covariances. Nothing can then tell a lone item's error from its change, so it has none.
#'
#' Unequal intervals are cut into equal steps, with an unobserved true score at each step that has
#' no wave. The slope and the effects are for one step, which the summary states. Times without a
#' common step are refused.
#'
#' @inheritParams cross_lagged
#' @inheritParams sogmm
#' @inheritParams shared_arguments
#' @param proportional,coupling `TRUE` or `FALSE`: whether change follows a construct's own true
#'   score, and those of the other constructs. By default both do, if there are more than two waves.
#' @param vary A character vector of what differs between groups or classes, as in [cross_lagged()].
#'   By default groups differ in all but their loadings and intercepts, and classes in their means.
#' @param residual_covariances How each item's residuals are related over time, as in [sogmm()].
#' @param residuals A string: `"free"` for a residual variance at each wave, or `"equal"`. By
#'   default a lone item's are equal, and the rest are as in [sogmm()].
#' @param predictors A one-sided formula: fixed predictors of every intercept and slope. Or a list
#'   of formulas, as in [sogmm()]'s `growth_predictors`.
#' @return A fit: see [longfactor_fit] for its methods, and [trajectories()] for its mean curves.
#'   The factors are named like `reading_intercept`, `reading_slope`, `reading_true_2` and
#'   `reading_change_2`.
#' @references McArdle, J. J. (2009). Latent variable modeling of differences and changes with
#'   longitudinal data. *Annual Review of Psychology, 60*, 577-605.
#'   \doi{10.1146/annurev.psych.60.110707.163612}
#' @examples
#' children <- panel(simulated_externalizing, id = "id", times = c(0, 2, 3, 4))
#' fit <- change_scores(list(externalizing = c("mother", "father", "teacher")), children)
#' summary(fit)
#' trajectories(fit)
#' @export
change_scores <- with_shared_arguments(function(
  model,
  data,
  ...,
  proportional = NULL,
  coupling = NULL,
  vary = NULL,
  invariance = "strong",
  partial = NULL,
  residuals = NULL,
  residual_covariances = TRUE,
  disturbances = "equal",
  predictors = NULL,
  wave_predictors = NULL,
  wave_effects = "equal",
  auxiliary = NULL
) {
  fit_model(specify_change_scores(new_spec("change_scores", environment(), ...)))
})

#' @param spec A specification, as `new_spec()` returns it.
#' @noRd
specify_change_scores <- function(spec) {
  arguments <- spec$arguments
  check_choice(arguments$residuals %||% "free", "residuals", c("free", "equal"))
  check_choice(arguments$disturbances, "disturbances", c("equal", "free", "none"))
  plan <- change_plan(spec, "means")
  check_means(plan$options, "Change scores")
  if (
    !all(vapply(
      plan$indicators,
      function(items) length(items) == 1L || any(items %in% plan$equal$intercepts),
      NA
    ))
  ) {
    refuse(
      "bad_argument",
      "A factor's change has a meaning only if some of its items have equal intercepts.",
      i = "Use strong or strict {.arg invariance}."
    )
  }
  effects <- change_effects(plan, arguments)
  twice <- plan$waves == 2L
  structure <- residual_structure(arguments$residual_covariances, plan)
  plan$equal$residuals <- union(
    equal_residuals(plan, arguments, structure),
    if (is.null(arguments$residuals)) plan$single
  )
  plan$rigid <- if (twice) plan$single
  measured <- change_measurement(
    plan,
    arguments$residual_covariances,
    if (twice) "none" else arguments$disturbances,
    !twice
  )
  steps <- change_steps(
    equalize_calendar_months(plan$data$times),
    colnames(plan$data$columns),
    twice
  )
  true <- change_nodes(plan, "true", steps$labels)
  nodes <- curve_nodes(plan)
  factors <- outer(plan$factors, c("intercept", if (twice) "change" else "slope"), paste, sep = "_")
  predictors <- growth_predictors(arguments$predictors, data_source(spec$data), "predictors")
  regressions <- lapply(unname(predictors), function(own) {
    regression_rows(random_factors(c(t(factors)), plan$factors, own$factors, TRUE), own)
  })
  rows <- bind_rows(
    chain_rows(plan, true, factors, effects, steps$labels),
    wave_rows(
      c(true[, steps$waves]),
      "=~",
      c(nodes),
      "states",
      c(true[, steps$waves]),
      c(col(nodes)),
      value = 1
    ),
    covariance_rows(c(t(factors)), "covariances")
  )
  rows <- bind_rows(
    in_groups(do.call(bind_rows, c(list(rows), regressions)), plan$components),
    change_mean_rows(plan, factors),
    error_rows(plan, measured$rows, nodes, twice || arguments$disturbances == "none"),
    wave_predictor_rows(plan, measured$design, nodes)
  )
  steady <- c("paths", "innovations", if (arguments$disturbances == "equal") "disturbances")
  spec <- with_change_table(plan, rows, measured$design, steady, predictors)
  changes <- intersect(change_nodes(plan, "change", steps$labels[-1L]), spec$variables$latents)
  spec$design[c("curves", "true", "step")] <- list(
    nodes,
    true[, steps$waves, drop = FALSE],
    steps$size
  )
  spec$design$factors <- c(
    t(factors),
    if (!twice) c(true[, steps$waves], changes),
    setdiff(nodes, plan$data$columns)
  )
  spec
}

#' Which true scores each construct's change follows, as a logical matrix
#' @param plan A list, as `change_plan()` returns it.
#' @param arguments A list of `change_scores()`'s arguments.
#' @noRd
change_effects <- function(plan, arguments) {
  chosen <- vapply(c("proportional", "coupling"), FUN.VALUE = NA, function(name) {
    flag <- arguments[[name]] %||% (plan$waves > 2L)
    check_flag(flag, name)
    flag
  })
  count <- length(plan$factors)
  check_effect("coupling", isTRUE(arguments$coupling) && count == 1L, "two constructs or more")
  effects <- ifelse(diag(count) == 1, chosen[[1L]], chosen[[2L]])
  check_waves(plan, 2L + any(effects), "Change that follows an earlier score")
  effects
}

#' The longest step that every interval is a multiple of
#' @param times A numeric vector.
#' @param labels A character vector: the waves'.
#' @param twice A flag: whether there are two waves.
#' @return A list: the step's `size`, the `labels` of all the steps' times, and the `waves`' places
#'   among those.
#' @noRd
change_steps <- function(times, labels, twice) {
  for (size in min(diff(times)) / seq_len(12L)) {
    places <- (times - times[1L]) / size
    if (all(abs(places - round(places)) < 1e-3) && max(places) <= 200) {
      waves <- as.integer(round(places)) + 1L
      before <- findInterval(seq_len(max(waves)), waves)
      extra <- seq_len(max(waves)) - waves[before]
      return(list(
        size = size,
        waves = waves,
        labels = paste0(labels[before], ifelse(extra > 0L, paste0("_step", extra), ""))
      ))
    }
  }
  refuse(
    "bad_times",
    "The intervals {signif(diff(times), 4L)} are not multiples of one step.",
    i = "Round the {.arg times} in {.fn panel}. The shortest interval may have 12 steps, and all
      of them 200."
  )
}

#' Each true score as the one before plus a change, and that change as the slope plus the effects
#' @inheritParams change_effects
#' @param true A character matrix of constructs by steps.
#' @param factors A character matrix: each construct's intercept, and its slope or only change.
#' @param effects A logical matrix, as `change_effects()` returns it.
#' @param labels A character vector: the steps'.
#' @noRd
chain_rows <- function(plan, true, factors, effects, labels) {
  changes <- change_nodes(plan, "change", labels[-1L])
  before <- true[, -ncol(true), drop = FALSE]
  link <- function(from, to, role) {
    wave_rows(rep_len(from, length(to)), "=~", c(to), role, "", value = 1)
  }
  pairs <- which(effects, arr.ind = TRUE)[rep(seq_len(sum(effects)), ncol(changes)), , drop = FALSE]
  step <- rep(seq_len(ncol(changes)), each = sum(effects))
  name <- paste0(plan$factors[pairs[, 1L]], "_on_", plan$factors[pairs[, 2L]], recycle0 = TRUE)
  bind_rows(
    link(factors[, 1L], true[, 1L], "shape"),
    link(factors[, 2L], changes, "shape"),
    link(c(before), true[, -1L], "states"),
    link(c(changes), true[, -1L], "states"),
    wave_rows(
      changes[cbind(pairs[, 1L], step)],
      "~",
      before[cbind(pairs[, 2L], step)],
      "paths",
      name,
      start = 0
    )
  )
}

#' The means of the intercepts and slopes. A factor's intercept is 0 in the last group or class.
#' @inheritParams chain_rows
#' @noRd
change_mean_rows <- function(plan, factors) {
  rows <- in_groups(wave_rows(c(t(factors)), "~1", "", "means", c(t(factors))), plan$components)
  measured <- factors[!plan$factors %in% names(plan$single), 1L]
  rows$value[
    rows$lhs %in% measured & (rows$group == plan$components | "intercepts" %in% plan$varying)
  ] <- 0
  rows
}

#' The measurement model, with the covariances of the constructs' errors at each wave
#' @inheritParams change_effects
#' @param rows The measurement model's rows.
#' @param nodes A character matrix: each construct's factor or only item, by wave.
#' @param exact A flag: whether the factors have no disturbances.
#' @noRd
error_rows <- function(plan, rows, nodes, exact) {
  lone <- plan$factors %in% names(plan$single)
  if (plan$waves == 2L) {
    own <- rows$op == "~~" & rows$lhs == rows$rhs & rows$lhs %in% nodes & is.na(rows$value)
    return(take_rows(rows, !own))
  }
  open <- (lone | !exact) &
    !nodes[, 1L] %in% c(shaped_columns(plan$options), rows$lhs[rows$op == "~~" & rows$value %in% 0])
  pairs <- lapply(seq_len(plan$waves), function(wave) {
    covariance_rows(nodes[open, wave], "innovations", plan$factors[open], wave)
  })
  pairs <- do.call(bind_rows, pairs)
  bind_rows(rows, in_groups(take_rows(pairs, pairs$lhs != pairs$rhs), plan$components))
}
