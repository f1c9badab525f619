#' Standardised paths with their intervals; without paths, covariances and means
#' @param fit A fit.
#' @param level A number between 0 and 1.
#' @noRd
plot_estimates <- function(fit, level = 0.95) {
  check_level(level, "level")
  terms <- plotted_terms(fit)
  # A growth factor that does not vary has no standardised mean.
  is_raw <- all(is.na(terms$std.all))
  shown <- terms[if (is_raw) c("estimate", "std.error") else c("std.all", "std.all.error")]
  terms <- with_margins(terms, shown[[1L]], shown[[2L]], level)[!is.na(shown[[1L]]), ]
  kind <- if (all(terms$op == "=~")) "loading" else "estimate"
  # Factors that all have the same items are read best side by side.
  beside <- length(fit$rotation$blocks) == 1L && all(terms$lhs %in% fit$rotation$blocks[[1L]])
  what <- paste(if (is_raw) "Unstandardised" else "Standardised", kind)
  estimates_plot(fit, terms, what, level, if (!beside) "panel", if (beside) "panel")
}

#' A table with the `value`, `low` and `high` that `interval_plot()` draws
#' @param table A data frame.
#' @param values,errors Numeric vectors; a missing error gives no interval.
#' @inheritParams plot_estimates
#' @noRd
with_margins <- function(table, values, errors, level) {
  margin <- stats::qnorm((1 + level) / 2) * replace(errors, is.na(errors), 0)
  replace(table, c("value", "low", "high"), list(values, values - margin, values + margin))
}

#' An `interval_plot()` with a column for each class or group, or one that many of them share
#' @inheritParams with_margins
#' @param what A string: what the values are.
#' @inheritParams plot_estimates
#' @param rows,columns Strings or `NULL`: further columns of the table to make panels by.
#' @noRd
estimates_plot <- function(fit, table, what, level, rows = NULL, columns = NULL) {
  if (is_mixture(fit)) {
    table$group <- component_titles(fit)[table$class]
  }
  component <- utils::head(intersect(c("group", "class"), names(table)), 1L)
  count <- length(unique(unlist(table[component])))
  plot <- if (count > most_panels) {
    table[c("low", "high")] <- table["value"]
    interval_plot(table, paste0(what, " in each of ", count, " groups"), alpha = 0.3)
  } else {
    columns <- c(columns, component)
    interval_plot(table, paste0(what, ", with ", 100 * level, "% interval"))
  }
  plot +
    ggplot2::facet_grid(
      facet_by(rows),
      facet_by(columns),
      scales = "free_y",
      space = "free_y",
      labeller = ggplot2::as_labeller(two_lines)
    ) +
    ggplot2::theme(strip.text.y = ggplot2::element_text(angle = 0))
}

#' Rows of `tidy()`, with the `panel`, `term` and `series` under which each is drawn
#' @param fit A fit.
#' @noRd
plotted_terms <- function(fit) {
  terms <- tidy(fit)
  terms$panel <- ifelse(terms$op == "~1", "Means", paste(terms$lhs, terms$op))
  terms$term <- ifelse(terms$op == "~1", terms$lhs, terms$rhs)
  terms$series <- ""
  loading <- terms$op == "=~"
  terms$panel[loading] <- terms$lhs[loading]
  terms <- arrange_terms(fit, terms)
  roles <- c(fit$table$role[fit$table$shown], character(length(fit$defined)))
  # Where a measurement model is repeated over waves, it is what there is to compare.
  paths <- if ("loadings" %in% roles) roles == "loadings" else terms$op %in% c("=~", "~", "<~")
  # A curve's fixed loadings and the links between a construct's states say nothing about the data.
  free <- c(fit$table$parameter[fit$table$shown] > 0L, logical(length(fit$defined)))
  links <- roles %in% c("membership", "states", "trait_loadings") | roles == "shape" & !free
  paths <- paths & !links
  others <- if (is_mixture(fit) || has_curves(fit)) {
    terms$op == "~1" | roles == "covariances" & terms$lhs != terms$rhs
  } else {
    terms$op == "~~"
  }
  terms <- terms[if (any(paths)) paths else others & terms$lhs != class_node, ]
  terms[c("panel", "term", "series")] <- lapply(terms[c("panel", "term", "series")], in_order)
  terms
}

#' Give some of the plotted `terms` other places
#' @param fit A fit.
#' @param terms A data frame, as `plotted_terms()` makes it.
#' @noRd
arrange_terms <- function(fit, terms) {
  UseMethod("arrange_terms")
}

#' @export
arrange_terms.default <- function(fit, terms) {
  table <- take_rows(fit$table, fit$table$shown)
  own <- which(table$role == "loadings")
  if (length(own) > 0L) {
    wave <- colnames(fit$data$columns)[table$wave[own]]
    terms[own, c("panel", "term", "series")] <- list(
      without_wave(terms$lhs[own], wave),
      item_of(terms$rhs[own], fit$data$columns),
      paste("Wave", wave)
    )
  }
  terms
}
