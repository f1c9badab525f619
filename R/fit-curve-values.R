# The models without covariates from which the engine takes the means of trajectories().

#' The mean of each numeric predictor if everyone had the values `at`, for each group or class
#' @inheritParams trajectories
#' @param time A number: the time at which to evaluate own times or the wave column, should they
#'   be a predictor too. `NULL` for each wave's time.
#' @noRd
predictor_means <- function(fit, at, time) {
  source <- data_source(fit$data)
  columns <- unlist(
    lapply(
      unname(curve_predictors(fit)),
      predictor_columns,
      if (is_scores(source)) with_values(source, at)
    ),
    FALSE
  )
  if (!is.null(fit$wave_predictors)) {
    wave_count <- length(fit$design$times)
    compute_values <- function(time) {
      at <- c(at, compute_time_values(fit, time))
      wave_values(fit$wave_predictors, fit$data, at[!duplicated(names(at))])
    }
    is_by_wave <- is.null(time) && !is.null(fit$wave_predictors[["wave"]])
    values <- lapply(if (is_by_wave) fit$design$times else time %||% 0, compute_values)
    names <- colnames(values[[1L]])
    predictor <- (seq_along(names) - 1L) %/% wave_count
    # Each predictor's values are pooled over the waves.
    columns[names] <- Map(
      function(values, index) c(values[, predictor == index]),
      rep_len(values, length(names)),
      predictor
    )
  }
  group <- if (!is_mixture(fit) && is_scores(source)) {
    find_groups(source, fit$options$group, fit$groups)$codes
  }
  lapply(seq_len(count_stated(fit)), function(k) {
    vapply(
      columns,
      function(own) mean(if (is.null(group)) own else own[group %in% k], na.rm = TRUE),
      0
    )
  })
}

#' The own times and the wave column at a time, as a named list; numeric waves are interpolated
#' @inheritParams predictor_means
#' @noRd
compute_time_values <- function(fit, time) {
  times <- fit$design$times
  interpolate <- function(values) {
    if (is.factor(values)) {
      return(values[which.min(abs(times - time))])
    }
    ends <- findInterval(time, times, all.inside = TRUE) + 0:1
    values[ends[1L]] + (time - times[ends[1L]]) * diff(values[ends]) / diff(times[ends])
  }
  c(
    stats::setNames(list(time), fit$data$time_name %||% "."),
    lapply(fit$wave_predictors[["wave"]], interpolate)
  )
}

#' The engine's means for each row of the `grid`, and then for each item or construct
#' @inheritParams trajectories
#' @param grid A data frame with a `time`, a `setting` and a `component`.
#' @param settings A data frame, as `predictor_grid()` returns it.
#' @param reach A number of standard deviations.
#' @noRd
curve_values <- function(fit, grid, settings, items, reach) {
  UseMethod("curve_values")
}

# A growth curve needs only a model of one wave, with a component for each row of the grid.
#' @export
curve_values.default <- function(fit, grid, settings, items, reach) {
  design <- fit$design
  columns <- fit$data$columns
  constructs <- rownames(design$curves)
  stems <- c(constructs, paste0(rownames(columns), "_serial"))
  nodes <- rbind(columns, outer(stems, colnames(columns), paste, sep = "_"))
  curves <- paste0(".curve", seq_along(constructs))
  wave <- if (is.null(fit$data$own_times)) {
    max.col(-abs(outer(grid$time, design$times, "-")), "first")
  } else {
    1L
  }
  is_timed <- isTRUE(fit$data$time_name %in% all.vars(fit$wave_predictors$terms)) ||
    !is.null(fit$wave_predictors[["wave"]])
  batches <- split(seq_len(nrow(grid)), list(grid$setting, grid$time * is_timed), drop = TRUE)
  parts <- lapply(batches, function(batch) {
    means <- predictor_means(
      fit,
      as.list(settings[grid$setting[batch[1L]], , drop = FALSE]),
      grid$time[batch[1L]]
    )
    places <- split(
      batch,
      list(grid$component[batch], rep_len(wave, nrow(grid))[batch]),
      drop = TRUE
    )
    lapply(places, function(points) {
      component <- grid$component[points[1L]]
      rows <- one_wave_rows(
        fit,
        component,
        rep_len(wave, nrow(grid))[points[1L]],
        nodes,
        curves,
        means[[component]]
      )
      rows <- at_times(rows, grid$time[points], design$shapes[[component]], design)
      replace(rows, "group", list(points[rows$group]))
    })
  })
  table <- do.call(bind_rows, unname(unlist(parts, recursive = FALSE)))
  outcomes <- unname(columns[, 1L])
  latents <- setdiff(
    c(curves, table$lhs[table$op != ":"], table$rhs[table$op %in% c("=~", "~")]),
    outcomes
  )
  first <- function(by_column) by_column[names(by_column) %in% outcomes]
  options <- replace(
    fit$options,
    c("family", "limits"),
    lapply(fit$options[c("family", "limits")], first)
  )
  one <- list(
    table = table,
    variables = list(outcomes = outcomes, covariates = character(), latents = latents),
    groups = seq_len(nrow(grid)),
    options = Filter(length, options),
    design = design,
    results = fit$results
  )
  loadings <- take_rows(table, table$op == "=~" & table$lhs %in% design$curves)
  owners <- c(design$curves[, 1L], loadings$lhs)[match(
    columns[items, 1L],
    c(design$curves[, 1L], loadings$rhs)
  )]
  guides <- if (length(items) > 0L) curves[match(owners, design$curves[, 1L])] else curves
  node_means(one, fit, if (length(items) > 0L) columns[items, 1L] else curves, guides, reach)
}

