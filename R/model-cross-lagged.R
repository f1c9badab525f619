#' Fit a cross-lagged panel model
#'
#' Does one construct predict another's later values, beyond what that one's own past predicts? Each
#' construct is regressed on all the constructs at the waves before.
#'
#' The common call is `cross_lagged(list(stress = "stress", sleep = "sleep"), data, traits = TRUE)`.
#'
#' @details
#' Without `traits`, those effects mix how persons differ with how each person changes. With
#' `traits = TRUE`, each construct is a stable trait plus a passing state, and the effects are among
#' the states. This is the random-intercept cross-lagged panel model of Hamaker, Kuiper and Grasman
#' (2015). It asks whether a person who is above their own usual level is later above it in
#' something else.
#'
#' `traits` may also be a second measurement model. The items then have one set of factors between
#' persons and another within, as in Equation 16 of Estabrook (2015).
#'
#' A construct with one item is that item, and has no measurement error. Each wave has its own
#' means. Moments without means have no intercepts, so strong invariance is then weak.
#' A model needs one wave more than its `lags`, and two more with traits.
#'
#' An effect has a label such as `sleep_on_stress`, or `sleep_on_stress_lag2`, followed by its wave
#' if the waves differ. So `constraints = "sleep_on_stress == 0"` drops that effect at every wave.
#' If the effects differ by group or class, use each one's own name from `coef()`.
#'
#' @inheritParams longitudinal_cfa
#' @inheritParams sogmm
#' @inheritParams fit_sem
#' @inheritParams shared_arguments
#' @param traits `TRUE` or `FALSE`, or a measurement model in the same items as `model`.
#' @param lags A whole number: how many earlier waves predict each wave. With 0, the waves are
#'   related only through the traits.
#' @param stationary `TRUE` or `FALSE`: whether the effects are the same at every wave, which needs
#'   equal intervals. Without lags, it makes the states' variances and covariances the same.
#' @param vary A character vector of what differs between groups or classes: the constructs'
#'   `"means"`, the lagged `"effects"`, the variances and `"covariances"`, the `"regressions"` on
#'   predictors, and the items' `"residuals"`, `"loadings"` and `"intercepts"`. By default groups
#'   differ in all but the last two, and classes in their means and effects.
#' @param residual_covariances How each item's residuals are related over time, as in
#'   [longitudinal_cfa()]. The default is `TRUE`, or `"exchangeable"` if the traits have a model of
#'   their own.
#' @param scaling A string. `"marker"` gives each factor the unit of its first item. `"variance"`
#'   fixes its variance at 1, and so it does for what is new at a later wave unless the loadings are
#'   equal.
#' @param predictors A one-sided formula: fixed predictors of the traits or, without any, of the
#'   constructs at each wave.
#' @return A fit: see [longfactor_fit] for its methods. With traits, the factors are named like
#'   `sleep_trait` and `sleep_state_2`.
#' @references Hamaker, E. L., Kuiper, R. M., & Grasman, R. P. P. P. (2015). A critique of the
#'   cross-lagged panel model. *Psychological Methods, 20*(1), 102-116. \doi{10.1037/a0038889}
#' @seealso [change_scores()], and `vignette("models-of-change", "longfactor")`.
#' @examples
#' raters <- list(mother = "mother", teacher = "teacher")
#' fit <- cross_lagged(raters, simulated_externalizing, traits = TRUE)
#' summary(fit)
#' anova(fit, update(fit, constraints = "teacher_on_mother == 0"))
#' @export
cross_lagged <- with_shared_arguments(function(
  model,
  data,
  ...,
  traits = FALSE,
  lags = 1L,
  stationary = FALSE,
  vary = NULL,
  invariance = "strong",
  partial = NULL,
  residual_covariances = NULL,
  scaling = "marker",
  predictors = NULL,
  wave_predictors = NULL,
  wave_effects = "equal",
  auxiliary = NULL
) {
  fit_model(specify_cross_lagged(new_spec("cross_lagged", environment(), ...)))
})

