# The documented workflows that follow a fit in the recovery suite. Each is a function of the fit,
# the design and the record, and returns its failures as strings. Any error is a failure.

# Every design runs its nested models and the summary. Slower workflows are drawn.
draw_recovery_workflows <- function(design) {
  methods <- Filter(function(method) method$applies(design), recovery_methods)
  is_slow <- needs_integration(design)
  has_invariance <- design$class_count == 1L &&
    (design$builder == "longitudinal_cfa" ||
      design$builder == "fit_sem" &&
        design$group_count > 1L &&
        !grepl(" ~ ", design$arguments$model, fixed = TRUE))
  has_classes <- design$builder == "sogmm" && design$group_count == 1L
  is_single_ordinal <- design$item_count == 1L && design$family == "ordinal"
  class_probability <- if (design$family == "normal") 0.2 else 0.15 * is_single_ordinal
  c(
    list(nested = check_nested_models, summary = wrap_method(function(fit) print(summary(fit)))),
    lapply(sample(methods, 2L), function(method) wrap_method(method$run)),
    if (has_invariance && draw_flag(if (is_slow) 0.2 else 0.5)) list(invariance = check_invariance),
    if (has_classes && draw_flag(class_probability)) list(compare_classes = check_class_comparison)
  )
}

wrap_method <- function(run) {
  function(fit, design, record) {
    utils::capture.output(result <- run(fit))
    if (length(result) == 0L) "the result is empty"
  }
}

new_recovery_method <- function(run, applies = function(design) TRUE) {
  list(run = run, applies = applies)
}

has_factors <- function(design) {
  switch(
    design$builder,
    fit_twin = identical(design$arguments$pathway, "common"),
    cross_lagged = design$item_count > 1L || isTRUE(design$arguments$traits),
    TRUE
  )
}

# The methods on a fit, each with the designs for which the manual offers it.
recovery_methods <- list(
  print = new_recovery_method(print),
  vcov = new_recovery_method(stats::vcov),
  confint = new_recovery_method(
    stats::confint,
    # A twin model's shares are profiled, at many fits each.
    function(design) design$builder != "fit_twin" || design$item_count == 1L
  ),
  predict = new_recovery_method(stats::predict, has_factors),
  augment = new_recovery_method(function(fit) augment(fit), has_factors),
  simulate = new_recovery_method(stats::simulate),
  fitted = new_recovery_method(stats::fitted),
  expected_scores = new_recovery_method(function(fit) expected_scores(fit)),
  r_squared = new_recovery_method(function(fit) r_squared(fit), function(design) {
    # A count's response has no residual, so it has no share to explain.
    design$builder != "fit_twin" && !is_count_family(design$family)
  }),
  plot = new_recovery_method(function(fit) ggplot2::autoplot(fit)),
  anova = new_recovery_method(stats::anova, has_test_of_fit),
  residuals = new_recovery_method(stats::residuals, has_test_of_fit),
  modification_indices = new_recovery_method(
    function(fit) modification_indices(fit),
    function(design) design$builder != "fit_twin" && design$group_count < 4L
  ),
  trajectories = new_recovery_method(
    function(fit) trajectories(fit),
    function(design) design$builder %in% c("sogmm", "change_scores")
  ),
  classification = new_recovery_method(
    function(fit) classification(fit),
    function(design) design$class_count > 1L
  ),
  compare_orders = new_recovery_method(
    function(fit) compare_orders(fit),
    function(design) design$builder == "mmod"
  ),
  twin_correlations = new_recovery_method(
    function(fit) twin_correlations(fit),
    function(design) design$builder == "fit_twin" && has_test_of_fit(design)
  )
)

# Failures of a list of fits in which each is nested in the one before. Integrals that are not exact
# may differ between two fits.
check_likelihood_order <- function(fits, design) {
  indices <- do.call(rbind, lapply(fits, function(fit) glance(fit)[c("logLik", "converged")]))
  gain <- max(diff(indices$logLik), 0, na.rm = TRUE)
  c(
    if (!all(indices$converged)) paste("model", which(!indices$converged)[1L], "did not converge"),
    if (gain > if (design$family == "normal") 1e-3 else 0.5) {
      sprintf("a nested model's log-likelihood is higher by %.3f", gain)
    }
  )
}

# A false restriction may have no proper estimate, so only a true one must converge.
check_nested_models <- function(fit, design, record) {
  nested_models <- design$nested
  if (design$class_count > 1L && design$group_count == 1L) {
    fewer <- new_nested_model(classes = design$class_count - 1L, estimator = "ML")
    nested_models <- c(nested_models, list(fewer))
  }
  unlist(lapply(nested_models, function(nested) {
    restricted <- do.call(update, c(list(fit), nested$arguments))
    if (!nested$is_true && !glance(restricted)$converged) {
      return(NULL)
    }
    failures <- check_likelihood_order(list(fit, restricted), design)
    # Classes have their own tests, and the test of a further factor is a slow bootstrap.
    if (length(failures) > 0L || !is.null(nested$arguments$classes)) {
      return(failures)
    }
    test <- as.data.frame(anova(fit, restricted))[2L, ]
    if (nested$is_true) {
      record$nested_p_value <- test$p.value
    }
    if (!isTRUE(test$df.diff > 0 && test$p.value >= recovery_alpha * nested$is_true)) {
      sprintf("anova() has %.1f on %g df, p = %.2g", test$statistic, test$df.diff, test$p.value)
    }
  }))
}

call_workflow <- function(name, design, without) {
  arguments <- design$arguments[setdiff(names(design$arguments), without)]
  eval(as.call(c(as.name(name), arguments, data = quote(data))), list(data = design$data))
}

# Every step but the strict one is true.
check_invariance <- function(fit, design, record) {
  steps <- call_workflow("invariance", design, "invariance")
  is_tested <- !steps$step %in% c("configural", "strict") & steps$df.diff > 0
  rejected <- which(is_tested & (is.na(steps$p.value) | steps$p.value < recovery_alpha))
  c(
    check_likelihood_order(attr(steps, "fits"), design),
    sprintf("the true step %s has p = %.2g", steps$step[rejected], steps$p.value[rejected])
  )
}

# The true number of classes converges, and no model falls below one with fewer classes. The BIC has
# no error rate, so it need only not choose too few of these well separated classes.
check_class_comparison <- function(fit, design, record) {
  design$arguments$classes <- if (design$family != "normal") 1:2
  table <- call_workflow("compare_classes", design, NULL)
  fits <- attr(table, "fits")
  is_converged <- vapply(fits, function(fit) glance(fit)$converged, NA)
  shortfall <- glance(fit)$logLik - table$logLik[design$class_count]
  c(
    check_likelihood_order(rev(fits[is_converged | table$classes <= design$class_count]), design),
    if (isTRUE(shortfall > 0.5)) sprintf("the true model is %.2f below its own fit", shortfall),
    if (any(table$best & table$classes < design$class_count)) "too few classes are marked best"
  )
}
