# The one table of what combines. Any two features do, unless a row here says why not. The table
# gives the refusals and the manual's limits, and a test tries every pair.

feature_titles <- c(
  moments = "summary moments",
  groups = "`group`",
  classes = "`classes`",
  weights = "`weights`",
  clusters = "`cluster`",
  own_times = "each person's own times",
  own_predictors = "`wave_predictors` that have gaps or repeat each other",
  moderator = "a `moderator`",
  auxiliary = "`auxiliary`",
  ordinal = "ordinal items",
  robust = "`estimator = \"MLR\"`",
  least_squares = "WLSMV or ULSMV",
  counts = "counts",
  censored = "censored items",
  latent_classes = "classes or own times with items that are not normal",
  logit = "the logit link",
  delta = "the delta parameterization",
  theta = "the theta parameterization",
  constraints = "constraints",
  mmod = "`mmod()`",
  longitudinal_cfa = "`longitudinal_cfa()`",
  sogmm = "`sogmm()`",
  cross_lagged = "`cross_lagged()`",
  change_scores = "`change_scores()`",
  fit_sem = "`fit_sem()`",
  fit_efa = "`fit_efa()`",
  fit_twin = "`fit_twin()`",
  mediation_test = "`mediation_test()`",
  bootstrap = "the bootstrap",
  class_tests = "`lmr_test()` or `blrt()`",
  score_tests = "modification indices or equality tests",
  own_test = "a single fit's test",
  residuals = "residuals",
  expected = "`expected_scores()`",
  reliability = "`scale_reliability()`",
  bartlett = "Bartlett's scores"
)

#' @param one,other Character vectors of features: none of the first combines with any of the
#'   second.
#' @param class A string: the error's class.
#' @param reason,way_out Strings: sentences.
#' @noRd
conflict <- function(one, other, class, reason, way_out) {
  list(one = one, other = other, class = class, reason = reason, way_out = way_out)
}

conflicts <- list(
  conflict(
    c("classes", "ordinal", "counts", "censored", "bootstrap", "expected"),
    "moments",
    "bad_data",
    "Means and covariances do not show how the scores are distributed, so this needs raw data.",
    "Fit the raw data."
  ),
  conflict(
    c("weights", "clusters", "robust", "least_squares"),
    "moments",
    "bad_argument",
    "The correction comes from each person's own scores, so it needs raw data.",
    "Fit the raw data, or leave that argument out."
  ),
  conflict(
    c("fit_sem", "fit_efa", "fit_twin", "mediation_test"),
    "own_times",
    "own_times",
    "Nothing in this model depends on time, so the times would be ignored.",
    "Build the `panel()` without `own_times`, or fit a growth curve with `sogmm()`."
  ),
  conflict(
    "mmod",
    "own_times",
    "own_times",
    "Derivatives over different intervals differ in error, so persons would share no factor model.",
    "Build the `panel()` without `own_times` to give everyone the same times."
  ),
  conflict(
    c("cross_lagged", "change_scores"),
    "own_times",
    "own_times",
    "Their effects are over a fixed interval, and an effect over another interval is another one.",
    "Build the `panel()` with waves and without `own_times`, or fit a curve with `sogmm()`."
  ),
  conflict(
    c("classes", "own_times", "own_predictors", "moderator"),
    "least_squares",
    "bad_argument",
    "Least squares fits one correlation matrix, which persons in these models do not share.",
    "Use `estimator = \"ML\"`."
  ),
  conflict(
    "auxiliary",
    "least_squares",
    "bad_argument",
    "Least squares takes the items two at a time, so a third variable cannot fill their gaps.",
    "Leave out `estimator`."
  ),
  conflict(
    "auxiliary",
    c("counts", "logit"),
    "bad_argument",
    "Such items have no normal residual that another variable could tell about.",
    "Give the variables as predictors, or use the probit link."
  ),
  conflict(
    "least_squares",
    c("counts", "censored"),
    "bad_argument",
    "It fits correlations of ordinal and normal items, which say nothing of other distributions.",
    "Leave out `estimator`."
  ),
  conflict(
    "least_squares",
    "logit",
    "bad_argument",
    "Polychoric correlations assume normal responses, so least squares has only the probit link.",
    "Leave out `estimator`, or leave out `link`."
  ),
  conflict(
    "logit",
    "delta",
    "bad_argument",
    "Log odds are in the unit of the residual, which is the theta parameterization.",
    "Leave out `parameterization`."
  ),
  conflict(
    "mmod",
    c("logit", "theta"),
    "bad_argument",
    "Its residuals belong to the derivatives, so no single answer has one to scale or to shape.",
    "Leave out `link` and `parameterization`."
  ),
  conflict(
    "fit_twin",
    c("logit", "theta"),
    "bad_argument",
    "A twin's liability is a sum of normal parts, and has no other residual to scale or to shape.",
    "Leave out `link` and `parameterization`."
  ),
  conflict(
    "fit_twin",
    "classes",
    "bad_argument",
    "A class that both twins are in cannot be told apart from what A and C make them share.",
    "Name what sets the pairs apart in `covariates`."
  ),
  conflict(
    "fit_twin",
    "groups",
    "bad_argument",
    "Its groups are the zygosities, whose comparison tells the parts apart.",
    "Give the other column as `sex`, as a `moderator` or in `covariates`."
  ),
  conflict(
    "fit_twin",
    "score_tests",
    "bad_argument",
    "A term that is freed for one twin alone would make the twins' order matter.",
    "Compare twin models with `anova()`."
  ),
  conflict(
    "fit_efa",
    "constraints",
    "bad_argument",
    "The factors are rotated after the fit, which would undo a constraint.",
    "Use `rotation = \"target\"` or `fit_sem()`. Defined parameters (`:=`) are allowed."
  ),
  conflict(
    "class_tests",
    c("weights", "clusters"),
    "bad_argument",
    "Their reference distributions do not hold with sampling weights or clusters.",
    "Compare the BIC with `compare_classes()`."
  ),
  conflict(
    "own_test",
    c("classes", "own_times", "own_predictors", "moderator", "counts", "logit"),
    "bad_argument",
    "There is no saturated model to test against.",
    "Give `anova()` a second model."
  ),
  conflict(
    c("residuals", "reliability"),
    c("counts", "logit", "latent_classes"),
    "bad_argument",
    "They need sample moments of normal latent responses, which such a model does not have.",
    "Use `expected_scores()` and `modification_indices()`, or fit one class with the probit link."
  ),
  conflict(
    "bartlett",
    c("ordinal", "counts", "censored", "classes"),
    "bad_argument",
    "They ignore how the factors are distributed, which leaves an extreme answer or a class open.",
    "Leave out `method`."
  ),
  conflict(
    "reliability",
    "censored",
    "bad_argument",
    "The model describes the scores as they would be without limits, and nobody sums those.",
    "Treat the items as ordinal or as normal."
  )
)