#' @param spec A specification, as `new_spec()` returns it.
#' @noRd
specify_cross_lagged <- function(spec) {
  if (!spec$options$means && identical(spec$arguments$invariance, "strong")) {
    spec$arguments$invariance <- "weak"
  }
  arguments <- spec$arguments
  check_choice(arguments$scaling, "scaling", c("marker", "variance"))
  plan <- change_plan(spec, c("means", "effects"), spread = FALSE)
  check_lags(plan, arguments)
  has_model <- !is.logical(arguments$traits)
  related <- arguments$residual_covariances %||% if (has_model) "exchangeable" else TRUE
  if (arguments$scaling == "variance") {
    plan$rows$freed <- plan$rows$op == "=~" &
      is.na(plan$rows$value) &
      !plan$rows$rhs %in% plan$single
  }
  nodes <- curve_nodes(plan)
  shaped <- nodes[, 1L] %in% shaped_columns(plan$options)
  if (any(shaped & !nodes[, 1L] %in% count_columns(plan$options))) {
    refuse(
      "bad_argument",
      "A lone item has no error in this model, and a logistic residual would be one.",
      i = "Leave out {.arg link}."
    )
  }
  states <- nodes
  states[shaped | isTRUE(arguments$traits), ] <- change_nodes(plan, "state")[
    shaped | isTRUE(arguments$traits),
  ]
  measured <- change_measurement(plan, related)
  traits <- trait_rows(plan, arguments$traits, nodes)
  named <- unique(traits$lhs[traits$op == "=~"])
  predictors <- describe_predictors(arguments$predictors, data_source(spec$data), "predictors")
  own <- states != nodes
  rows <- bind_rows(
    wave_rows(states[own], "=~", nodes[own], "states", states[own], col(nodes)[own], value = 1),
    lag_rows(plan, states, arguments$lags),
    traits,
    regression_rows(if (length(named) > 0L) named else c(states), predictors)
  )
  rows <- bind_rows(
    in_groups(rows, plan$components),
    state_rows(plan, measured$rows, nodes, states, arguments$scaling),
    wave_mean_rows(plan, nodes),
    wave_predictor_rows(plan, measured$design, states)
  )
  steady <- if (arguments$stationary) {
    if (arguments$lags > 0L) "paths" else "innovations"
  }
  spec <- with_change_table(plan, rows, measured$design, steady, list(growth = predictors))
  spec$design[c("states", "nodes", "traits")] <- list(states, nodes, named)
  spec$design$factors <- intersect(c(named, states, nodes), spec$variables$latents)
  spec
}

#' @param plan A list, as `change_plan()` returns it.
#' @param arguments A list of `cross_lagged()`'s arguments.
#' @noRd
check_lags <- function(plan, arguments) {
  check_count(arguments$lags, "lags", 0L)
  check_flag(arguments$stationary, "stationary")
  if (is.logical(arguments$traits)) {
    check_flag(arguments$traits, "traits")
  }
  has_traits <- !isFALSE(arguments$traits)
  lags <- arguments$lags
  what <- paste0(
    "A cross-lagged model with ",
    counted(lags, "lag"),
    if (has_traits) " and traits"
  )
  check_waves(plan, lags + 1L + has_traits, what)
  gaps <- diff(equalize_calendar_months(plan$data$times))
  if (arguments$stationary && lags > 0L && diff(range(gaps)) > 1e-6 * gaps[1L]) {
    refuse(
      "bad_times",
      "Effects cannot be the same over unequal intervals, and these are {signif(gaps, 4L)}.",
      i = "Leave out {.arg stationary}, or choose equally spaced {.arg waves} in {.fn panel}."
    )
  }
}

#' The lagged effects, each with the label that it has at every wave as `written`
#' @inheritParams check_lags
#' @param states A character matrix of constructs by waves.
#' @param lags A whole number.
#' @noRd
lag_rows <- function(plan, states, lags) {
  constructs <- seq_along(plan$factors)
  grid <- expand.grid(
    from = constructs,
    to = constructs,
    lag = seq_len(lags),
    wave = seq_len(plan$waves),
    KEEP.OUT.ATTRS = FALSE
  )
  grid <- take_rows(grid, grid$lag < grid$wave)
  name <- paste0(
    plan$factors[grid$to],
    "_on_",
    plan$factors[grid$from],
    ifelse(grid$lag > 1L, paste0("_lag", grid$lag), ""),
    recycle0 = TRUE
  )
  wave_rows(
    states[cbind(grid$to, grid$wave)],
    "~",
    states[cbind(grid$from, grid$wave - grid$lag)],
    "paths",
    name,
    grid$wave
  )
}

