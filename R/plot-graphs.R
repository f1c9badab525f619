# The graphs that plot_diagram() draws. `fit` is a fit.

#' @param group The number of a group or class.
#' @noRd
model_graph <- function(fit, group) {
  UseMethod("model_graph")
}

#' Each table row's `panel`, the names that are `boxes`, and a function for the nodes' `titles`
#' @noRd
diagram_layout <- function(fit) {
  UseMethod("diagram_layout")
}

#' @export
diagram_layout.default <- function(fit) {
  list(panel = "", boxes = observed_names(fit), titles = identity)
}

#' @export
model_graph.default <- function(fit, group) {
  layout <- diagram_layout(fit)
  table <- fit$table
  # A curve's loadings are its times, which standardising would hide.
  shape <- table$role == "shape"
  value <- ifelse(shape, row_values(fit), standardise(fit)$values)
  loading <- table$op == "=~"
  links <- data.frame(
    from = ifelse(loading, table$lhs, table$rhs),
    to = ifelse(loading, table$rhs, table$lhs),
    value,
    panel = layout$panel
  )
  drawn <- table$shown & table$group == group & table$lhs != class_node & (is_present(fit) | shape)
  small <- loading & is_turned(table, fit) & abs(value) < 0.25
  lagged <- table$role %in% c("lagged", "stable")
  skipped <- middle_waves(fit)
  drawn <- drawn &
    !table$lhs %in% skipped &
    !table$rhs %in% skipped &
    !lagged &
    table$curve != "setting"
  variance <- table$op == "~~" & table$lhs == table$rhs
  boxes <- layout$boxes
  paths <- links[drawn & table$op %in% c("=~", "~") & !small, ]
  arcs <- links[drawn & table$op == "~~" & !variance & !is.na(links$panel), ]
  crowded <- nrow(arcs) > 15L * length(unique(paths$panel))
  list(
    paths = paths,
    arcs = arcs[rep(!crowded, nrow(arcs)), ],
    boxes = boxes,
    titles = layout$titles,
    tails = stats::setNames(format_path(value), table$lhs)[
      drawn & variance & table$lhs %in% paths$to
    ],
    caption = paste(
      c(
        if (count_stated(fit) > 1L) paste0(component_titles(fit)[group], "."),
        paste0(
          "Standardised estimates",
          if (any(shape)) ", but for the curve's loadings",
          ", with residual variances in brackets."
        ),
        if (anyNA(links$panel[drawn & table$op == "~~"])) "Not drawn: covariances across panels.",
        if (crowded) "Not drawn: the covariances, which are too many.",
        if (length(skipped) > 0L) "Not drawn: the waves in the middle.",
        if (any(lagged)) "Not drawn: each item's residual covariances over waves.",
        if (any(small)) "Loadings under 0.25 are not drawn."
      ),
      collapse = " "
    )
  )
}

#' The variables of a long panel's middle waves. If paths lead from wave to wave, the first and the
#' last step stay whole.
#' @noRd
middle_waves <- function(fit) {
  waves <- length(fit$design$times)
  if (waves <= 4L || !is.null(fit$derivative_times)) {
    return(character())
  }
  kept <- 1L + any(fit$table$role == "paths")
  middle <- seq(kept + 1L, waves - kept)
  labels <- colnames(fit$data$columns)[middle]
  names <- c(fit$variables$latents, names(fit$wave_predictors$means))
  ends <- outer(sub("_step[0-9]+$", "", names), paste0("_", labels), endsWith)
  c(fit$data$columns[, middle], names[rowSums(ends) > 0])
}

#' @export
model_graph.longfactor_fit_twin <- function(fit, group) {
  twins <- fit$design
  terms <- of_sex(tidy(fit), twins$pairs$sexes[group, 1L] %||% "")
  standard <- function(kind, ...) terms$std.all[match(twin_label(kind, ...), terms$label)]
  root <- function(share) sign(share) * sqrt(abs(share))
  links <- function(from, to, value, panel = "") {
    data.frame(from, to, value, panel)[!is.na(value), ]
  }
  crossed <- function(...) expand.grid(..., stringsAsFactors = FALSE)
  cells <- crossed(item = twins$items, part = twins$parts, factor = twins$stems %||% twins$items)
  source <- function(part, factor) {
    if (length(unique(cells$factor)) > 1L) paste(part, factor) else part
  }
  paths <- if (is.null(twins$stems)) {
    triangles <- cholesky_paths(terms, twins)
    at <- cbind(match(cells$item, twins$items), match(cells$factor, twins$items))
    value <- mapply(function(part, i, j) triangles[[part]][i, j], cells$part, at[, 1L], at[, 2L])
    several <- length(twins$items) > 1L
    links(
      paste0(cells$part, if (several) at[, 2L]),
      cells$item,
      unname(value),
      if (several) cells$part else ""
    )
  } else if (fit$arguments$pathway == "independent") {
    links(
      source(cells$part, cells$factor),
      cells$item,
      standard(tolower(cells$part), cells$factor, cells$item)
    )
  } else {
    unique(rbind(
      links(cells$factor, cells$item, standard("loading", cells$factor, cells$item)),
      links(
        source(cells$part, cells$factor),
        cells$factor,
        root(standard(paste0(tolower(cells$part), "2"), cells$factor))
      )
    ))
  }
  specific <- lapply(tolower(twins$parts), function(part) {
    own <- standard(paste0(part, "2"), twins$items) -
      standard(paste0(part, "2_common"), twins$items)
    paste(part, format_fixed(root(own), 2L))
  })
  list(
    paths = paths,
    arcs = paths[0L, ],
    boxes = twins$items,
    titles = identity,
    tails = if (is.null(twins$stems)) {
      character()
    } else {
      stats::setNames(do.call(paste, c(specific, sep = ", ")), twins$items)
    },
    caption = paste0(
      "Standardised paths for one twin",
      if (!is.null(twins$pairs$labels)) paste0(" (", twins$pairs$sexes[group, 1L], ")"),
      if (length(twins$moderated) > 0L) ", at the moderator's mean",
      if (!is.null(twins$stems)) ", with each item's specific paths in brackets",
      ". Across twins, ",
      paste(
        twins$parts,
        "correlates",
        vapply(twin_sharing[twins$parts], function(r) paste(unique(r), collapse = " or "), ""),
        collapse = ", "
      ),
      "."
    )
  )
}
