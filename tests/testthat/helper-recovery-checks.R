# What the recovery suite requires of a fit. Each check returns its failures as strings.

# The probability with which one statistical check may fail a correct fit. A design has at most ten
# such checks, so fewer than 1 design in 2,000 fails by chance.
recovery_alpha <- 1e-5

# One row with a design's features and results. `failures` is "" if it passed, and `is_silent` says
# that it failed without an error or a warning. Arguments in `...` replace drawn features.
run_recovery_design <- function(seed, ..., timeout_seconds = 120) {
  start_time <- sum(proc.time()[1:2])
  design <- draw_recovery_design(seed, ...)
  withr::local_seed(seed)
  setTimeLimit(cpu = timeout_seconds)
  withr::defer(setTimeLimit())
  record <- list2env(list(
    failures = character(),
    warnings = character(),
    is_silent = FALSE,
    estimator = NA_character_,
    p_value = NA_real_,
    nested_p_value = NA_real_,
    likelihood_ratio = NA_real_,
    largest_z = NA_real_,
    coverage = NA_real_
  ))
  fit <- NULL
  run_recovery_step("fit", record, {
    fit <- fit_recovery_design(design)
    if (!glance(fit)$converged) "did not converge"
  })
  has_warned <- length(record$warnings) > 0L
  if (length(record$failures) == 0L) {
    steps <- c(recovery_checks, draw_recovery_workflows(design))
    for (name in names(steps)) {
      run_recovery_step(name, record, steps[[name]](fit, design, record), has_warned)
    }
  }
  features <- c(
    "seed",
    setdiff(names(recovery_features), c("is_small", "cluster_seed", "group_sizes"))
  )
  data.frame(
    design[features],
    person_count = sum(design$group_sizes),
    mget(setdiff(sort(names(record)), c("failures", "warnings")), record),
    seconds = round(sum(proc.time()[1:2]) - start_time, 2L),
    warnings = paste(unique(record$warnings), collapse = " "),
    failures = paste(record$failures, collapse = " | ")
  )
}

fit_recovery_design <- function(design) eval(design$call, list(data = design$data))

# Evaluates `code`, and adds its failures, any error and its warnings' classes to `record`.
run_recovery_step <- function(name, record, code, has_warned = FALSE) {
  is_signalled <- has_warned
  failures <- tryCatch(
    withCallingHandlers(suppressMessages(code), warning = function(condition) {
      is_signalled <<- TRUE
      record$warnings <- c(record$warnings, class(condition)[1L])
      if (!inherits(condition, "longfactor_warning")) {
        stop("unclassed warning: ", conditionMessage(condition))
      }
      invokeRestart("muffleWarning")
    }),
    error = function(condition) {
      is_signalled <<- TRUE
      paste(class(condition)[1L], substr(gsub("\\s+", " ", conditionMessage(condition)), 1L, 200L))
    }
  )
  record$failures <- c(record$failures, paste0(name, ": ", failures, recycle0 = TRUE))
  record$is_silent <- record$is_silent || length(failures) > 0L && !is_signalled
}

has_test_of_fit <- function(design) {
  design$class_count == 1L && !is_count_family(design$family) && design$family != "logit"
}

check_parameter_count <- function(fit, design, record) {
  indices <- glance(fit)
  expected <- count_true_parameters(design, is.na(indices$logLik))
  expected_df <- if (has_test_of_fit(design)) count_sample_statistics(design) - expected else NA
  c(
    if (indices$npar != expected) sprintf("npar is %g, expected %g", indices$npar, expected),
    if (!is.na(expected_df) && !isTRUE(indices$df == expected_df)) {
      sprintf("df is %g, expected %g", indices$df, expected_df)
    },
    if (indices$nobs != nrow(design$data)) {
      sprintf("nobs is %g, expected %g", indices$nobs, nrow(design$data))
    }
  )
}

