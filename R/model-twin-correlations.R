#' Twin correlations, and the assumptions of a twin model
#'
#' The first table of a twin paper: how alike MZ and DZ twins are, before any parts are assumed. MZ
#' correlations above DZ ones point to genes, and DZ ones above half the MZ to a shared environment.
#'
#' A twin model also assumes that it makes no difference whether somebody is a first or a second
#' twin, or an MZ or a DZ twin. Each item's means and then its variances are made equal in steps,
#' and each step is tested against the one before. An ordinal item has thresholds for means, and no
#' variances.
#'
#' The correlations come from the first model, in which nothing is equal. They use every twin, and
#' are adjusted for the fit's covariates. Those of ordinal items are polychoric. The intervals are
#' formed on Fisher's z scale. `summary()` and [write_report()] show both tables.
#' @param fit A fit from [fit_twin()].
#' @param level The confidence level, as a number between 0 and 1.
#' @return A data frame with the `item`, the kind of `pairs`, the `estimate`, `conf.low` and
#'   `conf.high`. `tidy(x, details = TRUE)` has each `step`'s `statistic`, `df` and `p.value`.
#' @examples
#' twin_correlations(fit_twin("happy", simulated_twins))
#' @export
twin_correlations <- function(fit, level = 0.95) {
  check_given(c(fit = !missing(fit)))
  fit <- as_fit(fit)
  check_level(level, "level")
  if (fit$unit != "pair") {
    refuse("bad_argument", "A fit from {.fn fit_twin} is needed.")
  }
  found <- lapply(fit$design$items, function(item) {
    fits <- suppressMessages(lapply(saturated_steps(fit, item), fit_model))
    tests <- difference_tests(fits, names(fits)[-1L])$columns
    own <- take_rows(row_estimates(fits[[1L]]), -seq_along(fits[[1L]]$table$op))
    margin <- stats::qnorm((1 + level) / 2) * own$std.error / (1 - own$estimate^2)
    z <- atanh(pmin(pmax(own$estimate, -1), 1))
    list(
      list(
        item = rep(item, length(z)),
        pairs = names(fits[[1L]]$defined),
        estimate = own$estimate,
        conf.low = tanh(z - margin),
        conf.high = tanh(z + margin)
      ),
      list(
        item = rep(item, nrow(tests)),
        step = names(fits)[-1L],
        statistic = tests$statistic,
        df = tests$df.diff,
        p.value = tests$p.value
      )
    )
  })
  table <- function(k) list2DF(do.call(bind_rows, lapply(found, `[[`, k)))
  new_report(
    table(1L),
    paste0("Twin correlations, with ", 100 * level, "% intervals"),
    details = table(2L),
    details_title = "Tests of equal means and variances, each against the step before"
  )
}

