#' Does an outside variable reach the items only through their factor?
#'
#' If a factor is what its items measure, it carries every effect that sex, age or any other outside
#' variable has on them. The omnibus test sets that model against one in which the predictors
#' affect each item freely. Each item's direct effect then comes from a model that adds only that
#' item's paths, so one biased item can make others look biased the other way: start with the
#' largest.
#'
#' @inheritParams mmod
#' @inheritParams fit_sem
#' @inheritParams shared_arguments
#' @param data A data frame, or [moments()] that include the predictors.
#' @param predictors A one-sided formula, such as `~ sex`. Factors and text are categories.
#' @return A data frame with the omnibus `statistic`, `df` and `p.value`. `tidy(x, details = TRUE)`
#'   has each `item`'s direct effect of each `predictor`: its `estimate`, `std.error` and `std.all`,
#'   the Wald test's `p.value`, and `p.value.holm`, which allows for the number of tests.
#' @examples
#' verbal <- list(verbal = c("x4", "x5", "x6"))
#' mediation_test(verbal, lavaan::HolzingerSwineford1939, ~school)
#' @export
mediation_test <- with_shared_arguments(
  function(
    model,
    data,
    predictors,
    ...
  ) {
    spec <- new_spec("mediation_test", environment(), ...)
    source <- data_source(spec$data)
    groups <- count_groups(spec$groups)
    measurement <- measurement_rows(model, groups, "model")
    spec$statements <- attr(measurement, "statements")
    spec$variables <- classify_variables(measurement)
    if (is_scores(source)) {
      spec <- add_predictors(spec, "outside", describe_predictors(predictors, source, "predictors"))
    } else {
      spec$variables$covariates <- attr(
        stats::terms(one_sided(predictors, "predictors")),
        "term.labels"
      )
    }
    check_given(c(predictors = length(spec$variables$covariates) > 0L))
    check_distinct(node_names(spec$variables))
    items <- spec$variables$outcomes
    factors <- spec$variables$latents
    outside <- spec$variables$covariates
    spec <- with_items(spec, as_items(items))
    rows <- add_item_rows(measurement, spec$options)
    rows <- add_defaults(rows, spec$variables, "variance", spec$options$means, marked_factors(rows))
    with_effects <- function(targets) {
      effects <- new_rows(rep(targets, each = length(outside)), "~", outside)
      spec$table <- number_parameters(bind_rows(rows, in_groups(effects, groups)))
      fit_model(spec)
    }
    fits <- say_once(list(free = with_effects(items), mediated = with_effects(factors)))
    direct <- do.call(
      rbind,
      lapply(items, direct_effects, function(item) {
        suppressMessages(say_once(suppressWarnings(with_effects(c(factors, item)))))
      })
    )
    direct$p.value.holm <- stats::p.adjust(direct$p.value, "holm")
    test <- difference_tests(fits, "this test")
    new_report(
      stats::setNames(test$columns, c("statistic", "df", "p.value")),
      paste("Test that the factors carry every effect of", name_list(outside)),
      c(test$notes, describe_data(fits$free), describe_each(fits)),
      direct,
      "Direct effects, one item at a time",
      kind = "mediation"
    )
  },
  without = c("classes", "class_predictors", "seed")
)


#' @param item A string.
#' @param fit_item A function from an item to the fit with its direct effects.
#' @noRd
direct_effects <- function(item, fit_item) {
  fit <- tryCatch(fit_item(item), longfactor_unidentified = function(error) NULL)
  if (isTRUE(fit$results$converged)) {
    rows <- which(fit$table$op == "~" & fit$table$lhs == item & fit$table$shown)
    found <- take_rows(row_estimates(fit)[c("estimate", "std.error")], rows)
    list2DF(c(
      list(item = rep(item, length(rows)), predictor = fit$table$rhs[rows]),
      if (!is.null(fit$groups)) list(group = fit$groups[fit$table$group[rows]]),
      found,
      list(
        std.all = standardise(fit)$values[rows],
        p.value = 2 * stats::pnorm(-abs(found$estimate / found$std.error))
      )
    ))
  }
}
