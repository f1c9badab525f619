#' Plot a table of results
#'
#' * [describe_panel()]: the item means over time.
#' * [trajectories()]: the curves, with their bands and the observed means.
#' * [invariance()] and [compare_factors()]: the indices of fit, step by step.
#' * [compare_classes()]: the information criteria or, with `type = "curves"`, every model's curves.
#' * [relate_classes()] and [mediation_test()]: the estimates with their intervals.
#' * [parallel_analysis()] and [principal_components()]: the scree.
#' * [explore_mmod()]: the common variance of each order.
#' * [power_analysis()]: the power curves, with their Monte Carlo intervals.
#'
#' @param object,x One of those tables.
#' @param type A string, where a table has several plots.
#' @param ... Passed from `plot()` to `autoplot()`.
#' @return A ggplot object; `plot()` also draws it.
#' @examples
#' plot(explore_mmod(nlsy97_depression))
#' @export
plot.longfactor_report <- function(x, ...) {
  plot.longfactor_fit(x, ...)
}

#' @rdname plot.longfactor_report
#' @exportS3Method ggplot2::autoplot
# nolint start: object_name_linter. The generic is ggplot2's, which loads only when needed.
autoplot.longfactor_report <- function(object, ..., type = NULL) {
  # nolint end
  check_no_more(...)
  plots <- report_plots(object)
  if (length(plots) == 0L) {
    refuse("bad_argument", "This table has no plot.")
  }
  type <- type %||% names(plots)[1L]
  check_choice(type, "type", names(plots))
  plots[[type]](object)
}

# Each function below takes `table`, a table of results.

# The functions that can draw it, named by type, with the default first.
report_plots <- function(table) {
  growth <- has_curves(attr(table, "fits")[[1L]])
  switch(
    sub("longfactor_", "", class(table)[1L]),
    description = c(means = plot_means),
    ladder = c(indices = plot_ladder),
    factor_comparison = c(indices = function(table) plot_indices(table, "factors", "Factors")),
    class_comparison = c(criteria = plot_criteria, curves = if (growth) plot_candidates),
    trajectories = c(curves = draw_curves),
    relation = c(estimates = plot_relation),
    mediation = if (!is.null(attr(table, "details"))) c(estimates = plot_direct_effects),
    scree = c(scree = plot_scree),
    exploration = c(orders = plot_orders),
    power = c(power = plot_power)
  )
}

plot_means <- function(table) {
  title <- attr(table, "time_title") %||% "Time"
  table <- tidy(table)
  table$item <- in_order(table$item)
  margin <- stats::qnorm(0.975) * table$sd / sqrt(table$n)
  margin[table$n == 1L] <- 0
  table[c("low", "high")] <- list(table$mean - margin, table$mean + margin)
  plot <- ggplot2::ggplot(table, columns_as(x = "time", y = "mean", ymin = "low", ymax = "high")) +
    ggplot2::geom_line(colour = plot_colours[1L], na.rm = TRUE) +
    ggplot2::geom_pointrange(colour = plot_colours[1L], size = 0.2, na.rm = TRUE) +
    ggplot2::facet_wrap(
      facet_by("item"),
      ncol = 4L,
      scales = "free_y",
      labeller = ggplot2::as_labeller(two_lines)
    ) +
    ggplot2::scale_x_continuous(n.breaks = 3L) +
    ggplot2::labs(x = title, y = "Mean of those seen, with 95% interval") +
    plot_theme()
  with_height(plot, 1 + 1.5 * ceiling(nlevels(table$item) / 4))
}

plot_criteria <- function(table) {
  variants <- length(unique(table$variant))
  table <- tidy(table)
  # The one-class model is fitted once, and begins every variant's line.
  shared <- table[table$classes == 1L, ]
  lacking <- setdiff(table$variant, shared$variant)
  if (nrow(shared) == 1L && length(lacking) > 0L) {
    table <- rbind(table, replace(shared[rep(1L, length(lacking)), ], "variant", list(lacking)))
  }
  series_plot(stack_columns(table, c(AIC = "AIC", BIC = "BIC", ABIC = "ABIC")), "classes") +
    (if (variants > 1L) ggplot2::facet_wrap(facet_by("variant"))) +
    ggplot2::labs(x = "Classes", y = "Information criterion (lower is better)")
}