# Every refused pair, with its place among the conflicts.
conflict_pairs <- do.call(
  rbind,
  lapply(seq_along(conflicts), function(k) {
    as.matrix(expand.grid(one = conflicts[[k]]$one, other = conflicts[[k]]$other, place = paste(k)))
  })
)

#' The names of the features that a model has so far
#' @param fit A fit or a specification.
#' @noRd
features_of <- function(fit) {
  builder <- builder_name(fit)
  fit <- unclass(fit)
  options <- fit$options
  ordered <- fit$arguments$ordered
  timed <- !is.null(.subset2(fit$data, "own_times")) && inherits(fit$data, "longfactor_panel")
  # A factor at every wave has no use for the times, unless its residuals have.
  timed <- timed &&
    (builder != "longitudinal_cfa" ||
      identical(fit$arguments$residual_covariances, "autoregressive"))
  own_predictors <- isTRUE(fit$wave_predictors$own) && !timed
  moderated <- !is.null(fit$arguments[["moderator"]])
  ordinal <- !is.null(options$categories)
  has <- c(
    moments = !is_scores(data_source(fit$data)),
    groups = !is.null(fit$arguments$group),
    classes = is_mixture(fit),
    weights = !is.null(options$weights),
    clusters = !is.null(options$cluster),
    own_times = timed,
    own_predictors = own_predictors,
    moderator = moderated,
    auxiliary = !is.null(fit$arguments$auxiliary),
    ordinal = ordinal || isTRUE(ordered) || is.character(ordered),
    robust = identical(options$estimator, "MLR"),
    least_squares = is_least_squares(options),
    counts = any(options$family != "censored"),
    censored = any(options$family == "censored"),
    latent_classes = (is_mixture(fit) || timed || own_predictors || moderated) && !is_normal(fit),
    logit = identical(options$link, "logit"),
    delta = identical(options$parameterization, "delta"),
    theta = identical(fit$arguments$parameterization, "theta"),
    constraints = !is.null(fit$constraints)
  )
  c(builder, names(has)[has])
}

#' The places among `conflict_pairs` of those that a model has
#' @inheritParams features_of
#' @param asked A string: one more feature, such as a result that the user asks for.
#' @noRd
find_conflicts <- function(fit, asked = NULL) {
  features <- c(features_of(fit), asked)
  which(conflict_pairs[, 1L] %in% features & conflict_pairs[, 2L] %in% features)
}

#' @inheritParams find_conflicts
#' @noRd
combines <- function(fit, asked) {
  length(find_conflicts(fit, asked)) == 0L
}

#' @inheritParams find_conflicts
#' @noRd
check_combination <- function(fit, asked = NULL) {
  for (pair in find_conflicts(fit, asked)) {
    found <- conflicts[[as.integer(conflict_pairs[pair, "place"])]]
    titles <- used_titles(fit)[conflict_pairs[pair, 1:2]]
    refuse(
      c("conflict", found$class),
      "{sentence_case(titles[[1L]])} cannot be combined with {titles[[2L]]}.",
      x = "{found$reason}",
      i = "{found$way_out}"
    )
  }
}

#' The features' titles, each narrowed to what this model has
#' @inheritParams features_of
#' @noRd
used_titles <- function(fit) {
  cause <- intersect(c("classes", "own_times", "own_predictors", "moderator"), features_of(fit))[1L]
  titles <- feature_titles
  titles[["latent_classes"]] <- paste(feature_titles[cause], "for items that are not normal")
  replace(titles, "least_squares", fit$options$estimator %||% titles[["least_squares"]])
}

#' The manual's section on them, as roxygen
#' @noRd
document_conflicts <- function() {
  either <- function(features) paste(feature_titles[features], collapse = ", or ")
  items <- vapply(
    conflicts,
    function(one) {
      paste0(
        "* ",
        sentence_case(either(one$one)),
        ", with ",
        either(one$other),
        ". ",
        paste(one$reason, one$way_out)
      )
    },
    ""
  )
  c(
    "@section What combines:",
    "Every argument of a fitting function works with every other, and every method works on the",
    "result, except for these pairs. Each is refused with the error `longfactor_conflict`.",
    "",
    items
  )
}
