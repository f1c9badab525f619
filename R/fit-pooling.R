#' Pool fits to imputed data
#'
#' `mice::pool()` pools a list of fits by Rubin's rules, and matches their rows by the `term` of
#' [tidy()][tidy.longfactor_fit()]. The tests of a fit are asymptotic, so its complete-data degrees
#' of freedom, which `df.residual()` and `glance()` give, are infinite.
#'
#' The order of classes, the order of exploratory factors and the sign of a factor without a marker
#' are arbitrary, and may differ between imputations. Each fit is therefore aligned with the first
#' one before it is pooled:
#' * Classes are matched by the correlations of the persons' posterior probabilities, so the imputed
#'   data must have their rows in one order. A fit whose classes are in another order is estimated
#'   again in the first one's, since log odds and means are stated against the last class.
#' * Factors are matched and signed by Tucker's congruence of their standardised loadings.
#'
#' Pooling stops with the error `longfactor_unaligned` if a class has no counterpart with a
#' correlation of .5, if an exploratory factor has none with a congruence of .85, or if a defined
#' parameter uses a term that the alignment of factors changes.
#'
#' @param object The result of a fitting function, such as [sogmm()] or [fit_sem()].
#' @param ... Not used.
#' @return `df.residual()` returns `Inf`.
#' @examplesIf requireNamespace("mice", quietly = TRUE)
#' pupils <- lavaan::HolzingerSwineford1939[c("x1", "x2", "x3")]
#' pupils$x1[1:40] <- NA
#' imputed <- mice::complete(mice::mice(pupils, printFlag = FALSE, seed = 1), "all")
#' fits <- lapply(imputed, function(data) fit_sem("visual =~ x1 + x2 + x3", data))
#' summary(mice::pool(fits))
#' @name pooling
#' @importFrom stats df.residual
#' @export
df.residual.longfactor_fit <- function(object, ...) {
  check_no_more(...)
  Inf
}

# Below these, two solutions are not taken as the same. The congruence is the least that
# Lorenzo-Seva and ten Berge (2006) call a fair similarity.
min_class_correlation <- 0.5
min_factor_congruence <- 0.85

#' A fit's `tidy()` table for `mice::pool()`
#'
#' mice tidies each fit apart and joins the tables with `dplyr::bind_rows()`, whose call of
#' `dplyr_reconstruct()` is the one point at which all imputations meet. So a table that may need
#' alignment has a class for that method, and carries its fit in its first row.
#' @param estimates A data frame, as `tidy()` returns it.
#' @param fit The fit.
#' @noRd
prepare_pooling <- function(estimates, fit) {
  if (!is_mixture(fit) && length(list_factor_blocks(estimates, fit)) == 0L) {
    return(estimates)
  }
  estimates$fit <- replace(vector("list", nrow(estimates)), 1L, list(fit))
  structure(estimates, class = c("longfactor_imputation", "data.frame"))
}

#' @exportS3Method dplyr::dplyr_reconstruct
# nolint start: object_name_linter, object_length_linter. The generic is dplyr's.
dplyr_reconstruct.longfactor_imputation <- function(data, template) {
  # nolint end
  fits <- Filter(length, data$fit)
  reference <- fits[[1L]]
  reference_estimates <- tidy(reference)
  aligned <- lapply(seq_along(fits)[-1L], function(imputation) {
    fit <- fits[[imputation]]
    if (is_mixture(fit)) {
      fit <- align_classes(fit, reference, imputation)
    }
    align_factors(tidy(fit), reference_estimates, fit, imputation)
  })
  do.call(rbind, c(list(reference_estimates), aligned))
}

#' @param what,reason,hint Strings.
#' @param imputation The index of the fit.
#' @noRd
abort_unaligned <- function(what, imputation, reason, hint) {
  refuse(
    "unaligned",
    "The {what} of imputation {imputation} cannot be aligned with those of imputation 1.",
    x = "{reason}",
    i = "{hint}"
  )
}

#' The column that matches each row, or `NULL` unless each is the other's best and reaches `minimum`
#' @param similarities A square numeric matrix.
#' @param minimum A number.
#' @noRd
match_mutual_best <- function(similarities, minimum) {
  columns <- max.col(similarities, "first")
  is_mutual <- max.col(t(similarities), "first")[columns] == seq_along(columns)
  if (isTRUE(all(is_mutual, similarities[cbind(seq_along(columns), columns)] >= minimum))) columns
}

#' The class of `fit` that matches each class of `reference`, or `NULL`
#' @param fit,reference Mixtures.
#' @noRd
match_classes <- function(fit, reference) {
  posteriors <- lapply(list(reference, fit), function(fit) posteriors_at(fit, model_data(fit)))
  if (identical(dim(posteriors[[1L]]), dim(posteriors[[2L]]))) {
    correlations <- stats::cor(posteriors[[1L]], posteriors[[2L]], use = "complete.obs")
    match_mutual_best(correlations, min_class_correlation)
  }
}

