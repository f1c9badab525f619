#' Plot a fit
#'
#' The `type`s, with their options:
#' * `"orders"` (`level`): for [mmod()], the loadings on the common metric of [compare_orders()].
#' * `"estimates"` (`level`): standardised loadings and regressions with their intervals, by order
#'   for [mmod()]. A growth model that has none shows its factors' means and correlations.
#' * `"curves"` (`level`, `individuals`, `band`, `at`, `items`): for [sogmm()], the [trajectories()]
#'   with the observed means. The band holds the persons' own curves, as in Grimm and Ram's Figure
#'   2, unless you give `band = "confidence"`.
#' * `"shares"` (`level`): for [fit_twin()], the shares of variance with their intervals.
#' * `"diagram"` (`group`, the number of a group or class): the path diagram.
#' * `"residuals"`: standardised residual covariances, among the derivatives for `mmod()`.
#' * `"posteriors"`: how sure each person's class is.
#' * `"scores"`: for a panel, the [expected_scores()] over the waves, with the observed means.
#' * `"items"`: the [item_curves()] of ordinal items.
#'
#' With more than nine groups, estimates share one panel and have no intervals, and residuals are
#' shown for the nine groups in which they are largest.
#'
#' `level` is the coverage of an interval or band. `individuals` is a flag or a number of persons
#' to draw over their likeliest class, as factor scores; `TRUE` draws up to 100 a class. Curves are
#' in the units of each construct's marker, at the mean of any growth predictors.
#'
#' @param object,x The result of a fitting function, such as [sogmm()] or [fit_sem()].
#' @param ... The plot's options.
#' @param type A string. By default the orders, curves or shares where there are any, and otherwise
#'   the estimates. Growth in counts or censored items shows its scores.
#' @return A ggplot object; `plot()` also draws it.
#' @examples
#' scale <- list(negative = c("nervous", "down", "depressed"), positive = c("calm", "happy"))
#' fit <- mmod(scale, nlsy97_depression)
#' plot(fit)
#' plot(fit, type = "diagram")
#' @export
plot.longfactor_fit <- function(x, ...) {
  drawn <- ggplot2::autoplot(x, ...)
  print(drawn)
  invisible(drawn)
}

#' @rdname plot.longfactor_fit
#' @exportS3Method ggplot2::autoplot
# nolint start: object_name_linter. The generic is ggplot2's, which loads only when needed.
autoplot.longfactor_fit <- function(object, ..., type = NULL) {
  # nolint end
  object <- as_fit(object)
  plots <- fit_plots(object)
  type <- type %||% names(plots)[1L]
  check_choice(type, "type", names(plots))
  options <- list(...)
  known <- names(formals(plots[[type]]))[-1L]
  given <- names(options) %||% character(length(options))
  do.call(
    check_no_more,
    options[nzchar(given) & !given %in% known | seq_along(given) > length(known)],
    quote = TRUE
  )
  plots[[type]](object, ...)
}

#' The functions that can draw a fit, named by type, with the default first
#' @param fit A fit.
#' @noRd
fit_plots <- function(fit) {
  UseMethod("fit_plots")
}

#' @export
fit_plots.default <- function(fit) {
  table <- fit$table
  ordinal <- table$op == "=~" & table$shown & table$rhs %in% names(fit$options$categories)
  scores <- if (!is.null(fit$design$times) && combines(fit, "expected")) plot_scores
  # The curves of counts and of censored items are on a scale that nobody has seen.
  leads <- has_curves(fit) && !is.null(fit$options$family) && is.null(fit$data$own_times)
  c(
    scores = if (leads) scores,
    curves = if (has_curves(fit)) plot_curves,
    estimates = plot_estimates,
    diagram = if (any(table$op %in% c("=~", "~") & table$role != "membership")) plot_diagram,
    residuals = if (combines(fit, "residuals")) plot_residuals,
    posteriors = if (is_mixture(fit)) plot_posteriors,
    items = if (any(ordinal)) plot_items,
    scores = if (!leads) scores
  )
}

# Each function below takes `fit`, a fit.

#' @param level A number between 0 and 1.
#' @noRd
plot_shares <- function(fit, level = 0.95) {
  names <- share_names(fit)
  terms <- tidy(fit)
  limits <- stats::confint(fit, level = level)
  table <- data.frame(
    term = in_order(sub("^.2[(](.*)[)]$", "\\1", names)),
    series = in_order(toupper(substring(names, 1L, 1L))),
    value = terms$estimate[match(names, terms$label)],
    low = unname(limits[, 1L]),
    high = unname(limits[, 2L])
  )
  interval_plot(table, paste0("Share of variance, with ", 100 * level, "% interval"))
}