#' The means of some nodes, with their errors and the range of persons
#' @param model A list like a fit, without covariates, in the parameters of `fit`.
#' @param nodes,guides Character vectors: the nodes, and for each the one that tells persons apart.
#' @inheritParams curve_values
#' @noRd
node_means <- function(model, fit, nodes, guides, reach) {
  request <- list(
    estimates = engine_estimates(model),
    uncertainty = engine_uncertainty(fit),
    nodes = match(nodes, node_names(model$variables)),
    guides = match(guides, node_names(model$variables)),
    scores = answer_scores(fit, model$variables$outcomes),
    distance = reach
  )
  call_engine("means", request, fit)
}

#' Rows in which each predictor's effect is an intercept
#' @param rows Some rows of a parameter table.
#' @inheritParams one_wave_rows
#' @noRd
with_constant_predictors <- function(rows, means) {
  effect <- rows$role %in% c("regressions", "effects")
  rows$value[effect] <- rows$value[effect] * unname(means[rows$rhs[effect]])
  rows$op[effect] <- "~1"
  rows$rhs[effect] <- rows$curve[effect] <- ""
  rows
}

#' A component's terms at one wave, under the first wave's names, with its predictors as constants
#' @inheritParams trajectories
#' @param component,wave Whole numbers.
#' @param nodes A character matrix: the variables that each wave has, by wave.
#' @param curves A character vector: a new node for each construct's curve.
#' @param means A numeric vector of predictor values, named by column.
#' @noRd
one_wave_rows <- function(fit, component, wave, nodes, curves, means) {
  table <- fit$table
  other <- nodes[, -wave]
  # An autoregressive part has the same variance at every wave.
  kept <- !table$lhs %in% other &
    !table$rhs %in% other |
    table$role == "lagged" & table$shown & table$lhs == table$rhs
  unused <- table$role %in%
    c("membership", "auxiliary") |
    table$op == "~*~" |
    table$curve %in% c("linear", "decay", "renewal")
  rows <- take_rows(
    table,
    table$group == component & kept & !unused & (table$shown | table$role != "lagged")
  )
  targets <- fit$design$curves[, wave]
  renamed <- function(names, to_curve) {
    found <- ifelse(to_curve, curves[match(names, targets)], nodes[match(names, nodes[, wave]), 1L])
    ifelse(is.na(found), names, found)
  }
  rows <- with_constant_predictors(rows, means)
  own <- rows$op == ":" & rows$curve == "setting"
  rows$lhs[!own] <- renamed(rows$lhs, rows$role == "effects")[!own]
  rows$rhs <- renamed(rows$rhs, rows$role == "shape")
  rows$own[] <- 0L
  links <- number_parameters(new_rows(unname(fit$design$curves[, 1L]), "~", curves, value = 1))
  rows <- bind_rows(rows[names(links)], links)
  rows$group[] <- 1L
  rows
}

#' Those rows once for each time, with the loadings that it has
#' @param rows A parameter table, as `one_wave_rows()` returns it.
#' @param times A numeric vector.
#' @param shapes A list with each construct's shape.
#' @param design A growth model's design.
#' @noRd
at_times <- function(rows, times, shapes, design) {
  rows <- in_groups(rows, length(times))
  for (k in which(vapply(shapes, follows_time, NA))) {
    own <- rows$role == "shape" & rows$rhs == paste0(".curve", k)
    rows$value[own] <- t(matrix(shape_loadings(shapes[[k]], times, design), length(times)))
  }
  rows
}
