# The only code that knows an older format. When a fit's fields change, raise this number, add the
# step to `upgrade_fit()`, and save fixtures with tools/save-format.R.
format_version <- 5L

#' A user's fit in today's format. Every function that takes a fit begins with this.
#' @param fit Any object.
#' @noRd
as_fit <- function(fit) {
  if (!inherits(fit, "longfactor_fit")) {
    refuse("bad_argument", "A fit from longfactor is needed, not {.cls {class(fit)}}.")
  }
  if (fit$format_version > format_version) {
    refuse(
      "bad_argument",
      "This fit was saved by a later version of longfactor: update the package."
    )
  }
  if (fit$format_version < format_version) upgrade_fit(fit) else fit
}

#' @param fit A fit of an earlier format.
#' @noRd
upgrade_fit <- function(fit) {
  if (fit$format_version < 4L) {
    fit <- upgrade_to_format_4(fit)
  }
  # Up to format 4 a fit stored every column, so it has none to look up.
  fit$data_origin <- list(expression = NULL)
  for (field in intersect(c("data", "series"), names(fit))) {
    fit[[field]] <- upgrade_panel(fit[[field]])
  }
  fit <- upgrade_arguments(upgrade_formulas(fit))
  if (!is.null(fit$results$indices)) {
    fit$results$indices <- upgrade_indices(fit$results$indices, fit$results$converged)
  }
  fit$format_version <- format_version
  fit
}

#' Up to format 4, the p-value was computed from a stored chi-square, and no index was robust
#' @param indices A list: an old fit's indices.
#' @param converged A flag. Without convergence, the statistics are dropped.
#' @noRd
upgrade_indices <- function(indices, converged) {
  if (!converged) {
    indices[grep("^(chisq|flips|cfi|tli|rmsea|srmr)", names(indices))] <- NA_real_
  }
  has_sign_flips <- isTRUE(indices$df > 0 && is.finite(indices$flips_chisq))
  indices$p_value <- if (has_sign_flips) {
    upper_tail(indices$flips_chisq, indices$flips_df)
  } else {
    upper_tail(indices$chisq, indices$df)
  }
  indices$method <- if (has_sign_flips) "sign_flip" else "chisq"
  indices[c("robust", "calibrated")] <- FALSE
  indices[c("flips_chisq", "flips_df")] <- NULL
  indices
}

#' State the former defaults, so that `update()` gives the same model
#' @param fit A fit of format 4.
#' @noRd
upgrade_arguments <- function(fit) {
  if (inherits(fit, "longfactor_mmod")) {
    fit$arguments$higher_orders <- if (is.null(fit$arguments$max_order)) "free" else "residual"
  }
  source <- data_source(fit$data)
  if (is_scores(source) && is_normal(fit) && is.null(fit$arguments$ordered)) {
    columns <- source$columns[names(source$columns) %in% fit$variables$outcomes]
    if (any(count_values(columns) == 2L)) {
      fit$arguments$ordered <- FALSE
    }
  }
  fit
}

#' Formulas up to format 4, which ignored offsets and left `mean(x)` unevaluated in `predvars`
#' @inheritParams upgrade_arguments
#' @noRd
upgrade_formulas <- function(fit) {
  upgrade_terms <- function(predictors, source) {
    terms <- structure(predictors$terms, offset = NULL, predvars = NULL)
    predvars <- attr(attr(predictor_frame(terms, source), "terms"), "predvars")
    structure(terms, predvars = predvars)
  }
  source <- data_source(fit$data)
  for (role in names(fit$predictors)) {
    fit$predictors[[role]]$terms <- upgrade_terms(fit$predictors[[role]], source)
  }
  waves <- fit$wave_predictors
  if (!is.null(waves)) {
    stacked <- stack_waves(all.vars(waves$terms), waves, fit$data)
    fit$wave_predictors$terms <- upgrade_terms(waves, stacked)
  }
  twins <- fit$design$covariates
  if (!is.null(twins)) {
    stacked <- stack_twins(source, twins$columns)
    fit$design$covariates$predictors$terms <- upgrade_terms(twins$predictors, stacked)
  }
  fit
}

#' A panel up to format 4, which counted durations in days and had only its waves' labels
#' @param data A fit's data.
#' @noRd
upgrade_panel <- function(data) {
  if (!inherits(data, "longfactor_panel")) {
    return(data)
  }
  data$time_unit <- if (!is.null(find_time_unit(data$source, data[["own_times"]]))) "days"
  if (!is.null(data[["wave"]])) {
    labels <- colnames(data$columns)
    values <- utils::type.convert(labels, as.is = TRUE)
    data$wave_values <- code_wave_values(values, labels, data$times)
  }
  data
}