plot_relation <- function(table) {
  table <- tidy(table)
  table <- table[table$term != "(Intercept)", ]
  table$panel <- in_order(table$term)
  table$term <- in_order(trimws(paste(
    table$term,
    replace(table$category, is.na(table$category), "")
  )))
  table$series <- in_order(paste(
    "Class",
    table$class,
    if (!is.null(table$versus)) paste("against", table$versus)
  ))
  table[c("value", "low", "high")] <- table[c("estimate", "conf.low", "conf.high")]
  what <- if (is.null(table$odds.ratio)) {
    c("Mean or share", "Difference")
  } else {
    c("Log odds against the last class", "Log odds")
  }
  what <- what[1L + !is.null(table$versus)]
  interval_plot(table, paste0(what, ", with 95% interval")) +
    (if (is.null(table$odds.ratio)) {
      ggplot2::facet_wrap(facet_by("panel"), ncol = 1L, scales = "free")
    })
}

plot_direct_effects <- function(table) {
  table <- attr(table, "details")
  margin <- stats::qnorm(0.975) * table$std.error
  table[c("term", "series")] <- lapply(table[c("item", "predictor")], in_order)
  table[c("value", "low", "high")] <- table$estimate + outer(margin, c(0, -1, 1))
  interval_plot(table, "Direct effect, with 95% interval")
}

plot_scree <- function(table) {
  columns <- c("These items" = "eigenvalue", "Unrelated items" = "random")
  series_plot(stack_columns(table, columns[columns %in% names(table)]), "component") +
    ggplot2::geom_hline(yintercept = 1, colour = "grey60", linetype = 2L) +
    ggplot2::labs(x = "Component", y = "Eigenvalue")
}

#' @param x,title Strings: the column along the axis, and its title.
#' @noRd
plot_indices <- function(table, x, title) {
  if (is.character(table[[x]])) {
    table[[x]] <- in_order(table[[x]])
  }
  columns <- c(CFI = "cfi", RMSEA = "rmsea", SRMR = "srmr", BIC = "BIC")
  stacked <- stack_columns(table, columns)
  # An axis spans at least a difference that would matter, so that a trivial one looks trivial.
  frame <- stacked[rep(which(!duplicated(stacked$series)), each = 2L), ]
  centres <- tapply(stacked$value, stacked$series, function(own) mean(range(own)))
  frame$value <- centres[frame$series] + c(-1, 1) * ifelse(frame$series == "BIC", 10, 0.02)
  frame$value[frame$series != "BIC"] <- pmin(pmax(frame$value[frame$series != "BIC"], 0), 1)
  series_plot(stacked, x) +
    ggplot2::geom_blank(data = frame) +
    ggplot2::facet_wrap(facet_by("series"), ncol = 2L, scales = "free_y") +
    ggplot2::guides(colour = "none") +
    ggplot2::labs(x = title, y = NULL)
}

plot_ladder <- function(table) {
  fails <- table$p.value < 0.05 & !is.na(table$p.value)
  tests <- ifelse(is.na(table$p.value), "", paste0("\n", describe_p(table$p.value)))
  table$step <- paste0(table$step, tests)
  marks <- data.frame(at = which(fails))
  plot_indices(table, "step", NULL) +
    ggplot2::geom_vline(
      columns_as(xintercept = "at"),
      marks,
      colour = plot_colours[2L],
      alpha = 0.18,
      linewidth = 9
    ) +
    ggplot2::labs(
      caption = if (any(fails)) {
        "A shaded step fits worse than the one before (p < 0.05)"
      } else {
        "No step fits worse than the one before"
      }
    )
}

plot_orders <- function(table) {
  table$order <- in_order(table$order)
  columns <- c("Common share of variance" = "common", "Mean correlation of items" = "correlation")
  series_plot(stack_columns(table, columns), "order") +
    ggplot2::expand_limits(y = 0) +
    ggplot2::labs(x = "Order of derivative", y = NULL)
}

plot_power <- function(table) {
  table$series <- in_order(table$criterion)
  table$value <- table$power
  series_plot(table, "n") +
    ggplot2::geom_linerange(columns_as(ymin = "conf.low", ymax = "conf.high")) +
    ggplot2::geom_hline(yintercept = 0.8, colour = "grey60", linetype = 2L) +
    ggplot2::expand_limits(y = 0:1) +
    ggplot2::labs(x = "Persons", y = "Power, with 95% Monte Carlo interval")
}
