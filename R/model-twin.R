#' Fit a twin model
#'
#' How much of the differences between persons is due to genes? Identical (MZ) twins share all their
#' genes and fraternal (DZ) twins half. Comparing them splits the items' variances and covariances
#' into additive genetic (A), shared environmental (C) or dominance (D), and unique environmental
#' (E) parts.
#'
#' The common call is `fit_twin("happy", twins)`, for data with the columns `happy_T1`, `happy_T2`
#' and `zygosity`.
#'
#' @details
#' * `"cholesky"` leaves each part's covariance matrix free. For one item, it is the
#'   `"univariate"` model.
#' * `"common"` sends A, C and E through the items' factors, whose first loading is 1.
#' * `"independent"` gives A, C and E factors of their own, with the pattern of `model`.
#'
#' Both pathway models have a specific A, C and E for each item. The first is nested in the second,
#' so [anova()][anova.longfactor_fit()] tests whether the factors carry all that the items share.
#' Means, thresholds and the effects of covariates are equal over twins and zygosities.
#'
#' An item with only two values, such as a diagnosis, is taken as a cut in a normal liability, and
#' the shares are those of the liability.
#'
#' Labels of zygosity that tell the sexes apart, such as `MZF`, `DZM` and `DZOS`, give each kind of
#' pair its own means or thresholds, as do several codes in `mz` or `dz`. Otherwise a difference
#' between the sexes would count as something that twins share. The first and the second twins of
#' opposite-sex pairs each have a mean, so either sex may come first. If the scores show that the
#' order varies from pair to pair, those pairs are left out, with a message. When each twin's sex
#' is among the `covariates`, it is used instead of the labels, and every pair is kept.
#'
#' The parameters are the parts' variances, such as `A(hap)`, which `bounds` keeps admissible. The
#' shares `a2(hap)`, `c2(hap)` and `e2(hap)` are defined from them, after any covariates, and
#' [confint()][confint.longfactor_fit()] profiles them. `constraints` may define other quantities
#' from them, such as a genetic correlation: see [constraints].
#'
#' @section Sex limitation:
#' With `sex`, men and women have their own means and their own parts, and the labels end in the
#' sex, as in `a2(hap, male)`. Under `"quantitative"` limitation the parts differ only in size. The
#' default if there are opposite-sex pairs is `"qualitative"`, under which partly different genes
#' may act too: `rA_sexes(hap)` is the correlation between the sexes' genetic parts, and is 1 if
#' they are the same. Under `"none"` only the means differ. [anova()][anova.longfactor_fit()]
#' compares the three.
#'
#' @section Moderation:
#' With a `moderator`, each part's path is a straight line in it, as in Purcell (2002). `a(iq)` is
#' the path at the moderator's mean, and `a_slope(iq)` its change for each unit. Shares are given at
#' that mean, and at `low` and `high`: one standard deviation to each side, or the two values that
#' there are. Test the moderation against the same fit with `moderated = FALSE`.
#'
#' The moderator predicts the means too. If twins differ in it, so does the co-twin's value, in each
#' zygosity apart, which prevents false findings (van der Sluis, Posthuma and Dolan, 2012). A skewed
#' item can also mimic moderation, so look at its distribution first.
#'
#' @inheritParams fit_sem
#' @inheritParams shared_arguments
#' @param model A character vector of items. The common and independent pathways also take a list
#'   of items named by factor, or lavaan syntax with `=~`.
#' @param data A data frame with a row for each pair and columns such as `hap_T1` and `hap_T2`, or
#'   `hap1` and `hap2`; or with a row for each twin and a `family` column; or a [panel()] whose two
#'   waves are the twins; or a list of the [moments()] of `MZ` and `DZ` pairs. Twins without a
#'   co-twin are kept.
#' @param zygosity A string: the column of zygosity. Pairs without one are dropped and counted.
#' @param pathway A string: `"cholesky"`, `"common"`, `"independent"` or `"univariate"`.
#' @param components A string: `"ACE"`, `"ADE"`, `"AE"`, `"CE"` or `"E"`.
#' @param covariates A one-sided formula, such as `~ age + sex`, in columns that are the pair's or
#'   each twin's. A twin who lacks one is dropped and counted.
#' @param mz,dz Vectors: the labels of each zygosity, if they are not like `MZ`, `MZF` and `DZOS`.
#' @param family A string: the column that identifies pairs. It may also give the items' families,
#'   as in the other fitting functions: `c("pair", drinks = "poisson")` gives both.
#' @param twin A string: the column that tells a family's two rows apart. By default their order
#'   does, which affects the test of fit and not the estimates.
#' @param orthogonal `TRUE` or `FALSE`: whether several factors are uncorrelated.
#' @param ordered `TRUE` or a character vector: the items that are ordinal, besides any ordered
#'   factors. By default, those with two values; `FALSE` treats all numbers as continuous.
#' @param sex A string: the column of each pair's sex, or the stem of a column for each twin, such
#'   as `sex_T1` and `sex_T2`. It may also be the column of zygosity, if its labels are like `MZF`
#'   and `DZFM`.
#' @param sex_limitation A string: `"qualitative"`, `"quantitative"` or `"none"`.
#' @param moderator A string: the column, or the stem of two, of a measured environment.
#' @param moderated A character vector of the parts that follow the moderator, by default all of
#'   them; or `FALSE` for none.
#' @seealso [twin_correlations()].
#' @return A fit: see [longfactor_fit] for its methods. `nobs()` counts pairs.
#' @examples
#' fit <- fit_twin(c("happy", "satisfied", "content", "calm"), simulated_twins, pathway = "common")
#' summary(fit)
#' confint(fit, c("a2(common)", "c2(common)", "e2(common)"))
#' anova(fit, update(fit, pathway = "independent"))
#'
#' by_sex <- fit_twin("happy", simulated_twins, sex = "sex")
#' anova(by_sex, update(by_sex, sex_limitation = "none"))
#' by_age <- fit_twin("happy", simulated_twins, moderator = "age")
#' anova(by_age, update(by_age, moderated = FALSE))
#' @export
fit_twin <- with_shared_arguments(function(
  model,
  data,
  ...,
  zygosity = "zygosity",
  pathway = "cholesky",
  components = "ACE",
  covariates = NULL,
  mz = NULL,
  dz = NULL,
  family = NULL,
  twin = NULL,
  orthogonal = FALSE,
  sex = NULL,
  sex_limitation = NULL,
  moderator = NULL,
  moderated = NULL
) {
  fit_model(specify_twin(new_spec("fit_twin", environment(), ...)))
})