# By Markov's inequality, an unbiased estimate of the likelihood exceeds 1 / alpha times its value
# with a probability of at most alpha. Where the ratio is exact and chi-square, it has an upper
# limit too, which tests all parameters jointly.
check_true_likelihood <- function(fit, design, record) {
  indices <- glance(fit)
  record$estimator <- if (is.na(indices$logLik)) "least squares" else "ML"
  if (is.na(indices$logLik)) {
    return(NULL)
  }
  ratio <- record$likelihood_ratio <- 2 * (indices$logLik - compute_true_log_likelihood(design))
  is_exact <- design$family == "normal"
  minimum <- if (is_exact) -1e-3 else 2 * log(recovery_alpha)
  is_chi_square <- is_exact && !design$has_weights && !design$has_clusters
  maximum <- if (is_chi_square) stats::qchisq(1 - recovery_alpha, indices$npar) else Inf
  if (!isTRUE(ratio >= minimum && ratio <= maximum)) {
    sprintf("likelihood ratio against the true parameters is %.2f", ratio)
  }
}

check_test_of_fit <- function(fit, design, record) {
  indices <- glance(fit)
  if (has_test_of_fit(design) && !isTRUE(indices$df == 0)) {
    record$p_value <- indices$p.value
    if (!isTRUE(indices$p.value >= recovery_alpha)) {
      sprintf("p is %.2g, with chisq %.1f on %g df", indices$p.value, indices$chisq, indices$df)
    }
  }
}

# Wald statistics have heavier tails than the normal distribution at these sample sizes. So one
# beyond the Bonferroni limit fails the design only if it recurs, with the same sign and beyond the
# 0.1% quantile, in a second sample of four times the size: a bias grows there, and chance does not.
# A statistic beyond three times the limit fails at once.
check_true_values <- function(fit, design, record) {
  if (design$class_count > 1L && is.unsorted(classification(fit)$proportions)) {
    return("the classes are not in order of size")
  }
  z <- compute_recovery_z(fit, design)
  if (length(z) == 0L) {
    return(if (!glance(fit)$boundary) "no estimate has a standard error")
  }
  record$largest_z <- max(abs(z))
  record$coverage <- mean(abs(z) < stats::qnorm(0.975))
  limit <- -stats::qnorm(1e-3 / (2 * length(z)))
  outliers <- z[abs(z) > limit]
  if (length(outliers) > 0L && all(abs(outliers) < 3 * limit)) {
    design$group_sizes <- 4L * design$group_sizes
    design$cluster_seed <- design$cluster_seed + 1L
    design$data <- simulate_recovery_data(design)
    repeated <- compute_recovery_z(fit_recovery_design(design), design)[names(outliers)]
    outliers <- outliers[which(repeated * sign(outliers) > stats::qnorm(0.999))]
  }
  if (length(outliers) > 0L) {
    largest <- which.max(abs(outliers))
    sprintf("%s has z = %.1f against its true value", names(largest), outliers[largest])
  }
}

# The estimates' distances from their true values, in standard errors. With ordinal items they are
# standardized, and so independent of the responses' origin and scale.
compute_recovery_z <- function(fit, design) {
  # Errors on a boundary are conditional on it, so the unconstrained estimates are compared.
  if (glance(fit)$boundary) {
    fit <- tryCatch(suppressWarnings(update(fit, bounds = FALSE)), longfactor_error = function(e) {
      NULL
    })
    if (is.null(fit) || !glance(fit)$converged || glance(fit)$boundary) {
      return(numeric())
    }
  }
  is_standardized <- is_ordinal_family(design$family)
  expected <- if (is_standardized) standardize_true_terms(design) else select_true_terms(design)
  estimates <- read_recovery_estimates(fit, design)
  rows <- match(format_term_keys(expected), format_term_keys(estimates))
  is_unmatched <- is.na(rows) & expected$op %in% c("=~", "~", "~~", ":=")
  if (any(is_unmatched)) {
    stop("tidy() has no row for ", format_term_keys(expected)[is_unmatched][1L])
  }
  uses_standardized <- is_standardized & expected$op != ":="
  estimate <- ifelse(uses_standardized, estimates$std.all[rows], estimates$estimate[rows])
  error <- ifelse(uses_standardized, estimates$std.all.error[rows], estimates$std.error[rows])
  z <- stats::setNames((estimate - expected$value) / error, format_term_keys(expected))
  z[which(error > 1e-6)]
}