#' A fit of formats 1 to 3, which differ only in fields that the earlier ones lack
#' @param fit A fit.
#' @noRd
upgrade_to_format_4 <- function(fit) {
  rotated <- fit[c("table", "results")]
  if (!is.null(fit$unrotated)) {
    fit$table <- fit$unrotated$table
    fit$results[names(fit$unrotated$results)] <- fit$unrotated$results
  }
  fit$table <- upgrade_table(fit$table, fit$written$labels)
  fit$defined <- fit$written$defined %||% fit$defined
  fit$variables$latents <- setdiff(fit$variables$latents, class_node)
  fit$likeness <- fit$kinds
  # Pairwise statistics were the default for any gaps, and `update()` must give the same model.
  if (fit$options$missing == "pairwise" && !fit$results$counts$complete) {
    fit$arguments$missing <- "pairwise"
  }
  fit$unit <- if (is.null(fit$twins)) "person" else "pair"
  fit$derivative_times <- if (fit$builder == "mmod") fit$design$times
  if (!is.null(fit$twins)) {
    names(fit$twins)[names(fit$twins) == "factors"] <- "stems"
    fit$design <- c(fit$twins, fit$design["factors"])
    fit$proportions <- names(fit$defined)
  }
  if (!is.null(fit$rotation)) {
    fit$rotation <- upgrade_sets(fit)
  }
  if (!is.null(fit$unrotated)) {
    fit <- upgrade_rotation(fit, rotated)
  }
  fit$results <- upgrade_results(fit$results, fit$table)
  fit$versions <- fit$versions %||% "an earlier version of longfactor"
  fit[c("builder", "kinds", "twins", "unrotated", "written")] <- NULL
  fit
}

#' @param table An old parameter table.
#' @param written A character vector: the labels before any were merged, named by row, or `NULL`.
#' @noRd
upgrade_table <- function(table, written) {
  names(table)[names(table) == "kind"] <- "role"
  blank <- new_rows(table$lhs, table$op, table$rhs)
  table <- c(table, blank[setdiff(names(blank), c(names(table), "freed"))])
  table$role[table$lhs == class_node] <- "membership"
  own <- unname(written[row_keys(table)])
  table$written[!is.na(own)] <- own[!is.na(own)]
  table
}

#' @param results An old fit's results.
#' @param table Its parameter table.
#' @noRd
upgrade_results <- function(results, table) {
  results$restrictions <- sum(table$op == "~*~")
  # A residual variance that is the whole of a fixed total had a variance of rounding error.
  constant <- which(results$restrictions > 0L & diag(results$covariance) < 1e-14 * results$theta^2)
  results$covariance[constant, ] <- results$covariance[, constant] <- 0
  results
}

#' An old rotation, which turned all the factors, in each group apart
#' @param fit An old exploratory fit.
#' @noRd
upgrade_sets <- function(fit) {
  old <- fit$rotation
  factors <- list(fit$variables$latents)
  set <- list(
    settings = c(old$settings, by_items = FALSE),
    target = old$target,
    factors = factors,
    items = fit$variables$outcomes
  )
  sets <- lapply(seq_len(count_stated(fit)), function(k) c(set, components = k))
  c(old[!names(old) %in% c("settings", "target")], list(blocks = factors, sets = sets))
}

#' Recover the parameters' covariances, of which only the rotated ones were kept
#' @param fit An old exploratory fit, with its unrotated table and estimates.
#' @param rotated A list with its rotated `table` and `results`.
#' @noRd
upgrade_rotation <- function(fit, rotated) {
  errors <- fit$arguments$errors
  fit$arguments$errors <- TRUE
  fit <- with_rotation(fit)
  fit$arguments$errors <- errors
  rows <- coefficient_rows(fit)
  # Ties in the order or the direction of the factors are settled as they were.
  turned <- match(fit$rotation$rows, rows)
  stored <- rotated$results$theta[rotated$table$parameter[rows]]
  stopifnot(isTRUE(all.equal(fit$rotation$values, stored[turned], 1e-4)))
  scale <- sqrt(diag(rotated$results$covariance))
  back <- if (errors) qr.solve(t(coefficient_jacobian(fit)) / scale, diag(1 / scale))
  fit$results$covariance <- if (errors) {
    back %*% tcrossprod(rotated$results$covariance, back)
  } else {
    diag(NA_real_, length(fit$results$theta))
  }
  fit$rotation$jacobian <- if (errors) fit$rotation$jacobian
  fit
}

#' @param population A population of any version.
#' @noRd
upgrade_population <- function(population) {
  population$table <- upgrade_table(population$table, NULL)
  population
}