plot_residuals <- function(fit) {
  space <- if (is.null(fit$derivative_times)) "observed" else "derivatives"
  found <- stats::residuals(fit, "standardised", space)
  found <- if (count_stated(fit) == 1L) list(found) else found
  largest <- vapply(found, function(own) max(0, abs(own$cov), na.rm = TRUE), 0)
  shown <- sort(utils::head(order(-largest), most_panels))
  caption <- paste("The", most_panels, "of", length(found), "groups with the largest residuals")
  table <- do.call(
    rbind,
    Map(
      function(moments, group) {
        names <- rownames(moments$cov)
        # Covariates are taken as given, and a twin model's are coded for the engine.
        names <- names[!names %in% fit$variables$covariates[fit$unit == "pair"]]
        at <- which(lower.tri(diag(length(names)), TRUE), arr.ind = TRUE)
        data.frame(
          row = factor(names, rev(names))[at[, 1L]],
          column = in_order(names)[at[, 2L]],
          value = moments$cov[at],
          group
        )
      },
      found[shown],
      component_titles(fit)[shown]
    )
  )
  reach <- max(0.1, abs(table$value), na.rm = TRUE)
  plot <- ggplot2::ggplot(table, columns_as(x = "column", y = "row", fill = "value")) +
    ggplot2::geom_tile() +
    (if (length(found) > 1L) ggplot2::facet_wrap(facet_by("group"))) +
    ggplot2::scale_fill_gradient2(
      low = plot_colours[1L],
      high = plot_colours[2L],
      limits = c(-reach, reach)
    ) +
    ggplot2::scale_x_discrete(labels = short_names) +
    ggplot2::scale_y_discrete(labels = short_names) +
    ggplot2::labs(x = NULL, y = NULL, fill = "Standardised\nresidual") +
    ggplot2::labs(caption = if (length(found) > most_panels) caption) +
    plot_theme() +
    ggplot2::theme(
      axis.text = ggplot2::element_text(size = min(9, 330 / nlevels(table$row))),
      axis.text.x = ggplot2::element_text(angle = 90, hjust = 1, vjust = 0.5),
      legend.position = "right",
      panel.grid = ggplot2::element_blank()
    )
  with_height(plot, 6)
}

plot_posteriors <- function(fit) {
  scores <- factor_scores(fit, fit$data)
  posteriors <- as.matrix(scores[paste0("posterior_", seq_len(fit$classes))])
  names <- curve_names(fit)
  table <- stats::na.omit(data.frame(
    class = factor(names, names)[scores[[1L]]],
    value = posteriors[cbind(seq_len(nrow(scores)), scores[[1L]])]
  ))
  ggplot2::ggplot(table, columns_as(x = "value", fill = "class")) +
    ggplot2::geom_histogram(
      breaks = seq(1 / fit$classes, 1 + 1e-9, length.out = 21L),
      show.legend = FALSE
    ) +
    ggplot2::facet_wrap(facet_by("class"), scales = "free_y") +
    ggplot2::labs(x = "Posterior probability of the assigned class", y = "Persons") +
    plot_style(fit$classes)
}

plot_items <- function(fit) {
  curves <- item_curves(fit)
  curves$column <- curves$item
  curves$item <- item_stems(fit, curves$item)
  crossed <- anyDuplicated(unique(curves[c("factor", "column")])$column)
  factors <- if (crossed && !is.null(fit$design)) {
    sub("_[^_]*$", "", curves$factor)
  } else {
    curves$factor
  }
  curves$panel <- in_order(trimws(paste(short_names(curves$item, 18L), if (crossed) factors)))
  curves$category <- in_order(curves$category)
  curves$group <- if (is_mixture(fit)) component_titles(fit)[curves$class] else curves$group
  curves$curve <- paste(curves$column, curves$category, curves$group)
  aesthetics <- columns_as(
    x = "at",
    y = "probability",
    colour = "category",
    group = "curve",
    linetype = if (length(unique(curves$group)) %in% seq_len(most_panels)) "group"
  )
  ggplot2::ggplot(curves, aesthetics) +
    ggplot2::geom_line() +
    ggplot2::facet_wrap(facet_by("panel")) +
    ggplot2::labs(
      x = "Factor, in standard deviations",
      y = "Probability",
      colour = "Category",
      linetype = NULL,
      caption = if (any(curves$column != curves$item)) {
        "Each wave has its own line, along its own factor's standard deviations"
      }
    ) +
    plot_style(nlevels(curves$category))
}