format_term_keys <- function(terms) {
  is_swapped <- terms$op == "~~" & terms$lhs > terms$rhs
  left <- ifelse(is_swapped, terms$rhs, terms$lhs)
  right <- ifelse(is_swapped, terms$lhs, terms$rhs)
  paste0(left, terms$op, right, "[", terms$component, "]")
}

select_true_terms <- function(design) {
  terms <- design$terms
  is_compared <- terms$kind != "fixed" | terms$op == ":=" & terms$component == 1L
  terms[
    is_estimable_term(design) & is_compared,
    c("lhs", "op", "rhs", "value", "kind", "component")
  ]
}

standardize_true_terms <- function(design) {
  terms <- select_true_terms(design)
  # A slope's mean is free of the origin, unless change depends on the level.
  has_slope <- terms$kind == "growth_mean" & design$builder == "sogmm"
  terms <- terms[terms$op != "~1" | has_slope, ]
  by_component <- lapply(split(terms, terms$component), function(terms) {
    moments <- design$moments[[terms$component[1L]]]
    left <- moments$total_sd[terms$lhs]
    right <- moments$total_sd[terms$rhs]
    disturbances <- moments$disturbance_sd[terms$lhs] * moments$disturbance_sd[terms$rhs]
    multipliers <- cbind(
      "=~" = left / right,
      "~" = right / left,
      "~~" = 1 / ifelse(terms$lhs == terms$rhs, left^2, disturbances),
      "~1" = 1 / left,
      ":=" = 1
    )
    columns <- match(terms$op, colnames(multipliers))
    terms$value <- terms$value * multipliers[cbind(seq_along(columns), columns)]
    rbind(
      terms,
      if (isTRUE(design$is_centered)) standardize_thresholds(design, terms$component[1L])
    )
  })
  do.call(rbind, by_component)
}

standardize_thresholds <- function(design, component) {
  moments <- design$moments[[component]]
  item <- rep(design$items$name, each = design$category_count - 1L)
  value <- (unlist(design$thresholds) - moments$mean[item]) / moments$total_sd[item]
  rhs <- paste0("t", seq_len(design$category_count - 1L))
  data.frame(lhs = item, op = "|", rhs, value = unname(value), kind = "threshold", component)
}

# `tidy()` with each row's `component`, and with exploratory factors named after their items.
read_recovery_estimates <- function(fit, design) {
  estimates <- as.data.frame(tidy(fit))
  estimates$component <- if (design$class_count > 1L) {
    as.integer(estimates$class)
  } else if (is.null(design$arguments$group)) {
    1L
  } else {
    as.integer(sub("site", "", estimates$group))
  }
  is_defined <- estimates$op == ":="
  estimates$rhs[is_defined] <- ""
  if (design$builder != "fit_efa") {
    return(estimates)
  }
  by_component <- lapply(split(estimates, estimates$component), function(rows) {
    loadings <- rows[rows$op == "=~", ]
    constructs <- design$items$construct[match(loadings$rhs, design$items$name)]
    sums <- tapply(loadings$estimate^2, list(loadings$lhs, constructs), sum, na.rm = TRUE)
    factors <- stats::setNames(colnames(sums)[max.col(sums, "first")], rownames(sums))
    rename <- function(names) ifelse(names %in% names(factors), factors[names], names)
    rows[c("lhs", "rhs")] <- lapply(rows[c("lhs", "rhs")], rename)
    rows
  })
  do.call(rbind, by_component)
}

# An estimate that has run off has a standard error to match, and would pass the test above. No true
# value is beyond 30.
check_finite_estimates <- function(fit, design, record) {
  estimates <- coef(fit)
  diverged <- which(!(abs(estimates) < 1000) | is.na(estimates))
  if (length(diverged) > 0L) {
    sprintf("%s is %.3g", names(estimates)[diverged[1L]], estimates[diverged[1L]])
  }
}

recovery_checks <- list(
  count = check_parameter_count,
  likelihood = check_true_likelihood,
  test_of_fit = check_test_of_fit,
  divergence = check_finite_estimates,
  truth = check_true_values
)
