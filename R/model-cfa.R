#' Fit a factor model at every wave
#'
#' How do a scale's factors differ and correlate from wave to wave? This confirmatory factor
#' analysis fits the same factors at each wave, and lets all of them covary. It assumes no course of
#' change.
#'
#' The common call is `longitudinal_cfa(scale, data, invariance = "strong")`, with `scale` a list of
#' items that is named by factor.
#'
#' @details
#' Each level of invariance adds to the one before: `"configural"` has the same pattern at every
#' wave, `"weak"` equal loadings, `"strong"` equal intercepts, and `"strict"` equal residual
#' variances. Factors have mean 0 and variance 1 at the first wave, and at later waves too until
#' equal loadings and intercepts let these be estimated. Classes are fitted apart, and so are groups
#' unless `over` has them.
#' Persons' own times play no part, except in autoregressive residuals; a panel without waves is
#' compared from each person's first visit to their second, and so on.
#'
#' Ordinal items equate `"thresholds"` first, which frees each latent response's intercept and
#' scale after the first wave, as in semTools. A binary item's scale is freed only once
#' its intercept is equal too, and never under the logit link. Where a wave or group lacks an item
#' or some of its categories, the origin and scale are set wherever the data leave them open, so the
#' fit does not depend on which one that is.
#'
#' The design may have gaps: cohorts that share only some waves, or an item that was not
#' asked at some wave. A parameter that nobody's scores could show, such as the covariance of two
#' waves that nobody has together, is left out of the estimates and the degrees of freedom, and
#' `summary()` names it.
#'
#' @inheritParams mmod
#' @inheritParams fit_sem
#' @inheritParams shared_arguments
#' @param invariance A string: `"configural"`, `"thresholds"`, `"weak"`, `"strong"` or
#'   `"strict"`.
#' @param partial A character vector of items that are exempt from invariance. To exempt only some
#'   of their parameters, a list of items named by `thresholds`, `loadings`, `intercepts` or
#'   `residuals`. A free loading frees the intercept too, and free thresholds free everything.
#' @param residual_covariances How each item's residuals are related over time. `TRUE` gives them a
#'   covariance for each pair of waves, and `FALSE` none. `"exchangeable"` gives the item one stable
#'   part, named `<item>_stable`; that is also what `TRUE` gives a count, a logit item, and a panel
#'   without waves. With `"autoregressive"`, their correlation fades with the time between them. It
#'   is stated for the shortest gap between waves or, with own times, for a typical gap that the
#'   summary names. An item that is not normal gets this part beside its own noise.
#' @param over A character vector: whether `invariance` holds over `"waves"`, `"groups"` or both.
#' @param scaling A string. `"variance"` gives the factors mean 0 and variance 1 at the first wave.
#'   `"effects"` makes each factor's loadings average 1 and its items' intercepts sum to 0, so that
#'   its means and variances are in the items' unit at every wave. It needs continuous items.
#' @return A fit: see [longfactor_fit] for its methods. Factors are named `<factor>_<wave>`.
#' @seealso [invariance()] fits and compares the levels.
#' @examples
#' ext <- list(externalizing = c("mother", "father", "teacher"))
#' summary(longitudinal_cfa(ext, seccyd_externalizing, invariance = "strong"))
#' @export
longitudinal_cfa <- with_shared_arguments(function(
  model,
  data,
  ...,
  invariance = "configural",
  partial = NULL,
  residual_covariances = TRUE,
  scaling = "variance",
  auxiliary = NULL,
  over = "waves",
  rotation = NULL
) {
  idle <- !is.null(partial) && base::missing(invariance)
  check_effect("partial", idle, "a level of {.arg invariance}")
  fit_model(specify_cfa(new_spec("longitudinal_cfa", environment(), ...)))
})

