#' The one driver: complete a specification, estimate it, and say what a user must know at once
#' @param spec A specification, as `R/spec.R` describes it.
#' @noRd
fit_model <- function(spec) {
  spec <- match_stored_limits(fix_offsets(spec))
  spec <- add_statements(add_classes(add_rotation(add_auxiliary(identify_responses(spec)))))
  if (!is.null(spec$constraints)) {
    check_combination(spec)
    check_unturned(spec)
  }
  data <- model_data(spec)
  spec <- drop_unused_columns(spec)
  if (!is.null(data$columns)) {
    screen_model_columns(data$columns, spec)
    check_asked(spec, data)
  }
  if (!is_normal(spec)) {
    check_item_model(spec)
  }
  if (is_ordinal(spec)) {
    spec <- drop_empty_categories(spec, data)
  }
  fit <- with_rotation(leave_out_absent(estimate(spec, data)))
  class(fit) <- c(class(spec)[1L], "longfactor_fit")
  announce(fit)
  fit
}

#' @param fit A fit.
#' @noRd
announce <- function(fit) {
  report_dropped(fit$results$counts, fit$unit)
  if (!is.null(fit$table[["absent"]])) {
    inform("left_out", describe_absent(fit))
  }
  if (is_on_boundary(fit)) {
    inform("boundary", paste(describe_boundaries(fit), collapse = "\n"))
  }
  problems <- describe_problems(fit)
  for (class in names(problems)) {
    warn(class, problems[[class]])
  }
}

#' @inheritParams fit_model
#' @param data A list, as `model_data()` returns it.
#' @noRd
estimate <- function(spec, data) {
  mixture <- is_mixture(spec)
  seed <- if (mixture) spec$options[["seed"]] %||% draw_seed()
  results <- call_engine("fit", list(problem = engine_problem(spec, seed %||% 0L)), spec, data)
  unsampled <- data$unsampled %||% 0
  results$counts[c("ungrouped", "unsampled", "untimed", "clusters")] <- list(
    sum(is.na(data$group)) - unsampled,
    unsampled,
    data$untimed %||% 0,
    data$cluster_count %||% 0
  )
  results$counts$uncovered <- data$uncovered
  results$counts$unpredicted <- data$unpredicted
  if (!is.null(results$indices) && !is.null(spec$predictors$auxiliary)) {
    # Their baseline and their residuals would count the auxiliary variables as well explained.
    results$indices[c("cfi", "tli", "srmr")] <- NA_real_
  }
  if (is_least_squares(spec$options)) {
    results$log_likelihood <- NA_real_
  }
  results$seed <- seed
  spec[c("results", "format_version", "versions")] <-
    list(results, format_version, describe_versions())
  if (mixture) {
    spec$results$classification <- classify_persons(spec, data)
  }
  spec
}

describe_versions <- function() {
  paste0(
    "longfactor ",
    getNamespaceVersion(topenv()),
    " on R ",
    R.version$major,
    ".",
    R.version$minor
  )
}

#' The parameters, less one for each equality that does not repeat others
#' @param fit A fit.
#' @noRd
count_parameters <- function(fit) {
  length(fit$results$theta) - fit$results$restrictions
}

#' Whether a bound or an inequality holds the estimates, or they have crossed a bound
#' @param fit A fit.
#' @noRd
is_on_boundary <- function(fit) {
  results <- fit$results
  length(results$boundaries) + length(results$binding) > 0L
}
