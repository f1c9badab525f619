#' Fit a structural equation model
#'
#' Fits any model of factors and regressions that you write in lavaan's syntax, with the defaults of
#' `lavaan::sem()`. Use it when none of the ready-made models asks your question.
#'
#' The common call is `fit_sem("mood =~ sad + tired + lonely; mood ~ age", data)`, in which `=~`
#' reads "is measured by" and `~` "is regressed on".
#'
#' @details
#' The syntax may hold loadings (`=~`), regressions (`~`), covariances (`~~`), intercepts (`~ 1`),
#' composites (`<~`), thresholds (`|`), scale factors (`~*~`), fixed values, `NA*`, labels,
#' `start()`, `equal()`, `efa()`, a `c()` of these for several groups, chains such as `NA*a*x`,
#' and [constraints] and defined parameters, which may use lavaan's labels such as `.p2.`. A number
#' in `c()` is a fixed value, also beside labels.
#' Anything else is refused by name. A statement may run over several lines. Put a name
#' that holds spaces or symbols in backticks. With groups, a single label such as `a*x` makes the
#' parameter equal in all of them, and a message says so.
#'
#' A composite, as in `ses <~ income + education`, is a weighted sum of its parts. It has no
#' residual unless the syntax gives it a variance, and its first weight is 1 unless something else
#' scales it. Its parts are covariates, as in lavaan 0.6. But if any composite is regressed on
#' something or covaries with something, as in `health <~ sleep + diet; health ~ ses`, the model is
#' that of lavaan 0.7: the parts of each composite covary freely, and relate to all other variables
#' only through it. That does not apply to a composite with indicators (`=~`) or a stated variance.
#'
#' Three things differ from lavaan's defaults: raw data are fitted by full-information maximum
#' likelihood, and so have a mean structure; standard errors come from the observed information;
#' and the solution is kept admissible. `vignette("methods", "longfactor")` has the details.
#'
#' An observed variable that only predicts is a covariate: the likelihood is conditional on it,
#' and persons who lack it are dropped and counted. To keep them, give the covariates variances
#' and covariances in the model.
#'
#' A covariate may be a factor, text or logical. With two categories it keeps its name, and its
#' slope is the second category's difference from the first. With more, `y ~ site` becomes a slope
#' for each later category against the first, named like `y ~ siteB`, and so cannot have a label
#' or a fixed value. Text is sorted; `summary()` shows the order, and [relevel()] changes it.
#'
#' @section Exploratory factors:
#' `efa("a")*f1 + efa("a")*f2 =~ y1 + y2 + y3 + y4 + y5` makes a block of factors on which every
#' item loads, and which are rotated after the fit. This is exploratory structural equation
#' modelling (ESEM). The factors may predict and be predicted, as long as a block's factors are
#' treated alike. Blocks with equal loadings, over groups, waves or orders, are rotated together;
#' the first has variances of 1. Factors are put in the order of their items.
#'
#' As in Mplus, a block's loadings are standardised for the rotation, unless several blocks share
#' them. Shared loadings are rotated as they are, after a shift of the decimal point that brings
#' each item's standard deviation between 0.32 and 3.2.
#'
#' @param model A string of lavaan syntax. A plain factor model may also be a list of character
#'   vectors of items, named by factor.
#' @param group_equal A character vector: what is equal over the groups, or over the classes of a
#'   mixture. It may hold `"loadings"`, `"intercepts"`, `"thresholds"`, `"residuals"`,
#'   `"residual_covariances"`, the factors' `"means"`, `"factor_variances"` and
#'   `"factor_covariances"`, and `"regressions"`; lavaan's spellings work too. What the equalities
#'   let the later groups estimate is then freed: the factors' variances and means, and an ordinal
#'   item's intercept and scale. A term with a label of your own is left as you wrote it.
#' @param partial A character vector of items that are exempt from `group_equal`, or a list of them
#'   as in [longitudinal_cfa()].
#' @param rotation How the factors of `efa()` blocks are rotated: a string that [fit_efa()] takes,
#'   by default `"geomin"`. A list may add that function's options, as in
#'   `list("geomin", epsilon = 0.5, oblique = FALSE)`.
#' @param data A data frame, a numeric matrix, a [panel()], [moments()], or a named list of
#'   moments with one for each group.
#' @param scaling A string: how each factor gets its unit. `"marker"` fixes its first loading at 1,
#'   and `"variance"` fixes its variance at 1. `"effects"` makes its loadings average 1 and its
#'   items' intercepts sum to 0, and frees its mean.
#' @param auxiliary A one-sided formula: variables that are no part of the model, but may tell why
#'   scores are missing and what they would have been. They make it likelier that the gaps are
#'   missing at random. The log-likelihood then includes them, and the CFI, TLI and SRMR are `NA`.
#' @inheritParams shared_arguments
#' @return A fit: see [longfactor_fit] for its methods.
#' @examples
#' pupils <- lavaan::HolzingerSwineford1939
#' fit <- fit_sem("visual =~ x1 + x2 + x3; verbal =~ x4 + x5 + x6; visual ~ ageyr", pupils)
#' summary(fit)
#' @export
fit_sem <- with_shared_arguments(function(
  model,
  data,
  ...,
  scaling = "marker",
  auxiliary = NULL,
  group_equal = NULL,
  partial = NULL,
  rotation = NULL
) {
  spec <- new_spec("fit_sem", environment(), ...)
  check_effect("group_equal", !is.null(group_equal) && count_stated(spec) == 1L, "a {.arg group}")
  check_effect("partial", !is.null(partial) && is.null(group_equal), "{.arg group_equal}")
  spec <- specify_sem(spec)
  fit <- tryCatch(fit_model(spec), longfactor_unidentified = identity)
  if (inherits(fit, "error")) abort_unidentified_syntax(fit, spec) else fit
})