#' The traits' loadings, variances and covariances
#' @inheritParams check_lags
#' @param traits The user's argument.
#' @param nodes A character matrix: each construct's factor or only item, by wave.
#' @noRd
trait_rows <- function(plan, traits, nodes) {
  if (is.logical(traits)) {
    names <- paste0(plan$factors, "_trait")[traits]
    stated <- wave_rows(
      rep(names, plan$waves),
      "=~",
      c(nodes),
      "trait_loadings",
      names,
      c(col(nodes)),
      value = 1
    )
    return(bind_rows(stated, covariance_rows(names, "traits")))
  }
  rows <- measurement_rows(traits, 1L, "traits")
  check_confirmatory(rows, "trait")
  loading <- rows$op == "=~"
  factors <- unique(rows$lhs[loading])
  check_present(rows$rhs[loading], plan$items, "item of `model` called")
  if (!all(c(rows$lhs[!loading], rows$rhs[!loading]) %in% factors)) {
    refuse_syntax("a covariance between items in `traits`")
  }
  rows <- set_scales(rows, list(latents = factors), "marker", marked_factors(rows))
  rows$lhs <- paste0(rows$lhs, "_trait")
  rows$rhs[!loading] <- paste0(rows$rhs[!loading], "_trait")
  rows$role <- ifelse(loading, "trait_loadings", "traits")
  rows$stem <- paste(rows$lhs, rows$op, rows$rhs)
  loadings <- lapply(take_rows(rows, loading), rep.int, plan$waves)
  loadings$rhs <- c(plan$names[rows$rhs[loading], ])
  bind_rows(
    loadings,
    take_rows(rows, !loading),
    covariance_rows(paste0(factors, "_trait"), "traits")
  )
}

#' The measurement model, with the states' variances and covariances at each wave
#' @inheritParams trait_rows
#' @inheritParams lag_rows
#' @param rows The measurement model's rows.
#' @param scaling The user's argument.
#' @noRd
state_rows <- function(plan, rows, nodes, states, scaling) {
  at <- match(rows$lhs, nodes)
  is_own <- rows$op == "~~" & rows$lhs == rows$rhs & !is.na(at)
  # A lone item's variance is its state's, and its intercept is the construct's at that wave. A
  # count keeps its residual variance of 0.
  stays <- rows$lhs %in% shaped_columns(plan$options)
  moved <- is_own &
    !stays &
    !is.na(rows$value) |
    rows$op == "~~" & rows$lhs != rows$rhs & !is.na(at) & rows$rhs %in% nodes
  is_intercept <- rows$op == "~1" & !is.na(at)
  rows$lhs[moved] <- states[at[moved]]
  rows$rhs[moved] <- states[match(rows$rhs[moved], nodes)]
  rows$role[moved] <- "innovations"
  rows <- take_rows(rows, !is_own & !is_intercept | is_own & stays & !is.na(rows$value) | moved)
  own <- lapply(seq_len(plan$waves), function(wave) {
    covariance_rows(states[, wave], "innovations", plan$factors, wave)
  })
  own <- in_groups(do.call(bind_rows, own), plan$components)
  if (scaling == "variance") {
    open <- !plan$factors %in% c(names(plan$single), marked_factors(plan$rows))
    linked <- matrix(is_linked(plan, "loadings"), length(open))[, seq_len(plan$waves), drop = FALSE]
    first <- own$group == plan$components |
      !"innovations" %in% plan$varying |
      "loadings" %in% plan$varying
    own$value[own$lhs == own$rhs & own$lhs %in% states[open & !linked] & first] <- 1
  }
  bind_rows(rows, own)
}

#' Each construct's intercept at each wave, which is 0 where its items' intercepts take its place
#' @inheritParams trait_rows
#' @noRd
wave_mean_rows <- function(plan, nodes) {
  used <- rep(plan$options$means, length(nodes))
  rows <- wave_rows(
    nodes[used],
    "~1",
    "",
    "factor_means",
    plan$factors[row(nodes)][used],
    col(nodes)[used]
  )
  rows <- in_groups(rows, plan$components)
  linked <- plan$factors[vapply(
    plan$indicators,
    function(items) any(items %in% plan$equal$intercepts),
    NA
  )]
  first <- rows$group == plan$components |
    !"factor_means" %in% plan$varying |
    "intercepts" %in% plan$varying
  rows$value[
    !rows$stem %in% names(plan$single) & (!rows$stem %in% linked | rows$wave == 1L & first)
  ] <- 0
  rows
}
