#' Each class's mean curve, with a band
#' @param fit A fit from `sogmm()`.
#' @param individuals A flag, or a count of persons to draw in each class.
#' @inheritParams trajectories
#' @noRd
plot_curves <- function(
  fit,
  level = 0.95,
  individuals = FALSE,
  band = "persons",
  at = NULL,
  items = NULL
) {
  most <- if (is.logical(individuals)) 100L * individuals else individuals
  check_count(most, "individuals", 0L)
  # The curves of counts and of censored items are on a scale that nobody has seen.
  items <- items %||% (!is.null(fit$options$family) && !is.null(fit$data$own_times) && most == 0L)
  check_effect("individuals", most > 0L && !isFALSE(items), "the constructs' curves")
  curves <- trajectories(fit, drawn_times(fit), at, items = items, level = level, band = band)
  draw_curves(curves, if (most > 0L) individual_lines(fit, most))
}

#' @inheritParams plot_curves
#' @noRd
drawn_times <- function(fit) {
  if (is_smooth(fit)) {
    knots <- c(fit$design$knots, row_values(fit)[fit$table$op == ":" & fit$table$rhs == "knot"])
    sort(unique(c(time_grid(fit, 60L), if (is.null(fit$data$own_times)) fit$design$times, knots)))
  }
}

#' The rows of `trajectories()` that lie where their class has persons, in the columns that a plot
#' needs
#' @param curves Its result.
#' @param visits A list, as `class_visits()` returns it.
#' @noRd
drawn_curves <- function(curves, visits) {
  fit <- attr(curves, "fits")[[1L]]
  table <- tidy(curves)
  predictors <- attr(curves, "drawing")$predictors
  drawn <- data.frame(
    component = match(table[["group"]], fit$groups)[seq_len(nrow(table))],
    panel = table[["item"]] %||% table[["construct"]] %||% rownames(fit$design$curves),
    time = as.double(table$time),
    value = table$estimate,
    low = table[[ncol(table) - 1L]],
    high = table[[ncol(table)]],
    setting = if (length(predictors) > 0L) setting_names(table[predictors]) else ""
  )
  drawn$component[is.na(drawn$component)] <- table$class[is.na(drawn$component)]
  if (is.null(visits)) {
    return(drawn)
  }
  ends <- vapply(seq_len(count_stated(fit)), FUN.VALUE = numeric(2L), function(k) {
    own <- visits$times[which(likeliest_class(visits$shares) == k), , drop = FALSE]
    stats::quantile(own, c(0.005, 0.995), na.rm = TRUE, names = FALSE, type = 1L)
  })
  drawn[which(drawn$time >= ends[1L, drawn$component] & drawn$time <= ends[2L, drawn$component]), ]
}

#' @param values A data frame of predictors.
#' @noRd
setting_names <- function(values) {
  do.call(paste, c(unname(Map(paste, names(values), "=", values)), sep = ", "))
}

#' The persons' `times` at the waves at which they have scores, their `shares` in each class or
#' group, and the engine's `data`; `NULL` for moments
#' @inheritParams plot_curves
#' @noRd
class_visits <- function(fit) {
  if (!is_scores(data_source(fit$data))) {
    return(NULL)
  }
  data <- model_data(fit)
  columns <- fit$data$columns
  seen <- vapply(seq_len(ncol(columns)), FUN.VALUE = logical(fit$data$source$rows), function(wave) {
    Reduce(`|`, lapply(data$columns[columns[, wave]], Negate(is.na)))
  })
  shares <- if (is_mixture(fit)) {
    posteriors_at(fit, data)
  } else {
    outer(data$group %||% rep(1L, nrow(seen)), seq_len(count_stated(fit)), "==") + 0
  }
  list(
    times = replace(time_matrix(fit$data), !seen, NA),
    shares = shares * (data$weights %||% 1),
    data = data
  )
}