#' @param spec A specification, as `new_spec()` returns it.
#' @noRd
specify_cfa <- function(spec) {
  arguments <- spec$arguments
  check_choice(arguments$scaling, "scaling", c("variance", "effects"))
  check_over(arguments$over, c("waves", "groups"), spec)
  plan <- wave_plan(spec)
  plan$rigid <- if (plan$options$link == "logit") plan$items
  at_wave <- function(factors) {
    lapply(seq_len(plan$waves), function(k) unname(plan$names[factors, k]))
  }
  spec <- with_blocks(plan$spec, do.call(c, lapply(attr(plan$rows, "blocks"), at_wave)))
  means <- spec$options$means
  if ("intercepts" %in% invariance_levels[[arguments$invariance]]) {
    check_means(spec$options, "Equal intercepts")
  }
  coded <- if (arguments$scaling == "effects") setdiff(plan$factors, marked_factors(plan$rows))
  if (length(coded) > 0L && is_ordinal(spec)) {
    refuse("bad_argument", "Effects coding takes the items' unit, and ordinal items have none.")
  }
  factors <- c(plan$names[plan$factors, ])
  structure <- residual_structure(arguments$residual_covariances, plan)
  design <- with_lags(list(times = plan$data$times, factors = factors), plan, structure)
  related <- over_wave_rows(plan, setdiff(plan$items, plan$single), structure, design)
  spec$table <- cfa_table(plan, related, means, coded)
  spec$variables <- list(
    outcomes = c(plan$data$columns),
    covariates = character(),
    latents = c(factors, residual_parts(spec$table))
  )
  if (length(coded) > 0L) {
    # Equal loadings or intercepts pass the first wave's scale on to the others.
    own <- function(role) {
      plan$names[plan$factors, ][
        plan$factors %in% coded & !is_linked(plan, role)[seq_along(factors)]
      ]
    }
    statements <- effects_statements(spec$table, own("loadings"), if (means) own("intercepts"))
    spec$statements <- join_statements(spec$statements, statements)
  }
  spec$design <- design
  spec
}

#' @param over The user's argument.
#' @param choices A character vector.
#' @param spec A list with the `groups` and the `classes`.
#' @noRd
check_over <- function(over, choices, spec) {
  if (!is_names(over) || !all(over %in% choices)) {
    refuse("bad_argument", "{.arg over} must hold {.or {.val {choices}}}.")
  }
  if ("groups" %in% over && (is.null(spec$groups) || is_mixture(spec))) {
    refuse(
      "bad_argument",
      "Invariance over groups needs a {.arg group}, and no {.arg classes}.",
      i = if (is_mixture(spec)) {
        "Each class is the same in every group: give {.code over = \"waves\"}."
      }
    )
  }
}

#' For each factor at each wave of each group, whether some item links it to an earlier one
#' @inheritParams cfa_table
#' @param role A string: `"loadings"` or `"intercepts"`.
#' @noRd
is_linked <- function(plan, role) {
  follows <- is_follower(
    plan,
    seq_len(plan$waves),
    rep(seq_len(plan$components), each = plan$waves)
  )
  rep(follows, each = length(plan$factors)) &
    vapply(plan$indicators, function(items) any(items %in% plan$equal[[role]]), NA)
}

#' @param plan A list, as `wave_plan()` returns it.
#' @param related The rows that relate each item's residuals over waves.
#' @param means A flag: whether there are means.
#' @param coded A character vector: the factors that have effects coding, or `NULL`.
#' @noRd
cfa_table <- function(plan, related, means, coded) {
  coded <- plan$factors %in% coded
  marked <- coded | plan$factors %in% marked_factors(plan$rows)
  factors <- c(plan$names[plan$factors, ])
  left <- pair_members(factors, 1L)
  right <- pair_members(factors, 2L)
  rows <- bind_rows(
    take_rows(related, related$role == "residuals"),
    stated_rows(plan, "factor_covariances"),
    wave_threshold_rows(plan),
    wave_count_rows(plan),
    at_waves(plan, plan$items, "~~", "residuals", ifelse(plan$items %in% plan$single, 0, NA_real_)),
    related,
    at_waves(
      plan,
      plan$factors,
      "~~",
      "factor_covariances",
      ifelse(is_linked(plan, "loadings") | marked, NA_real_, 1)
    ),
    in_groups(
      wave_rows(left, "~~", right, "factor_covariances", paste(left, "~~", right)),
      plan$components
    ),
    at_waves(plan, if (means) plan$items, "~1", "intercepts"),
    at_waves(
      plan,
      if (means) plan$factors,
      "~1",
      "factor_means",
      ifelse(is_linked(plan, "intercepts") | coded, NA_real_, 0)
    )
  )
  rows <- with_effects_rows(rows, plan$names[plan$factors[coded], ], character())
  tie_rows(rows, plan, character(), varying = rows$role)
}