#' @param spec A specification, as `new_spec()` returns it.
#' @noRd
specify_twin <- function(spec) {
  arguments <- spec$arguments
  family <- arguments$family
  if (!is.null(family) && !is_names(family)) {
    refuse("bad_argument", "{.arg family} must name a column, or the items' families.")
  }
  is_of_items <- family %in% family_names | nzchar(names(family) %||% "")
  arguments$family <- if (!all(is_of_items)) unname(family[!is_of_items])
  family <- if (any(is_of_items)) family[is_of_items]
  plan <- twin_plan(arguments)
  check_limit(2L * length(plan$items), "variables")
  spec$data <- twin_panel(spec$data, plan$items, arguments)
  plan$columns <- spec$data$columns
  plan$pairs <- twin_pairs(spec$data, arguments)
  plan$limitation <- sex_limitation(plan, arguments)
  plan["moderated"] <- list(moderated_parts(plan, arguments))
  spec[c("groups", "unit")] <- list(plan$pairs$names, "pair")
  spec$options$group <- if (is_scores(spec$data$source)) arguments$zygosity
  spec <- with_items(
    spec,
    plan$columns,
    arguments$ordered,
    if (any(nzchar(names(family)))) family else unname(family)
  )
  covariates <- twin_covariates(with_moderator(arguments, spec$data), spec$data)
  plan["moderator"] <- list(twin_moderator(covariates, spec$data, arguments))
  spec$design <- c(
    plan[c("items", "parts", "pairs", "limitation", "moderator", "moderated")],
    list(
      stems = plan$factors,
      factors = if (plan$pathway == "common") c(twin_names(plan$factors)),
      covariates = covariates,
      clock = list(origin = 0, span = 1)
    )
  )
  spec$design$sexes <- sexes <- if (is.null(arguments$sex)) twin_sexes(spec)
  if (length(sexes$unordered) > 0L) {
    inform("dropped", describe_unordered(sexes))
  }
  rows <- with_sex_rows(specified_twin_rows(plan, spec), plan$columns, sexes)
  spec$variables <- list(
    outcomes = c(plan$columns),
    covariates = unique(rows$rhs[rows$op == "~"]),
    latents = setdiff(rows$lhs[rows$op %in% c("=~", "~~")], plan$columns)
  )
  spec$table <- weigh_rows(number_parameters(rows))
  spec$statements <- plan$statements
  variants <- .mapply(list, twin_variants(plan), NULL)
  shares <- unlist(lapply(variants, twin_shares, plan))
  covariances <- if (length(variants) > 1L) unlist(lapply(variants, twin_covariances, plan))
  spec$defined <- c(shares, sex_correlations(plan), covariances)
  spec$proportions <- setdiff(names(spec$defined), names(covariances))
  spec$presented <- names(covariances)
  spec
}