#' The observed means that go with some curves, at each wave or in bands of own times
#' @inheritParams drawn_curves
#' @noRd
observed_means <- function(curves, visits) {
  fit <- attr(curves, "fits")[[1L]]
  times <- visits$times
  bands <- if (is.null(fit$data$own_times)) col(times) else findInterval(times, time_grid(fit, 10L))
  at <- attr(curves, "drawing")$at
  fixed <- fit$data$source$columns[intersect(names(at), names(fit$data$source$columns))]
  # Nobody has exactly the chosen value of a measure, so only categories have means of their own.
  if (length(fixed) < length(at) || any(lengths(lapply(fixed, unique)) > 12L)) {
    return(NULL)
  }
  setting <- if (length(at) > 0L) setting_names(fixed[names(at)]) else rep("", nrow(times))
  grid <- expand.grid(
    panel = unique(curves[["item"]] %||% rownames(fit$design$curves)),
    component = seq_len(count_stated(fit)),
    stringsAsFactors = FALSE
  )
  parts <- Map(grid$panel, grid$component, f = function(panel, component) {
    scores <- panel_scores(fit, visits$data, panel, !is.null(curves[["item"]]), component)
    weights <- visits$shares[, component] * (0 * times + 0 * scores + 1)
    kept <- which(weights > 0)
    cells <- paste(bands[kept], setting[row(times)[kept]])
    sums <- rowsum(
      weights[kept] * cbind(rep(1, length(kept)), times[kept], scores[kept]),
      cells,
      reorder = FALSE
    )
    found <- data.frame(
      setting = setting[row(times)[kept]][!duplicated(cells)],
      time = sums[, 2L] / sums[, 1L],
      value = sums[, 3L] / sums[, 1L]
    )
    found[c("panel", "component")] <- list(rep(panel, nrow(found)), rep(component, nrow(found)))
    found[sums[, 1L] >= 5 * mean(rowSums(visits$shares), na.rm = TRUE), ]
  })
  do.call(rbind, unname(parts))
}

#' Persons by waves: an item's scores, or a construct's first normal item in the construct's unit
#' @inheritParams plot_curves
#' @param data A list, as `model_data()` returns it.
#' @param name A string.
#' @param is_item A flag.
#' @param component The number of a class or group.
#' @noRd
panel_scores <- function(fit, data, name, is_item, component) {
  rows <- take_rows(
    replace(fit$table, "value", list(row_values(fit))),
    fit$table$group == component
  )
  columns <- if (is_item) fit$data$columns[name, ] else fit$design$curves[name, ]
  loading <- match(columns, replace(rows$lhs, rows$role != "loadings", NA))
  columns[!is.na(loading)] <- rows$rhs[loading[!is.na(loading)]]
  scores <- do.call(cbind, data$columns[columns])
  if (is_item) {
    answers <- answer_scores(fit, columns[1L])[[1L]]
    return(if (length(answers) > 0L) array(answers[scores + 1L], dim(scores)) else scores)
  }
  if (columns[1L] %in% c(names(fit$options$categories), names(fit$options$family))) {
    return(scores * NA)
  }
  origins <- rows$value[match(columns, replace(rows$lhs, rows$role != "intercepts", NA))]
  t(
    (t(scores) - replace(origins, is.na(origins), 0)) /
      ifelse(is.na(loading), 1, rows$value[loading])
  )
}

#' @inheritParams drawn_curves
#' @param persons A data frame, as `individual_lines()` returns it, or `NULL`.
#' @noRd
draw_curves <- function(curves, persons = NULL) {
  fit <- attr(curves, "fits")[[1L]]
  visits <- class_visits(fit)
  names <- curve_names(fit)
  lines <- drawn_curves(curves, visits)
  points <- if (!is.null(visits)) observed_means(curves, visits)
  labelled <- function(table) {
    table$class <- factor(names, names)[table$component]
    table$panel <- factor(table$panel, unique(lines$panel))
    table$setting <- factor(table$setting, unique(lines$setting))
    table$time <- if (has_dates(fit$data)) .Date(table$time) else table$time
    table
  }
  points <- if (any(points$setting %in% lines$setting)) {
    labelled(points[points$setting %in% lines$setting, ])
  }
  several <- length(unique(lines$panel)) > 1L
  apart <- any(nzchar(lines$setting))
  # One class leaves the colours free for the predictors.
  series <- if (apart && length(names) == 1L) "setting" else "class"
  across <- c(if (apart && series == "class") "setting", if (!is.null(persons)) "class")
  count <- if (series == "class") length(names) else length(unique(lines$setting))
  ggplot2::ggplot(
    labelled(lines),
    columns_as(x = "time", y = "value", colour = series, fill = series)
  ) +
    ggplot2::geom_ribbon(
      columns_as(ymin = "low", ymax = "high"),
      alpha = 0.2,
      colour = NA,
      na.rm = TRUE
    ) +
    person_layer(persons, labelled, lines$setting[1L]) +
    ggplot2::geom_line(linewidth = 1.1) +
    (if (!is.null(points)) ggplot2::geom_point(data = points, size = 1.8)) +
    ggplot2::facet_grid(
      if (several) facet_by("panel"),
      if (length(across) > 0L) facet_by(across),
      scales = "free_y"
    ) +
    ggplot2::labs(
      x = time_title(fit$data),
      y = if (!several) lines$panel[1L],
      colour = NULL,
      fill = NULL,
      caption = paste0(
        "Bands show ",
        attr(curves, "drawing")$band,
        if (!is.null(points)) ". Points are observed means"
      )
    ) +
    plot_style(count) +
    legend_for(if (is.null(persons)) count else 0L)
}