#' Explain an unidentified model whose syntax seems to be written for `lavaan::lavaan()`
#'
#' Its sign is an item that is a factor's only indicator, loads on another factor too, and has a
#' free residual variance. Without that sign, `error` is raised as it is.
#' @param error The condition.
#' @inheritParams specify_sem
#' @noRd
abort_unidentified_syntax <- function(error, spec) {
  rows <- take_rows(spec$table, spec$table$group == 1L)
  loadings <- take_rows(rows, rows$op == "=~" & rows$shown)
  is_single <- !loadings$lhs %in% loadings$lhs[duplicated(loadings$lhs)]
  is_free <- rows$op == "~~" & rows$lhs == rows$rhs & rows$parameter > 0L
  items <- intersect(loadings$rhs[is_single], rows$lhs[is_free])
  if (length(items) > 0L) {
    refuse(
      "unidentified",
      "{rlang::cnd_header(error)}",
      x = "{error$body[1L]}",
      i = "As in {.fn lavaan::sem}, every residual variance is free, and factors that nothing
        explains covary. Syntax for {.fn lavaan::lavaan} leaves out those that are 0.",
      i = "Write them: {.code {paste0(items, ' ~~ 0*', items, collapse = '; ')}}, and each
        covariance of 0 as in {.code f ~~ 0*g}.",
      i = "For a random-intercept cross-lagged model, call {.fn cross_lagged}."
    )
  }
  stop(error)
}

#' @param spec A specification, as `new_spec()` returns it.
#' @noRd
specify_sem <- function(spec) {
  arguments <- spec$arguments
  check_choice(arguments$scaling, "scaling", c("marker", "variance", "effects"))
  source <- data_source(spec$data)
  parsed <- if (is.list(arguments$model) && !is.null(names(arguments$model))) {
    list(rows = measurement_rows(arguments$model, count_stated(spec), "model"))
  } else {
    parse_syntax(arguments$model, count_stated(spec), has_defaults = TRUE)
  }
  spec <- with_blocks(spec, parsed$blocks)
  spec <- set_exchangeable_classes(spec, parsed$rows)
  rows <- parsed$rows
  composites <- select_endogenous_composites(rows)
  rows <- reflect_composites(rows, composites)
  spec$variables <- classify_variables(rows)
  check_sem_variables(spec$variables, source)
  coding <- describe_category_covariates(spec$variables, source, arguments$class_predictors)
  if (!is.null(coding)) {
    rows <- with_category_slopes(rows, coding)
    spec$variables <- classify_variables(rows)
    spec <- add_predictors(spec, "syntax", coding)
  }
  indicators <- intersect(spec$variables$outcomes, rows$rhs[rows$op == "=~" & rows$shown])
  spec <- with_items(spec, as_items(spec$variables$outcomes), indicators = indicators)
  if (any(rows$op == "~1")) {
    check_means(spec$options, "Intercepts")
  }
  check_composite_items(composites, spec)
  if (length(parsed$default_labels) > 0L && !is_normal(spec)) {
    refuse_syntax(
      paste(
        "the label",
        parsed$default_labels[1L],
        "of a default term, unless all items are normal"
      ),
      "Write the term out, and label it."
    )
  }
  rows <- add_item_rows(rows, spec$options)
  coded <- if (arguments$scaling == "effects") {
    effects_factors(take_rows(rows, !rows$lhs %in% composites$lhs | rows$op != "=~"), spec)
  }
  rows <- add_defaults(
    rows,
    spec$variables,
    arguments$scaling,
    spec$options$means,
    c(unlist(parsed$blocks), composites$lhs)
  )
  rows <- resolve_equal(add_composite_weights(rows, composites))
  if (!is.null(coded)) {
    rows <- with_effects_rows(rows, coded$factors, coded$located)
  }
  spec$table <- number_parameters(tie_groups(rows, parsed$rows, spec))
  spec <- add_composite_sums(spec, composites)
  spec$statements <- join_statements(
    parsed$statements,
    if (!is.null(coded)) effects_statements(spec$table, coded$factors, coded$located)
  )
  if (length(spec$groups) > 1L && !is_mixture(spec)) {
    report_bare_labels(intersect(parsed$bare, spec$table$label[spec$table$parameter > 0L]))
  }
  spec
}

#' @param labels A character vector: free parameters' labels that are written once for all groups.
#' @noRd
report_bare_labels <- function(labels) {
  if (length(labels) > 0L) {
    inform(
      "shared_label",
      paste0(
        "A single label makes its parameter equal in all groups: ",
        name_list(labels),
        ". To let the groups differ, give each a label of its own, as in c(a1, a2)*x. ",
        "To keep them equal without this message, repeat the label, as in c(a, a)*x."
      )
    )
  }
}

#' @param variables A list, as `classify_variables()` returns it.
#' @param source Scores or a list of moments.
#' @noRd
check_sem_variables <- function(variables, source) {
  if (length(variables$outcomes) == 0L) {
    refuse("bad_model", "The model explains no observed variable.")
  }
  check_columns(c(variables$outcomes, variables$covariates), source_names(source), "variable")
}
