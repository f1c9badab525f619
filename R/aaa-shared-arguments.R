# This file is read first, because the fitting functions take their last arguments from it.

#' Arguments that every fitting function has
#'
#' [mmod()], [longitudinal_cfa()], [sogmm()], [cross_lagged()], [change_scores()], [fit_sem()],
#' [fit_efa()] and [fit_twin()] all take these.
#' [longfactor-package] lists the few combinations that cannot be had, and says why.
#'
#' @param ... Not used: name every later argument.
#' @param group A string: the column that holds the groups. They are taken in the order of a
#'   factor's levels, and otherwise sorted, so the order of the rows does not matter. With
#'   `classes`, the classes are the same in every group, and their shares differ.
#' @param classes A whole number of latent classes. In [sogmm()], `vary` says how they differ.
#'   Elsewhere every parameter differs between classes unless a label makes it equal, and syntax
#'   gives each class its own value or label as it would for groups, as in `c(a1, a2)*x`.
#' @param class_predictors A one-sided formula, such as `~ sex + income`: predictors of class
#'   membership, estimated in one step with the classes. Persons who lack one are dropped. With
#'   one class they are covariates without effects, so that every count has the same persons.
#' @param constraints A string of lavaan syntax with equalities (`==`), inequalities (`<` and `>`)
#'   and defined parameters (`:=`). It may use the model's labels, and in backticks any name that
#'   [coef()] shows. These statements may also stand in a model's own syntax. See [constraints].
#' @param estimator A string. `"ML"` is maximum likelihood, and `"MLR"` adds sandwich errors and a
#'   scaled test. `"WLSMV"` is least squares for ordinal items, and `"ULSMV"` its unweighted form.
#'   The default is `"WLSMV"` for one class of ordinal items with at most a few gaps, and otherwise
#'   `"ML"`, which stays right when persons drop out for reasons that their other scores show.
#' @param ordered `TRUE` if every item is ordinal, or a character vector of those that are. Ordered
#'   factors always are, and so is an indicator with only two values, unless it has a `family` or
#'   this is `FALSE`. The vector may also name covariates, and columns that this model does not
#'   use; it has no effect on those. An ordinal item has 2 to 20 categories. Numbers count by their
#'   value, also in text or in a factor. Words count in the order of a factor's levels, which
#'   `summary()` shows; an unordered factor with three or more words in alphabetical order is
#'   refused.
#' @param family A string for all items that are not ordinal, or strings that are named by item,
#'   such as `c(arrests = "poisson")`. Items are `"normal"` by default. `"censored"` is for scores
#'   that pile up at a floor or a ceiling. Counts are `"poisson"`, `"negative_binomial"`,
#'   `"zero_inflated_poisson"` or `"zero_inflated_negative_binomial"`. See [families].
#' @param limits A numeric vector with the floor and the ceiling of the censored items, such as
#'   `c(0, 30)`, with `NA` for none. Or a list of these, named by item.
#' @param weights A string: the column of sampling weights. `"ML"` then becomes `"MLR"`. Persons
#'   whose weight is 0 or missing are dropped and counted. Within each group, or each zygosity of
#'   twins, the weights are rescaled to a mean of 1, so a group counts by its size in the sample.
#' @param cluster A string: the column of clusters, such as schools, within which persons are not
#'   independent. `"ML"` then becomes `"MLR"`, and the p-value of fit is from a sign-flip test, as
#'   [glance()][tidy.longfactor_fit()] explains. With about 30 clusters, 95% Wald intervals cover
#'   91% to 95% of the time.
#' @param link A string: `"probit"`, the default, or `"logit"`, which is fitted by `"ML"`.
#' @param parameterization A string: what sets the scale of an ordinal item's latent response.
#'   `"delta"` fixes its total variance at 1. `"theta"` fixes its residual variance at 1, or at the
#'   logistic distribution's; in `fit_sem()`, writing that variance as `y ~~ y` frees it. The
#'   default is `"theta"` if you ask for `"ML"` or the model needs it, and otherwise `"delta"`, so
#'   gaps in the data do not change the scale of the estimates.
#' @param missing A string: `"listwise"`, or the default for raw data, which is `"fiml"` for
#'   maximum likelihood and `"pairwise"` for least squares.
#' @param bounds `TRUE` or `FALSE`. `TRUE` keeps variances at or above 0 and covariance matrices
#'   positive semidefinite. `FALSE` gives the unconstrained answer of lavaan and OpenMx.
#' @param starts A whole number: how many starting points to try. By default one is taken from the
#'   data; up to eight more follow if it fails or ends on a boundary, and up to 40 in all if a
#'   factor is weak. A mixture tries 16 to 192 for each class after the first: few if one solution
#'   stands out, and more while its best solution has rivals or is seldom reached. Given a number,
#'   it tries from that many to four times as many.
#' @param seed A whole number that fixes a mixture's starts. By default it comes from R's random
#'   numbers, so [set.seed()] fixes them too; [write_report()] shows the one that was used.
#' @name shared_arguments
#' @usage NULL
NULL

shared_arguments <- list(
  group = NULL,
  classes = 1L,
  class_predictors = NULL,
  constraints = NULL,
  estimator = NULL,
  ordered = NULL,
  family = NULL,
  limits = NULL,
  weights = NULL,
  cluster = NULL,
  link = NULL,
  parameterization = NULL,
  missing = NULL,
  bounds = TRUE,
  starts = NULL,
  seed = NULL
)

#' A fitting function, with the shared arguments after its own
#' @param builder A function.
#' @param without A character vector: shared arguments that it does not take.
#' @noRd
with_shared_arguments <- function(builder, without = NULL) {
  taken <- !names(shared_arguments) %in% c(without, names(formals(builder)))
  formals(builder) <- c(formals(builder), shared_arguments[taken])
  builder
}
