#' Fit a second-order growth model, or a mixture of them
#'
#' How do persons change over time, and do they fall into classes with different courses? Each
#' person gets a curve, whose intercept and slope vary from person to person. With several items, it
#' is the curve of the factor that they measure, and so is free of their errors. With `classes`,
#' this is Grimm and Ram's second-order growth mixture model.
#'
#' The common call is `sogmm(list(mood = c("sad", "tired", "lonely")), data)`.
#'
#' @details
#' The defaults are the paper's: strong invariance, each construct's first item as its marker,
#' residual variances that differ by wave, each item's residuals covarying over waves, one
#' disturbance variance, and the mean of the intercept factor at 0 in the last class. For another
#' marker, list it first or fix its loading in the syntax. All growth factors covary.
#'
#' Several constructs also covary within each wave, in their disturbances or a lone item's
#' residuals. That covariance is equal over waves if both variances are. Write `f ~~ 0*g` to leave
#' it out. A lone count or logit item has no residual that could covary.
#'
#' A construct with one item has the ordinary first-order model: no disturbances or residual
#' covariances, the item's intercept at 0, and every growth mean free.
#'
#' The paper's M1 is the default, M2 is `vary = c("means", "covariances")`, and M3 adds
#' `shape = c("level", "linear")`. Class 1 is the smallest and the last class the largest,
#' unless you gave the classes different shapes. The others are compared with the last. Without
#' `classes`, `vary` says how groups differ. With them, the classes are the same in every group, and
#' their shares differ.
#'
#' Ordinal items have equal thresholds, intercepts of 0, and a scale that is set at
#' the first wave that has the item. A first threshold of 0 takes the place of an intercept of 0.
#'
#' If the [panel()] has `own_times`, each person's loadings follow their own times. Scores at a
#' wave without a time are dropped and counted. A panel without waves has equal residual variances,
#' and a stable part of each item in place of covariances between waves.
#'
#' An `"exponential"` curve is `intercept + change * (1 - exp(-rate * (time - origin)))`, in which
#' `change` is the whole way from the origin to where the curve levels off. Persons differ in the
#' intercept and the change, and share the rate. An estimated knot is shared in the same way. Either
#' differs between classes if `vary` holds `"shape"`. If the curve is close to a straight line, a
#' warning says so, and `confint()` gives the rate or knot a profile interval.
#'
#' The design may have the gaps that [longitudinal_cfa()] describes. A wave that only one person
#' has needs `residuals = "equal"` and, with several items, `residual_covariances = FALSE`.
#'
#' @inheritParams longitudinal_cfa
#' @inheritParams fit_sem
#' @inheritParams shared_arguments
#' @param shape The curve: `"level"`, `"linear"`, `"quadratic"`, `"cubic"`, `"piecewise"`,
#'   `"exponential"`, or `"basis"`, whose loadings are free between the first wave and the last. Or
#'   your own loadings, besides the intercept's: a numeric vector, or a matrix of waves by factors,
#'   with `NA` for a free one. A character vector or an unnamed list gives one shape for each class;
#'   a named list gives one for each construct.
#' @param knots A numeric vector: the times at which a piecewise curve bends, or `NA` to estimate
#'   one.
#' @param origin A number: the time that the intercept describes. By default the first wave's,
#'   which with own times is their mean at that wave.
#' @param vary A character vector of what differs between classes: the growth factors' `"means"`
#'   and `"covariances"`, the free loadings, rate or knot of the `"shape"`, the `"regressions"` on
#'   growth and wave predictors, `"disturbances"`, and the items' `"residuals"`, `"loadings"` and
#'   `"intercepts"`.
#' @param random `TRUE` or `FALSE`: whether growth factors vary within a class; `FALSE` gives latent
#'   class growth. Or a character vector of those that do, such as `"intercept"`.
#' @param residuals A string: `"free"` for a residual variance at each wave, or `"equal"` for one
#'   over waves and classes. The default is `"free"`, except for logit items, and for a
#'   construct's only item if it is binary and fitted by ML: such answers hardly show it. It is
#'   `"equal"` without waves, and with autoregressive residuals. A count's
#'   dispersion follows this argument too.
#' @param disturbances A string: the factors' variances about the curve are `"equal"` over waves,
#'   `"free"`, or `"none"`.
#' @param anchor A string: what fixes a construct's zero. `"mean"` sets the intercept factor's mean
#'   to 0 in the last class, and `"marker"` sets the marker's intercept to 0.
#' @param growth_predictors A one-sided formula: predictors of every growth factor. Or a list of
#'   formulas that is named by growth factor, as in `list(intercept = ~ education, slope = ~ sex)`.
#' @param wave_predictors A one-sided formula: predictors that change over time, such as `~ stress`.
#'   Each one acts on every construct at the same wave. It may be missing where the scores are;
#'   any other score that lacks it is dropped and counted. The model has a test of fit only if
#'   everyone has the predictors at every wave. See [formulas] for `offset()` and the wave column.
#' @param wave_effects A string: those predictors' effects are `"equal"` over waves, or `"free"`.
#' @return A fit: see [longfactor_fit] for its methods. Growth factors are named like
#'   `<construct>_intercept` and `<construct>_slope`.
#' @references Grimm, K. J., & Ram, N. (2009). A second-order growth mixture model for
#'   developmental research. *Research in Human Development, 6*(2-3), 121-143.
#'   \doi{10.1080/15427600902911221}
#' @seealso [trajectories()], [compare_classes()], [lmr_test()], [classification()] and
#'   [relate_classes()].
#' @examples
#' ext <- list(externalizing = c("mother", "father", "teacher"))
#' sogmm(ext, seccyd_externalizing)
#'
#' set.seed(1)
#' children <- panel(simulated_externalizing, id = "id", times = c(0, 2, 3, 4))
#' summary(sogmm(ext, children, classes = 2))
#'
#' visits <- panel(simulated_ageing, id = "id", own_times = "age")
#' sogmm(list(recall = "recall"), visits, shape = "piecewise", knots = NA, wave_predictors = ~ill)
#' @export
sogmm <- with_shared_arguments(function(
  model,
  data,
  ...,
  shape = "linear",
  knots = NULL,
  origin = NULL,
  vary = "means",
  random = TRUE,
  invariance = "strong",
  partial = NULL,
  residuals = NULL,
  residual_covariances = TRUE,
  disturbances = "equal",
  anchor = "mean",
  growth_predictors = NULL,
  wave_predictors = NULL,
  wave_effects = "equal",
  auxiliary = NULL
) {
  fit_model(specify_growth(new_spec("sogmm", environment(), ...)))
})

