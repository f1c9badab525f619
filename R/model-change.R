# What cross_lagged() and change_scores() share. `plan` is a list as change_plan() returns it.

# The roles of the rows that each entry of `vary` frees.
varied_roles <- list(
  means = c("means", "factor_means"),
  effects = "paths",
  covariances = c("covariances", "innovations", "traits", "disturbances"),
  regressions = c("regressions", "effects"),
  residuals = c("residuals", "lagged", "spreads"),
  loadings = c("loadings", "trait_loadings"),
  intercepts = c("intercepts", "thresholds")
)

#' A plan as `wave_plan()` makes it, with the roles that are `varying` over groups or classes
#' @param spec A specification.
#' @param by_class A character vector: the default of `vary` in a mixture.
#' @inheritParams wave_plan
#' @noRd
change_plan <- function(spec, by_class, spread = TRUE) {
  plan <- wave_plan(spec, direct = TRUE, spread = spread)
  check_confirmatory(plan$rows, "effects")
  check_variation(plan$spec, names(varied_roles))
  if (length(setdiff(plan$equal$intercepts, plan$single)) > 0L) {
    check_means(plan$options, "Equal intercepts")
  }
  plan$varying <- varying_roles(plan, by_class)
  plan
}

#' @inheritParams change_plan
#' @noRd
varying_roles <- function(plan, by_class) {
  spec <- plan$spec
  arguments <- spec$arguments
  vary <- arguments$vary %||%
    if (is_mixture(spec)) by_class else setdiff(names(varied_roles), c("loadings", "intercepts"))
  # A binary item's residual is all that sets its scale.
  if (is.null(arguments$vary) && length(binary_items(plan)) > 0L) {
    vary <- setdiff(vary, "residuals")
  }
  # Where the factors have no means, the items' own must differ instead.
  free <- if ("means" %in% vary && length(plan$equal$intercepts) == 0L && !is_ordinal(plan$spec)) {
    "intercepts"
  }
  c(unlist(varied_roles[c(vary, free)], use.names = FALSE), "inflations")
}

binary_items <- function(plan) {
  categories <- plan$options$categories
  unique(item_of(names(categories)[lengths(categories) == 2L], plan$data$columns))
}

#' @param needed A count.
#' @param what A string: the model, in words.
#' @noRd
check_waves <- function(plan, needed, what) {
  if (plan$waves < needed) {
    refuse(
      c("too_few_waves", "unidentified"),
      "{what} needs at least {needed} waves, and there are {plan$waves}."
    )
  }
}

#' New variables, as a matrix of constructs by waves
#' @param kind A string.
#' @param waves A character vector of labels.
#' @noRd
change_nodes <- function(plan, kind, waves = colnames(plan$data$columns)) {
  outer(paste(plan$factors, kind, sep = "_"), waves, paste, sep = "_")
}

#' The `rows` of the items and their factors, as in a growth model, and the `design` that they need
#' @param related The value of `residual_covariances`.
#' @param disturbances The value of that argument of `sogmm()`.
#' @param alone A flag: whether a lone item's residuals may be related too.
#' @noRd
change_measurement <- function(plan, related, disturbances = "none", alone = FALSE) {
  structure <- residual_structure(related, plan)
  design <- with_lags(list(times = plan$data$times, origin = plan$data$times[1L]), plan, structure)
  design$clock <- design$clock %||% list(origin = 0, span = diff(range(design$times)))
  arguments <- list(
    anchor = "mean",
    disturbances = disturbances,
    random = TRUE,
    residual_covariances = if (alone) related
  )
  rows <- growth_measurement(plan, arguments, design, structure)
  list(rows = take_rows(rows, plan$options$means | rows$op != "~1"), design = design)
}

#' The plan's specification, with its table and its variables
#' @param rows A set of rows, in which a row with the role "paths" has its label as its stem.
#' @param design A list.
#' @param steady A character vector: the roles that are equal over waves.
#' @param predictors A list of results of `describe_predictors()`, named by role.
#' @noRd
with_change_table <- function(plan, rows, design, steady, predictors) {
  spec <- plan$spec
  table <- tie_rows(
    rows,
    plan,
    c(steady, if (spec$arguments$wave_effects == "equal") "effects"),
    plan$varying
  )
  path <- table$role == "paths"
  apart <- "paths" %in% plan$varying && plan$components > 1L
  wave <- if (!"paths" %in% steady) {
    paste0("_", colnames(plan$data$columns)[table$wave[path]], recycle0 = TRUE)
  }
  table$label[path] <- paste0(table$stem[path], wave, if (apart) group_suffix(table$group[path]))
  table$written[path & !apart] <- table$stem[path & !apart]
  outcomes <- c(plan$data$columns)
  spec$table <- table
  spec$variables <- list(
    outcomes = outcomes,
    covariates = as.character(
      if (isFALSE(spec$wave_predictors$own)) names(spec$wave_predictors$means)
    ),
    latents = setdiff(c(table$lhs[table$op == "=~"], residual_parts(table)), outcomes)
  )
  spec$design <- design
  for (role in names(predictors)) {
    spec <- add_predictors(spec, role, predictors[[role]])
  }
  spec
}