#' Thin lines for some persons' own scores
#' @inheritParams draw_curves
#' @param labelled A function that gives a table the plot's factors.
#' @param setting A string: the predictors' values under which they are drawn.
#' @noRd
person_layer <- function(persons, labelled, setting) {
  if (!is.null(persons)) {
    ggplot2::geom_line(
      columns_as(group = "person"),
      labelled(cbind(persons, panel = persons$construct, setting = setting)),
      colour = "grey30",
      alpha = 0.25,
      linewidth = 0.3
    )
  }
}

#' The mean curves of every model in a comparison of classes
#' @param comparison The result of `compare_classes()`.
#' @noRd
plot_candidates <- function(comparison) {
  fits <- lapply(attr(comparison, "fits"), as_fit)
  curves <- do.call(
    rbind,
    Map(
      function(fit, name) {
        curves <- drawn_curves(trajectories(fit, drawn_times(fit)), class_visits(fit))
        cbind(
          curves,
          model = name,
          share = (fit$results$classification$proportions %||% 1)[curves$component]
        )
      },
      fits,
      names(fits)
    )
  )
  curves$model <- in_order(curves$model)
  curves$class <- factor(curves$component)
  ggplot2::ggplot(
    curves,
    columns_as(x = "time", y = "value", colour = "class", linewidth = "share")
  ) +
    ggplot2::geom_line() +
    (if (length(unique(curves$panel)) > 1L) {
      ggplot2::facet_grid(facet_by("panel"), facet_by("model"), scales = "free_y")
    } else {
      ggplot2::facet_wrap(facet_by("model"))
    }) +
    ggplot2::scale_linewidth(range = c(0.3, 2), limits = 0:1, guide = "none") +
    ggplot2::labs(
      x = time_title(fits[[1L]]$data),
      y = NULL,
      colour = "Class",
      caption = "A thicker line is a larger class"
    ) +
    plot_style(nlevels(curves$class))
}

#' @param fit A fit.
#' @noRd
curve_names <- function(fit) {
  if (is_mixture(fit)) {
    shares <- format_fixed(100 * fit$results$classification$proportions, 1L)
    paste0(component_titles(fit), " (", shares, "%)")
  } else {
    fit$groups %||% "Everyone"
  }
}

#' Persons' scores at each wave, for evenly spaced persons of each class or group
#' @inheritParams plot_curves
#' @param most A count.
#' @noRd
individual_lines <- function(fit, most) {
  data <- scoring_data(fit, NULL)
  # An item that is not normal is drawn as its latent response.
  latent <- intersect(
    fit$design$curves,
    c(names(fit$options$categories), names(fit$options$family))
  )
  scores <- factor_scores(fit, data, factors = c(fit$design$factors, latent))
  used <- !is.na(scores[[1L]])
  component <- scores[["class"]] %||%
    find_groups(data$source, fit$options$group)$codes %||%
    rep(1L, length(used))
  persons <- unlist(
    lapply(split(which(used), component[used]), function(rows) {
      rows[unique(round(seq(1, length(rows), length.out = min(most, length(rows)))))]
    }),
    use.names = FALSE
  )
  curves <- fit$design$curves
  values <- c(
    scores,
    numeric_columns(data$source, setdiff(intersect(curves, data$columns), latent))
  )[c(curves)]
  times <- time_matrix(data)
  lines <- data.frame(
    person = persons,
    component = component[persons],
    construct = rep(rownames(curves)[row(curves)], each = length(persons)),
    time = c(times[persons, col(curves)]),
    value = unlist(lapply(values, `[`, persons), use.names = FALSE)
  )
  lines[!is.na(lines$value + lines$time), ]
}
