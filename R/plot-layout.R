# Where a path diagram's parts go. Every node, every number and every passing line has a slot of its
# own in a column, and lines bend only between the columns. So nothing overlaps, and no line passes
# behind anything. Lengths are in the distance between two slots.

slot_height <- 0.8
letter_width <- 0.3
column_gap <- 1.5

#' A graph's slots and lines
#' @param graph A list, as `model_graph()` returns it.
#' @return A list of data frames: the `slots`, with their `kind`, `text`, centre and `width`; and
#'   the `lines`, with each one's `line`, `kind` and points in order.
#' @noRd
lay_out <- function(graph) {
  panels <- unique(graph$paths$panel)
  slots <- lines <- NULL
  top <- 0
  for (panel in panels) {
    own <- lay_out_panel(graph, panel)
    if (nzchar(panel)) {
      title <- data.frame(
        kind = "title",
        text = panel,
        width = text_width(panel),
        x = text_width(panel) / 2,
        y = 1
      )
      own$slots <- rbind(own$slots, title)
    }
    shift <- top - max(own$slots$y)
    own$lines$line <- paste(panel, own$lines$line)
    slots <- rbind(slots, replace(own$slots, "y", list(own$slots$y + shift)))
    lines <- rbind(lines, replace(own$lines, "y", list(own$lines$y + shift)))
    top <- min(slots$y) - 1.5
  }
  list(slots = slots, lines = lines)
}

#' @param text A character vector.
#' @noRd
text_width <- function(text) {
  letter_width * nchar(text, "width")
}

#' @inheritParams lay_out
#' @param panel A string.
#' @noRd
lay_out_panel <- function(graph, panel) {
  paths <- graph$paths[graph$paths$panel == panel, ]
  names <- unique(c(paths$to, paths$from))
  arcs <- graph$arcs[
    graph$arcs$panel == panel & graph$arcs$from %in% names & graph$arcs$to %in% names,
  ]
  from <- match(paths$from, names)
  to <- match(paths$to, names)
  # Nodes have the even columns, and numbers the odd ones.
  column <- 2L * node_layers(from, to, length(names))
  ends <- cbind(match(arcs$from, names), match(arcs$to, names))
  numbers <- length(names) + seq_len(nrow(paths) + nrow(arcs))
  beside <- ifelse(column[from] < column[to], column[to] - 1L, column[to] + 1L)
  column <- c(column, beside, pmin(column[ends[, 1L]], column[ends[, 2L]]) - 1L)
  # A covariance is drawn as its number, with an arrow to each side.
  joined <- numbers[nrow(paths) + seq_len(nrow(arcs))]
  routes <- c(Map(c, from, numbers[seq_along(from)], to), Map(c, rep(joined, 2L), c(ends)))
  for (k in seq_along(routes)) {
    steps <- seq(column[routes[[k]][1L]], column[utils::tail(routes[[k]], 1L)])
    route <- routes[[k]][match(steps, column[routes[[k]]])]
    passing <- is.na(route)
    routes[[k]] <- replace(route, passing, length(column) + seq_len(sum(passing)))
    column <- c(column, steps[passing])
  }
  kinds <- rep(c("path", "covariance"), c(nrow(paths), nrow(arcs)))
  tails <- graph$tails[names]
  titles <- paste0(
    short_names(graph$titles(names)),
    ifelse(is.na(tails), "", paste0(" (", tails, ")"))
  )
  passing <- length(column) - length(names) - length(numbers)
  slots <- data.frame(
    kind = c(ifelse(names %in% graph$boxes, "box", "oval"), kinds, rep("line", passing)),
    text = c(titles, format_path(c(paths$value, arcs$value)), character(passing))
  )
  slots$width <- stats::ave(
    text_width(slots$text) +
      c(box = 0.5, oval = 1.1, path = 0.2, covariance = 0.2, line = 0)[slots$kind],
    column,
    FUN = max
  )
  slots$y <- slot_heights(routes, column)
  slots$x <- column_centres(slots, routes, column)[column - min(column) + 1L]
  list(
    slots = slots,
    lines = route_points(
      routes,
      slots,
      rep(c("path", "covariance"), c(nrow(paths), 2L * nrow(arcs)))
    )
  )
}

#' Each node's layer, from the causes to the effects
#' @param from,to Integer vectors: the ends of the paths.
#' @param count The number of nodes.
#' @noRd
node_layers <- function(from, to, count) {
  # Layers are counted back from the effects, which lines the items up.
  found <- igraph::layout_with_sugiyama(igraph::make_graph(c(rbind(to, from)), count), maxiter = 1L)
  heights <- found$layout[, 2L]
  match(heights, sort(unique(heights)))
}

#' Each slot's height, in an order with few crossings
#' @param routes A list of integer vectors: each line's slots.
#' @param column An integer vector: each slot's column.
#' @noRd
slot_heights <- function(routes, column) {
  steps <- do.call(
    cbind,
    lapply(routes, function(route) {
      route <- route[order(column[route])]
      rbind(route[-length(route)], route[-1L])
    })
  )
  graph <- igraph::make_graph(c(steps), length(column))
  places <- igraph::layout_with_sugiyama(graph, layers = column - min(column) + 1L)$layout[, 1L]
  for (own in split(seq_along(column), column)) {
    own <- own[order(places[own])]
    places[own] <- cummax(places[own] - seq_along(own)) + seq_along(own)
  }
  min(places) - places
}

#' Steep lines get a wider gap, so that they can be followed
#' @param slots A data frame with `width` and `y`.
#' @inheritParams slot_heights
#' @noRd
column_centres <- function(slots, routes, column) {
  columns <- seq(min(column), max(column))
  widths <- slots$width[match(columns, column)]
  left <- unlist(lapply(routes, function(route) {
    pmin(column[route][-1L], column[route][-length(route)])
  }))
  rise <- unlist(lapply(routes, function(route) abs(diff(slots$y[route]))))
  gaps <- column_gap + 0.2 * c(tapply(rise, factor(left, columns), max, default = 0))
  cumsum(widths + gaps) - gaps - widths / 2
}

#' The corners of the lines. A line stops on one side of its number, and goes on from the other.
#' @inheritParams column_centres
#' @param kinds A character vector: each route's kind.
#' @noRd
route_points <- function(routes, slots, kinds) {
  parts <- lapply(seq_along(routes), function(k) {
    route <- routes[[k]]
    forward <- sign(diff(slots$x[route[1:2]]))
    at <- rep(route, each = 2L)
    side <- rep(c(-1, 1), length(route))
    piece <- cumsum(side > 0 & slots$kind[at] == "path")
    inner <- -c(1L, length(at))
    list(
      line = paste(k, piece)[inner],
      kind = rep(kinds[k], length(at))[inner],
      points = (piece == max(piece))[inner],
      x = (slots$x[at] + forward * side * slots$width[at] / 2)[inner],
      y = slots$y[at][inner]
    )
  })
  list2DF(do.call(bind_rows, parts))
}
