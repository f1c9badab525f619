# A path diagram is drawn from a graph: a list of `paths` (from, to, value, panel), covariance
# `arcs` (the same columns), `boxes` (the observed names), a function for the nodes' `titles`,
# `tails` (text by name) and a `caption`.

#' @param fit A fit.
#' @param group A whole number: the group or class.
#' @noRd
plot_diagram <- function(fit, group = 1L) {
  check_count(group, "group", 1L, count_stated(fit))
  graph <- model_graph(fit, group)
  if (nrow(graph$paths) == 0L) {
    refuse("bad_argument", "This model has no loadings or regressions to draw.")
  }
  rlang::check_installed("igraph", "to lay out a path diagram.")
  layout <- lay_out(graph)
  slots <- layout$slots
  # A small diagram gets a margin, and not huge letters.
  padded <- function(ends, least) mean(ends) + c(-1, 1) * max(diff(ends) + 1.2, least) / 2
  across <- padded(range(slots$x - slots$width / 2, slots$x + slots$width / 2), 30)
  down <- padded(range(slots$y), 7)
  plot <- ggplot2::ggplot(slots, columns_as(x = "x", y = "y")) +
    line_layers(layout$lines) +
    shape_layers(slots) +
    text_layer(slots[nzchar(slots$text), ], across, down) +
    ggplot2::coord_fixed(xlim = across, ylim = down, expand = FALSE) +
    ggplot2::labs(caption = paste(strwrap(graph$caption, 80L), collapse = "\n")) +
    rlang::env_cache(themes, "void", ggplot2::theme_void()) +
    ggplot2::theme(
      plot.margin = ggplot2::margin(6, 6, 6, 6),
      plot.caption = ggplot2::element_text(hjust = 0.5),
      plot.background = ggplot2::element_rect(fill = "white", colour = NA)
    )
  with_height(plot, 0.9 + 7.8 * diff(down) / diff(across))
}

#' @param values A numeric vector.
#' @noRd
format_path <- function(values) {
  sub("[.]00$", "", format_fixed(values, 2L))
}

#' @param lines A data frame, as `lay_out()` returns it.
#' @noRd
line_layers <- function(lines) {
  head <- ggplot2::arrow(20, ggplot2::unit(1.6, "mm"), type = "closed")
  lapply(unname(split(lines, list(lines$kind, lines$points), drop = TRUE)), function(own) {
    colour <- if (own$kind[1L] == "path") "grey35" else plot_colours[2L]
    ggplot2::geom_path(
      columns_as(group = "line"),
      own,
      colour = colour,
      linewidth = 0.3,
      arrow = if (own$points[1L]) head
    )
  })
}

#' @param slots A data frame, as `lay_out()` returns it.
#' @noRd
shape_layers <- function(slots) {
  angle <- seq(0, 2 * pi, length.out = 61L)
  at <- rep(which(slots$kind == "oval"), each = length(angle))
  angle <- rep_len(angle, length(at))
  # A rounded box leaves a name more room than an ellipse does.
  ovals <- data.frame(
    node = at,
    x = slots$x[at] + sign(cos(angle)) * (slots$width[at] / 2 - 0.6) + 0.6 * cos(angle),
    y = slots$y[at] + slot_height / 2 * sin(angle)
  )
  list(
    ggplot2::geom_tile(
      columns_as(width = "width"),
      slots[slots$kind == "box", ],
      height = slot_height,
      fill = "grey96",
      colour = "grey20",
      linewidth = 0.3
    ),
    ggplot2::geom_polygon(
      columns_as(group = "node"),
      ovals,
      fill = "#E3F0F8",
      colour = "grey20",
      linewidth = 0.3
    )
  )
}

#' The slots' text, which takes its size when it is drawn, and so fits on any device
#' @inheritParams shape_layers
#' @param across,down Numeric vectors: the limits of the axes.
#' @noRd
text_layer <- function(slots, across, down) {
  colours <- c(path = plot_colours[1L], covariance = plot_colours[2L])[slots$kind]
  text <- grid::textGrob(
    slots$text,
    (slots$x - across[1L]) / diff(across),
    (slots$y - down[1L]) / diff(down),
    gp = grid::gpar(
      col = replace(colours, is.na(colours), "black"),
      fontface = 1L + (slots$kind == "title")
    )
  )
  ggplot2::annotation_custom(grid::gTree(
    text = text,
    share = 0.5 / diff(down),
    cl = "longfactor_text"
  ))
}

#' @exportS3Method grid::makeContent
# nolint start: object_name_linter. The generic is grid's.
makeContent.longfactor_text <- function(x) {
  # nolint end
  x$text$gp$fontsize <- grid::convertHeight(grid::unit(x$share, "npc"), "bigpts", valueOnly = TRUE)
  grid::setChildren(x, grid::gList(x$text))
}
