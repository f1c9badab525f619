# Comparisons between classes, against a reference or in pairs.

#' The comparisons that the user asks for, as a list with each `class` and its `versus`; or `NULL`
#' @param classes A count.
#' @inheritParams relate_classes
#' @noRd
compared_classes <- function(classes, reference, pairs) {
  check_flag(pairs, "pairs")
  check_effect("reference", pairs && !is.null(reference), "{.code pairs = FALSE}")
  if (pairs) {
    return(list(
      class = pair_members(seq_len(classes), 1L),
      versus = pair_members(seq_len(classes), 2L)
    ))
  }
  if (!is.null(reference)) {
    check_count(reference, "reference", 1L, classes)
    list(class = seq_len(classes)[-reference], versus = rep(as.integer(reference), classes - 1L))
  }
}

#' A matrix of comparisons by classes
#' @param compared A list, as `compared_classes()` returns it.
#' @inheritParams compared_classes
#' @noRd
class_contrasts <- function(compared, classes) {
  diag(classes)[compared$class, , drop = FALSE] - diag(classes)[compared$versus, , drop = FALSE]
}

#' @param found A list with an `estimate` and its `covariance`, which may have `NA`.
#' @param contrast A numeric matrix.
#' @noRd
contrasted <- function(found, contrast) {
  covariance <- contrast %*%
    tcrossprod(replace(found$covariance, is.na(found$covariance), 0), contrast)
  unknown <- drop(abs(contrast) %*% is.na(diag(found$covariance))) > 0
  covariance[unknown, ] <- covariance[, unknown] <- NA
  list(estimate = drop(contrast %*% found$estimate), covariance = covariance)
}

#' Estimates with their errors, 95% limits and z scores
#' @param result A list with an `estimate` and its `covariance`.
#' @noRd
compute_wald_columns <- function(result) {
  error <- sqrt(diag(result$covariance, names = FALSE))
  margin <- stats::qnorm(0.975) * error
  list(
    estimate = result$estimate,
    std.error = error,
    conf.low = result$estimate - margin,
    conf.high = result$estimate + margin,
    statistic = result$estimate / error
  )
}

#' @param table A data frame of tests.
#' @inheritParams relate_classes
#' @noRd
with_adjusted_pairs <- function(table, pairs) {
  if (pairs) {
    table$p.holm <- stats::ave(
      table$p.value,
      paste(table$term, table$category),
      FUN = stats::p.adjust
    )
  }
  table
}

#' The table of log odds, from their limits and z scores
#' @param terms A character vector.
#' @inheritParams class_contrasts
#' @param columns A list, as `compute_wald_columns()` returns it.
#' @noRd
odds_table <- function(terms, compared, columns) {
  count <- length(columns$estimate) / length(terms)
  classes <- lapply(compared %||% list(class = seq_len(count)), rep, each = length(terms))
  table <- data.frame(term = terms, classes, columns)
  table$p.value <- 2 * stats::pnorm(-abs(table$statistic))
  table[paste0("odds.ratio", c("", ".low", ".high"))] <- exp(table[c(
    "estimate",
    "conf.low",
    "conf.high"
  )])
  table
}

#' Turns each class's log odds against the last, term by term, into those that are `compared`
#' @inheritParams class_contrasts
#' @param terms A count.
#' @noRd
odds_contrasts <- function(compared, classes, terms) {
  compared <- compared %||% compared_classes(classes, classes, FALSE)
  kronecker(class_contrasts(compared, classes)[, -classes, drop = FALSE], diag(terms))
}

#' The effects of a fit's own class predictors
#' @inheritParams relate_classes
#' @inheritParams class_contrasts
#' @noRd
own_class_predictors <- function(fit, compared, pairs) {
  terms <- fit$predictors$class$names
  if (is.null(terms)) {
    refuse("bad_argument", "Give {.arg predictors} or {.arg outcomes}.")
  }
  table <- fit$table
  at <- table$parameter[table$role == "membership" & table$op == "~" & table$shown]
  own <- list(
    estimate = fit$results$theta[at],
    covariance = unname(stats::vcov(fit)[at, at, drop = FALSE])
  )
  odds <- contrasted(own, odds_contrasts(compared, fit$classes, length(terms)))
  columns <- compute_wald_columns(odds)
  tests <- lapply(seq_along(terms), function(k) {
    each <- seq(k, length(at), by = length(terms))
    wald_test(
      terms[k],
      own$estimate[each],
      own$covariance[each, each, drop = FALSE],
      stats::nobs(fit)
    )
  })
  new_report(
    with_adjusted_pairs(odds_table(terms, compared, columns), pairs),
    paste0(
      "The fit's class predictors: log odds",
      if (is.null(compared)) paste(" against class", fit$classes)
    ),
    details = do.call(rbind, tests),
    details_title = "Wald tests that the classes do not differ",
    kind = "relation"
  )
}
