# Okabe and Ito's colours, which colour-blind readers can tell apart.
plot_colours <- c("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

# Beyond this many, groups or classes do not each get a panel.
most_panels <- 9L

# A theme takes ggplot2 as long to make as a small plot takes to draw.
themes <- new.env()

plot_theme <- function() {
  rlang::env_cache(
    themes,
    "plot",
    ggplot2::theme_bw() +
      ggplot2::theme(
        legend.position = "bottom",
        panel.grid.minor = ggplot2::element_blank(),
        strip.background = ggplot2::element_rect(fill = "grey93")
      )
  )
}

#' The theme, with colours for some levels
#' @param levels A count.
#' @noRd
plot_style <- function(levels = 1L) {
  colours <- if (levels > length(plot_colours)) grDevices::hcl.colors(levels) else plot_colours
  list(
    ggplot2::scale_colour_manual(values = colours, aesthetics = c("colour", "fill")),
    plot_theme()
  )
}

#' A legend below the plot, unless it would have one entry or too many to read
#' @param levels A count.
#' @noRd
legend_for <- function(levels) {
  ggplot2::theme(legend.position = if (levels %in% 2:20) "bottom" else "none")
}

#' Names that fit a label; the middle goes, because names often differ only at their ends
#' @param names A character vector.
#' @param width A count of characters.
#' @noRd
short_names <- function(names, width = 28L) {
  end <- width %/% 3L
  ends <- paste0(
    substring(names, 1L, width - end - 2L),
    "..",
    substring(names, nchar(names) - end + 1L)
  )
  ifelse(nchar(names) > width, ends, names)
}

#' Names on up to two lines, broken after a separator where there is one
#' @inheritParams short_names
#' @noRd
two_lines <- function(names, width = 18L) {
  names <- short_names(names, 2L * width)
  vapply(
    names,
    function(name) {
      breaks <- c(gregexpr("[_. ]", name)[[1L]], ceiling(nchar(name) / 2))
      at <- breaks[breaks <= width & breaks >= nchar(name) - width & breaks > 0L][1L]
      if (nchar(name) <= width) {
        name
      } else {
        paste0(substring(name, 1L, at), "\n", substring(name, at + 1L))
      }
    },
    "",
    USE.NAMES = FALSE
  )
}

#' Say how many inches a report should give a plot
#' @param plot A ggplot object.
#' @param inches A number.
#' @noRd
with_height <- function(plot, inches) {
  attr(plot, "height") <- max(3, inches)
  plot
}

#' Aesthetics from column names
#' @param ... Strings, named by aesthetic; `NULL` is left out.
#' @noRd
columns_as <- function(...) {
  do.call(ggplot2::aes, lapply(c(...), as.name))
}

#' @param ... Strings: columns.
#' @noRd
facet_by <- function(...) {
  do.call(ggplot2::vars, lapply(c(...), as.name))
}

#' A factor whose levels are in the order in which they first appear
#' @param values A vector.
#' @noRd
in_order <- function(values) {
  factor(values, unique(values))
}

#' Some columns of a table, one under the other, beside the rest
#' @param table A data frame.
#' @param columns A character vector of columns, named by the `series` that each becomes.
#' @noRd
stack_columns <- function(table, columns) {
  stacked <- list2DF(take_rows(table, rep(seq_len(nrow(table)), length(columns))))
  stacked$series <- in_order(rep(names(columns), each = nrow(table)))
  stacked$value <- unlist(unclass(table)[columns], use.names = FALSE)
  stacked[!is.na(stacked$value), ]
}

#' Lines through points, with a colour and shape for each `series`
#' @param table A data frame with `series` and `value`.
#' @param x A string: a column.
#' @noRd
series_plot <- function(table, x) {
  aesthetics <- columns_as(x = x, y = "value", colour = "series", group = "series")
  whole <- function(limits) unique(round(pretty(limits, 8L)))
  ggplot2::ggplot(table, aesthetics) +
    (if (anyDuplicated(table$series)) ggplot2::geom_line()) +
    ggplot2::geom_point(size = 1.8) +
    (if (is.numeric(table[[x]])) ggplot2::scale_x_continuous(breaks = whole)) +
    ggplot2::labs(colour = NULL) +
    plot_style(length(unique(table$series)))
}

#' Points with their intervals, a row for each `term` and a colour for each `series`
#' @param table A data frame that also has `value`, `low` and `high`.
#' @param title A string.
#' @param alpha A number: how opaque the points are.
#' @noRd
interval_plot <- function(table, title, alpha = 1) {
  series <- length(unique(table$series))
  table$term <- factor(table$term, rev(levels(table$term)))
  table$place <- -as.integer(table$series)
  aesthetics <- columns_as(
    x = "value",
    xmin = "low",
    xmax = "high",
    y = "term",
    colour = "series",
    group = "place"
  )
  plot <- ggplot2::ggplot(table, aesthetics) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey70") +
    ggplot2::geom_pointrange(
      position = ggplot2::position_dodge(0.7),
      size = 0.2,
      alpha = alpha,
      show.legend = series > 1L,
      orientation = "y"
    ) +
    ggplot2::scale_y_discrete(labels = short_names) +
    ggplot2::labs(x = title, y = NULL, colour = NULL) +
    plot_style(series)
  with_height(plot, 1.2 + nlevels(table$term) * (0.17 + 0.05 * series))
}