#' The formula of the covariates, among which a moderator is one
#' @param arguments A list of `fit_twin()`'s arguments.
#' @param data A panel of twins.
#' @noRd
with_moderator <- function(arguments, data) {
  moderator <- arguments[["moderator"]]
  if (is.null(moderator)) {
    return(arguments$covariates)
  }
  check_string(moderator, "moderator")
  check_effect("moderator", !is_scores(data$source), "raw data")
  others <- if (!is.null(arguments$covariates)) one_sided(arguments$covariates, "covariates")[[2L]]
  stats::as.formula(
    call("~", if (is.null(others)) as.name(moderator) else call("+", others, as.name(moderator))),
    baseenv()
  )
}

#' A twin model's rows, with what the data say about its predictors and its starts
#' @param plan A list, as in `twin_rows()`.
#' @param spec What `fit_twin()` has settled before its table.
#' @noRd
specified_twin_rows <- function(plan, spec) {
  predictors <- setdiff(spec$design$covariates$predictors$names, plan$moderator$name)
  if (!is_scores(spec$data$source)) {
    return(twin_rows(plan, spec$options, predictors, NULL))
  }
  source <- with_twin_columns(spec$data$source, spec, plan$columns)
  group <- match(source$columns[[spec$options$group]], plan$pairs$names)
  check_zygosities(zygosities[plan$pairs$zygosity[unique(group)]], spec$options$group)
  differs <- function(name) !source$columns[[twin_difference(name)]] %in% c(0, NA)
  if (plan$limitation != "none" || length(plan$moderated) > 0L) {
    spread <- function(name) {
      is_plain <- !name %in% c(names(spec$options$categories), count_columns(spec$options))
      if (is_plain) stats::sd(numeric_columns(source, name)[[1L]], na.rm = TRUE) else 1
    }
    sds <- stats::setNames(vapply(plan$columns[, 1L], spread, 0), plan$items)
    markers <- plan$loadings$rhs[match(plan$factors, plan$loadings$lhs)]
    plan$sds <- c(sds, stats::setNames(sds[markers], plan$factors)) /
      sqrt(1 + !is.null(plan$factors))
  }
  rows <- twin_rows(
    plan,
    spec$options,
    predictors,
    Filter(function(name) any(differs(name)), predictors)
  )
  if (is.null(plan$moderator)) {
    return(rows)
  }
  differing <- 1:2 %in% plan$pairs$zygosity[group[differs(plan$moderator$name)]]
  bind_rows(rows, moderator_effects(plan, differing))
}

factored_pathways <- c("common", "independent")

#' The items, factors, loadings and parts of a twin model
#' @param arguments A list of `fit_twin()`'s arguments.
#' @noRd
twin_plan <- function(arguments) {
  check_choice(arguments$pathway, "pathway", c("cholesky", "common", "independent", "univariate"))
  check_choice(arguments$components, "components", c("ACE", "ADE", "AE", "CE", "E"))
  check_flag(arguments$orthogonal, "orthogonal")
  check_effect(
    "orthogonal",
    arguments$orthogonal && !arguments$pathway %in% factored_pathways,
    "the common or the independent {.arg pathway}"
  )
  model <- arguments$model
  listed <- is_names(model) && !is_syntax(model)
  if (listed) {
    model <- stats::setNames(list(model), make.unique(c(model, "common"))[length(model) + 1L])
  }
  loadings <- measurement_rows(model, 1L, "model")
  check_confirmatory(loadings, "parts")
  if (any(loadings$op != "=~" | nzchar(loadings$label) | loadings$rhs %in% loadings$lhs)) {
    refuse_syntax("labels, covariances or factors of factors in a twin model")
  }
  items <- unique(loadings$rhs)
  pathway <- arguments$pathway
  if (pathway == "univariate" && length(items) > 1L) {
    refuse(
      "bad_model",
      "A univariate model has one item.",
      i = "Use {.code pathway = \"cholesky\"}."
    )
  }
  factored <- pathway %in% factored_pathways
  if (!factored && !listed) {
    refuse(
      "bad_model",
      "The {pathway} pathway has no factors, so it cannot use those of {.arg model}.",
      i = "{.code pathway = \"common\"} splits the factors' variances and covariances into parts.",
      i = "To split those of the items, give only their names as {.arg model}."
    )
  }
  list(
    items = items,
    factors = if (factored) unique(loadings$lhs),
    loadings = take_rows(loadings, rep(factored, length(loadings$op))),
    parts = strsplit(arguments$components, "")[[1L]],
    pathway = pathway,
    statements = attr(loadings, "statements"),
    orthogonal = arguments$orthogonal
  )
}

#' @param found A character vector: the zygosities that the data have.
#' @param column A string.
#' @noRd
check_zygosities <- function(found, column) {
  absent <- setdiff(zygosities, found)
  if (length(absent) > 0L) {
    refuse(
      "bad_zygosity",
      "There are no {.or {absent}} pairs in {.val {column}}.",
      i = "The parts are told apart by comparing MZ with DZ pairs, so both are needed."
    )
  }
}