#' The same solution, with its classes in the order of the reference's
#' @inheritParams match_classes
#' @inheritParams abort_unaligned
#' @noRd
align_classes <- function(fit, reference, imputation) {
  order <- match_classes(as_mixture(fit), as_mixture(reference))
  hint <- "Fit fewer classes, or fit the incomplete data, which the likelihood allows."
  if (is.null(order)) {
    abort_unaligned("classes", imputation, "They do not hold the same persons.", hint)
  }
  if (!is.unsorted(order)) {
    return(fit)
  }
  spec <- with_absent_free(fit)
  reference_rows <- match(row_keys(spec$table), row_keys(reference$table))
  spec$table$start <- c(NA, reference$results$theta)[reference$table$parameter[reference_rows] + 1L]
  spec$table$absent <- NULL
  # The search keeps the first start that reaches an optimum, and sorts only classes that are alike.
  spec$likeness <- seq_len(fit$classes)
  spec$options[c("starts", "seed")] <- list(1L, fit$results$seed)
  refitted <- with_rotation(leave_out_absent(estimate(spec, model_data(fit))))
  is_same <- refitted$results$converged &&
    abs(refitted$results$log_likelihood - fit$results$log_likelihood) < 0.05 &&
    identical(match_classes(refitted, reference), seq_len(fit$classes))
  if (!is_same) {
    reason <- "In that order of classes, the model does not reach the same likelihood."
    abort_unaligned("classes", imputation, reason, hint)
  }
  refitted
}

#' The sets of factors whose order and signs are arbitrary, as a list of character vectors
#' @inheritParams prepare_pooling
#' @noRd
list_factor_blocks <- function(estimates, fit) {
  loadings <- estimates[estimates$op == "=~", ]
  is_marker <- is.na(loadings$std.error) & loadings$estimate != 0 & !loadings$boundary
  exploratory <- fit$rotation$blocks
  unmarked <- setdiff(loadings$lhs, c(loadings$lhs[is_marker], unlist(exploratory)))
  # A factor's sign is read from its indicators, so factors of factors come last.
  has_factors <- unmarked %in% loadings$lhs[loadings$rhs %in% loadings$lhs]
  c(exploratory, as.list(unmarked[order(has_factors)]))
}

#' A `tidy()` table with the reference's order and signs of factors, in each group or class
#' @param estimates,reference Data frames, as `tidy()` returns them.
#' @inheritParams align_classes
#' @noRd
align_factors <- function(estimates, reference, fit, imputation) {
  get_components <- function(table) {
    as.character(table[["class"]] %||% table[["group"]] %||% numeric(nrow(table)))
  }
  aligned <- estimates
  components <- get_components(estimates)
  for (component in unique(components[estimates$op == "=~"])) {
    rows <- which(components == component)
    target <- reference[which(get_components(reference) == component), ]
    for (block in list_factor_blocks(estimates, fit)) {
      aligned[rows, ] <- align_block(aligned[rows, ], target, block, imputation)
    }
  }
  changed <- estimates[which(aligned$estimate != estimates$estimate), ]
  used <- unlist(lapply(fit$defined, function(expression) all.vars(str2lang(expression))))
  if (any(c(changed$label, changed$term) %in% used)) {
    reason <- "A defined parameter uses a term whose factor has another position or sign there."
    abort_unaligned("factors", imputation, reason, "Identify the factors by marker items.")
  }
  aligned
}

#' One group's or class's rows, with one block of factors aligned
#' @param block A character vector of factors.
#' @inheritParams align_factors
#' @noRd
align_block <- function(estimates, reference, block, imputation) {
  items <- unique(estimates$rhs[estimates$op == "=~" & estimates$lhs %in% block])
  patterns <- lapply(list(reference, estimates), function(table) {
    loadings <- table[table$op == "=~" & table$lhs %in% block & table$rhs %in% items, ]
    pattern <- matrix(0, length(items), length(block), dimnames = list(items, block))
    pattern[cbind(loadings$rhs, loadings$lhs)] <- loadings$std.all
    pattern[is.na(pattern)] <- 0
    sweep(pattern, 2L, sqrt(colSums(pattern^2)), "/")
  })
  congruences <- crossprod(patterns[[2L]], patterns[[1L]])
  targets <- if (length(block) == 1L) {
    1L
  } else {
    match_mutual_best(abs(congruences), min_factor_congruence)
  }
  if (is.null(targets)) {
    reason <- paste("The loadings of", name_list(block), "have another pattern.")
    abort_unaligned("factors", imputation, reason, "Fit fewer factors, or use a target rotation.")
  }
  reversed <- block[which(congruences[cbind(seq_along(block), targets)] < 0)]
  signs <- (-1)^((estimates$lhs %in% reversed) + (estimates$rhs %in% reversed))
  rename <- function(names) ifelse(names %in% block, block[targets][match(names, block)], names)
  nodes <- unique(c(estimates$lhs, estimates$rhs))
  format_keys <- function(lhs, rhs) {
    ifelse(estimates$op == "~~", pair_keys(lhs, rhs, nodes), paste(lhs, estimates$op, rhs))
  }
  rows <- which(estimates$lhs %in% block | estimates$rhs %in% block)
  destinations <- match(
    format_keys(rename(estimates$lhs), rename(estimates$rhs))[rows],
    format_keys(estimates$lhs, estimates$rhs)
  )
  signed <- c("estimate", "statistic", "std.all")
  estimates[signed] <- estimates[signed] * signs
  moved <- c(signed, "std.error", "p.value", "std.all.error", "boundary")
  estimates[destinations, moved] <- estimates[rows, moved]
  estimates
}