#' One item's specifications without parts, from the freest to the most restricted, named by step
#' @inheritParams twin_correlations
#' @param item A string.
#' @noRd
saturated_steps <- function(fit, item) {
  columns <- fit$data$columns[item, ]
  spec <- with_one_item(fit, item)
  pairs <- fit$design$pairs %||% twin_pairs(fit$data, list())
  kinds <- pair_names(zygosities[pairs$zygosity], t(apply(pairs$sexes, 1L, sort, method = "radix")))
  kinds <- trimws(kinds)
  own <- take_rows(fit$table, fit$table$lhs %in% columns & fit$table$op %in% c("~1", "~", "|", ":"))
  weight <- ifelse(own$parameter > 0L, own$value, 1)
  own <- new_rows(
    own$lhs,
    own$op,
    own$rhs,
    ifelse(own$parameter > 0L, NA, own$value),
    own$label,
    group = own$group
  )
  ordinal <- is_ordinal(spec)
  added <- bind_rows(
    new_rows(columns[c(1L, 2L, 1L)], "~~", columns[c(1L, 2L, 2L)]),
    unit_rows(columns[ordinal], spec$options)
  )
  rows <- bind_rows(weighted_rows(own, weight), weighted_rows(in_groups(added, length(kinds))))
  twin <- match(rows$lhs, columns)
  sex <- pairs$sexes[cbind(rows$group, twin)]
  # In an opposite-sex pair, the sex is what tells the twins apart.
  place <- paste(
    kinds[rows$group],
    ifelse(pairs$sexes[rows$group, 1L] == pairs$sexes[rows$group, 2L], twin, sex)
  )
  is_mean <- rows$op %in% c("~1", "|")
  is_variance <- rows$op == "~~" & rows$lhs == rows$rhs
  is_covariance <- rows$op == "~~" & !is_variance
  rows$label[is_covariance] <- paste("covariance", kinds[rows$group[is_covariance]])
  rows$label[is_variance] <- trimws(paste("variance", sex[is_variance]))
  label_at <- function(level) {
    switch(
      level,
      paste(rows$label, place),
      paste(rows$label, kinds[rows$group]),
      rows$label,
      ifelse(is_mean, paste("mean", rows$rhs), "variance")
    )
  }
  over <- c("twin order", "zygosity", if (!is.null(pairs$labels)) "the sexes")
  means <- if (any(is_mean)) paste(if (ordinal) "thresholds" else "means", "over", over)
  variances <- if (!ordinal) paste("variances over", over)
  steps <- c("saturated", means[1:2], variances, means[-(1:2)])
  specs <- lapply(seq_along(steps), function(k) {
    rows$label[is_mean] <- label_at(1L + sum(means %in% steps[seq_len(k)]))[is_mean]
    rows$label[is_variance] <- if (ordinal) {
      ""
    } else {
      label_at(1L + sum(variances %in% steps[seq_len(k)]))[is_variance]
    }
    spec$table <- weigh_rows(number_parameters(rows))
    spec
  })
  first <- !duplicated(kinds)
  quoted <- function(at) encodeString(specs[[1L]]$table$label[at], quote = "`")
  table <- specs[[1L]]$table
  find <- function(left, right) {
    quoted(table$op == "~~" & table$lhs == columns[left] & table$rhs == columns[right])[first]
  }
  scale <- if (!ordinal) paste0(" / sqrt(", find(1L, 1L), " * ", find(2L, 2L), ")")
  specs[[1L]]$defined <- stats::setNames(paste0(find(1L, 2L), scale), kinds[first])
  stats::setNames(specs, steps)
}

#' A twin fit as the specification of one of its items, still without a table
#' @inheritParams saturated_steps
#' @noRd
with_one_item <- function(fit, item) {
  columns <- fit$data$columns[item, ]
  spec <- fit[c("arguments", "data", "options", "groups", "unit", "design")]
  class(spec) <- class(fit)[1L]
  spec$arguments$constraints <- spec$options$starts <- spec$design$moderated <- NULL
  spec$data$columns <- fit$data$columns[item, , drop = FALSE]
  for (name in c("categories", "family", "limits")) {
    own <- spec$options[[name]][names(spec$options[[name]]) %in% columns]
    spec$options[[name]] <- if (length(own) > 0L) own
  }
  if (is_least_squares(spec$options) && !is_ordinal(spec)) {
    spec$options[c("estimator", "missing")] <- list(
      "MLR",
      sub("pairwise", "fiml", spec$options$missing)
    )
  }
  spec$variables <- list(
    outcomes = unname(columns),
    covariates = fit$variables$covariates,
    latents = character()
  )
  spec
}

#' @inheritParams twin_correlations
#' @noRd
correlation_sections <- function(fit) {
  found <- tryCatch(suppressWarnings(twin_correlations(fit)), longfactor_error = function(error) {
    NULL
  })
  if (is.null(found)) {
    return(remark_section(
      "The twin correlations cannot be estimated: twin_correlations() says why."
    ))
  }
  tests <- attr(found, "details")
  limits <- paste0(" (", format_fixed(found$conf.low), " to ", format_fixed(found$conf.high), ")")
  cells <- paste0(format_fixed(found$estimate), ifelse(is.na(found$conf.low), "", limits))
  item <- function(table) replace(table$item, duplicated(table$item), "")
  c(
    table_section(
      "Twin correlations (95% interval)",
      list(Item = item(found), Pairs = found$pairs, Correlation = cells),
      2L
    ),
    table_section(
      attr(found, "details_title"),
      list(
        Item = item(tests),
        Equal = tests$step,
        "Chi-square" = format_fixed(tests$statistic),
        df = paste(tests$df),
        p = format_p(tests$p.value)
      ),
      2L
    )
  )
}