# What `vary` may hold.
growth_variation <- c(
  "means",
  "covariances",
  "shape",
  "regressions",
  "disturbances",
  "residuals",
  "loadings",
  "intercepts"
)

#' @param spec A specification, as `new_spec()` returns it.
#' @noRd
specify_growth <- function(spec) {
  arguments <- spec$arguments
  check_growth_arguments(arguments)
  source <- data_source(spec$data)
  plan <- wave_plan(spec, direct = TRUE)
  check_confirmatory(plan$rows, "curve")
  spec <- plan$spec
  vary <- arguments$vary
  check_means(spec$options, "Growth curves")
  check_variation(spec, growth_variation)
  structure <- residual_structure(arguments$residual_covariances, plan)
  plan$equal["residuals"] <- list(equal_residuals(plan, arguments, structure))
  shapes <- expand_shapes(arguments$shape, plan$factors, plan$components)
  design <- growth_design(plan$data, shapes, arguments$knots, arguments$origin)
  design <- with_lags(design, plan, structure)
  design$starts <- curve_starts(plan, design)
  predictors <- growth_predictors(arguments$growth_predictors, source)
  growth <- do.call(
    bind_rows,
    lapply(seq_along(shapes), growth_rows, plan, design, arguments, predictors)
  )
  measurement <- growth_measurement(plan, arguments, design, structure)
  occasions <- build_occasion_rows(plan, arguments, measurement)
  spec$table <- tie_rows(
    bind_rows(growth, wave_predictor_rows(plan, design), measurement, occasions$rows),
    plan,
    over_waves = c(
      c("disturbances", "effects")[c(arguments$disturbances, arguments$wave_effects) == "equal"],
      paste("occasions", occasions$steady)
    ),
    varying = c(
      vary,
      "inflations",
      if (any(c("residuals", "disturbances") %in% vary)) "occasions",
      if ("residuals" %in% vary) c("lagged", "spreads"),
      if ("regressions" %in% vary) "effects"
    )
  )
  # The covariances of later innovations belong to the autoregressive parts, as their variances do.
  spec$table$role[spec$table$role == "occasions" & !spec$table$shown] <- "lagged"
  measured <- setdiff(plan$factors, names(plan$single))
  design$factors <- c(unique(growth$lhs[growth$role == "means"]), plan$names[measured, ])
  design$curves <- curve_nodes(plan)
  spec$variables <- list(
    outcomes = c(plan$data$columns),
    covariates = as.character(
      if (isFALSE(spec$wave_predictors$own)) names(spec$wave_predictors$means)
    ),
    latents = c(design$factors, residual_parts(spec$table))
  )
  spec$design <- design
  spec$likeness <- if (is_mixture(spec)) growth_likeness(shapes, spec$likeness)
  for (role in names(predictors)) {
    spec <- add_predictors(spec, role, predictors[[role]])
  }
  spec
}

#' The items whose residual variances are equal over waves
#' @inheritParams growth_measurement
#' @noRd
equal_residuals <- function(plan, arguments, structure) {
  categories <- plan$options$categories
  alone <- item_of(names(categories), plan$data$columns) %in% plan$single
  binary <- alone & lengths(categories) == 2L & !is_least_squares(plan$options)
  coarse <- names(categories)[binary | plan$options$link == "logit"]
  steady <- is_by_visit(plan$data) || structure == "autoregressive"
  equal <- switch(
    arguments$residuals %||% if (steady) "equal" else "coarse",
    equal = plan$items,
    coarse = item_of(coarse, plan$data$columns)
  )
  allowed <- equal_items(plan$items, "residuals", arguments$partial)$residuals
  union(plan$equal$residuals, intersect(equal, allowed))
}

#' @param arguments A list of `sogmm()`'s arguments.
#' @noRd
check_growth_arguments <- function(arguments) {
  if (!is_names(arguments$random)) {
    check_flag(arguments$random, "random")
  }
  check_choice(arguments$residuals %||% "free", "residuals", c("free", "equal"))
  check_choice(arguments$disturbances, "disturbances", c("equal", "free", "none"))
  check_choice(arguments$anchor, "anchor", c("mean", "marker"))
  check_effect(
    "origin",
    !is.null(arguments$origin) && is.numeric(arguments$shape),
    "a {.arg shape} that follows time"
  )
}

#' Classes are alike if they have the same shapes, and the user's syntax treats them alike
#' @param shapes A list, as `expand_shapes()` returns it.
#' @param stated An integer vector: the same for classes that the syntax treats alike.
#' @noRd
growth_likeness <- function(shapes, stated) {
  kinds <- paste(match(shapes, shapes), stated)
  match(kinds, kinds)
}
