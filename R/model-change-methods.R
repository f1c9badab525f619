# What sets the results of cross_lagged() and change_scores() apart. `fit` is one of their fits, and
# `terms` a data frame, as `estimate_sections()` takes it.

#' @export
model_text.longfactor_cross_lagged <- function(fit) {
  arguments <- fit$arguments
  lags <- arguments$lags
  name <- if (isFALSE(arguments$traits)) {
    "cross-lagged panel model"
  } else if (isTRUE(arguments$traits)) {
    "random-intercept cross-lagged panel model"
  } else {
    "model with separate factors between and within persons"
  }
  steady <- if (arguments$stationary) "the same at every wave" else "free at each wave"
  change_text(
    fit,
    name,
    if (lags == 0L) {
      "No lagged effects"
    } else {
      paste0("Effects over ", counted(lags, "lag"), ", ", steady)
    }
  )
}

#' @export
model_text.longfactor_change_scores <- function(fit) {
  if (length(fit$design$times) == 2L) {
    lone <- any(fit$design$curves %in% fit$variables$outcomes)
    return(change_text(
      fit,
      "two-wave latent change model",
      if (lone) "A lone item's change includes its error"
    ))
  }
  change_text(
    fit,
    "latent change score model",
    paste("Slopes and effects are for a step of", format_times(fit$design$step))
  )
}

#' @param name A string.
#' @param details A character vector.
#' @noRd
change_text <- function(fit, name, details) {
  variant <- if (any(fit$table$role == "loadings")) paste(fit$arguments$invariance, "invariance")
  list(
    name = paste("a", name),
    title = paste(c(sentence_case(name), variant), collapse = ", "),
    details = c(
      describe_partial(fit),
      paste("Times", paste(format_times(fit$design$times), collapse = ", ")),
      details,
      describe_lag(fit)
    )
  )
}

#' The lagged effects' rows of `tidy()`, with the constructs that they lead `from` and `to`, and
#' `when`
#' @noRd
lagged_effects <- function(fit, terms) {
  states <- fit$design$states
  waves <- colnames(fit$data$columns)
  terms <- terms[terms$op == "~" & terms$rhs %in% states & terms$lhs %in% states, ]
  from <- match(terms$rhs, states)
  to <- match(terms$lhs, states)
  terms$from <- rownames(states)[row(states)[from]]
  terms$to <- rownames(states)[row(states)[to]]
  terms$when <- paste(waves[col(states)[from]], "to", waves[col(states)[to]], recycle0 = TRUE)
  terms
}

#' @export
estimate_sections.longfactor_cross_lagged <- function(fit, terms, defined) {
  totals <- node_covariances(fit)
  effects <- lagged_effects(fit, terms)
  among <- if (length(fit$design$traits) > 0L) " within persons"
  each <- sections_for(seq_len(count_stated(fit)), function(k) {
    own <- effects[effects$component == k, ]
    grid <- data.frame(left = own$from, right = own$to, order = own$when)
    new <- terms[terms$role == "innovations" & terms$lhs != terms$rhs & terms$component == k, ]
    c(
      if (nrow(own) > 0L) {
        title <- paste0("Standardised effects", among, " (SE)", in_component(fit, k))
        grid_section(title, grid, standardised_cells(own), c("From", "To"), unique(own$when))
      },
      between_section(fit, totals[[k]], k),
      wave_sections(
        new,
        paste0("Correlations", among, " of what is new at each wave (SE)"),
        fit,
        standardised_cells,
        TRUE
      )
    )
  })
  loadings <- terms[
    terms$role == "trait_loadings" & terms$rhs %in% fit$variables$outcomes & is.na(terms$wave),
  ]
  fixed <- terms$role %in% c("traits", "regressions") | rownames(terms) %in% rownames(loadings)
  c(
    each,
    component_grid("Traits and predictors (SE)", terms[fixed, ], fit),
    measurement_sections(terms[!fixed, ], fit)
  )
}

#' Each construct's share of variance between persons, or each item's if the traits have a model
#' @param total A numeric matrix: one component's covariances of all the nodes.
#' @param component Its number.
#' @noRd
between_section <- function(fit, total, component) {
  traits <- fit$design$traits
  if (length(traits) == 0L) {
    return(NULL)
  }
  nodes <- if (isTRUE(fit$arguments$traits)) fit$design$nodes else fit$data$columns
  stable <- if (!isTRUE(fit$arguments$traits)) unique(fit$table$lhs[fit$table$role == "stable"])
  shares <- explained_shares(total, c(nodes), c(traits, stable))
  columns <- split(
    format_fixed(shares),
    in_order(paste("Wave", colnames(fit$data$columns))[col(nodes)])
  )
  table_section(
    paste0("Shares of variance between persons", in_component(fit, component)),
    c(list(rownames(nodes)), columns)
  )
}

#' @export
estimate_sections.longfactor_change_scores <- function(fit, terms, defined) {
  effects <- terms[terms$role == "paths" & !duplicated(paste(terms$stem, terms$component)), ]
  constructs <- rownames(fit$design$curves)
  names <- outer(constructs, constructs, paste, sep = "_on_")
  at <- match(effects$stem, names)
  titles <- if (count_stated(fit) > 1L) component_titles(fit) else "Estimate"
  grid <- data.frame(
    left = constructs[col(names)[at]],
    right = constructs[row(names)[at]],
    order = titles[effects$component]
  )
  growth <- terms$role %in% c("means", "covariances", "regressions")
  c(
    if (nrow(effects) > 0L) {
      grid_section(
        "Effects of a true score on the next change (SE)",
        grid,
        estimate_cells(effects),
        c("From", "To"),
        titles
      )
    },
    component_grid("Intercepts and constant changes (SE)", terms[growth, ], fit),
    measurement_sections(terms[!growth, ], fit)
  )
}

#' @export
fit_plots.longfactor_cross_lagged <- function(fit) {
  c(effects = if (fit$arguments$lags > 0L) plot_effects, NextMethod())
}

#' @inheritParams plot_estimates
#' @noRd
plot_effects <- function(fit, level = 0.95) {
  check_level(level, "level")
  terms <- lagged_effects(fit, tidy(fit))
  terms <- with_margins(terms, terms$std.all, terms$std.all.error, level)
  terms[c("term", "series")] <- lapply(
    list(paste(terms$from, "to", terms$to), paste("Wave", terms$when)),
    in_order
  )
  estimates_plot(fit, terms, "Standardised effect", level)
}

#' @export
curve_values.longfactor_change_scores <- function(fit, grid, settings, items, reach) {
  design <- fit$design
  wave <- max.col(-abs(outer(grid$time, design$times, "-")), "first")
  # Each setting of each class or group is one component, with its predictors as constants.
  key <- paste(grid$setting, grid$component)
  first <- which(!duplicated(key))
  parts <- lapply(seq_along(first), function(k) {
    component <- grid$component[first[k]]
    at <- as.list(settings[grid$setting[first[k]], , drop = FALSE])
    own <- fit$table$group == component & !fit$table$role %in% c("membership", "auxiliary")
    rows <- with_constant_predictors(
      take_rows(fit$table, own & fit$table$curve != "linear"),
      predictor_means(fit, at, NULL)[[component]]
    )
    replace(rows, "group", list(rep(k, length(rows$op))))
  })
  one <- fit[c("variables", "options", "design", "results")]
  one$variables[c("outcomes", "covariates")] <- list(c(fit$data$columns), character())
  one[c("table", "groups")] <- list(do.call(bind_rows, parts), seq_along(first))
  loadings <- take_rows(fit$table, fit$table$role == "loadings")
  owners <- match(
    c(design$curves, loadings$lhs)[match(
      fit$data$columns[items, ],
      c(design$curves, loadings$rhs)
    )],
    design$curves
  )
  nodes <- if (length(items) > 0L) fit$data$columns[items, , drop = FALSE] else design$true
  found <- node_means(
    one,
    fit,
    c(nodes),
    if (length(items) > 0L) design$true[owners] else c(nodes),
    reach
  )
  place <- outer(
    match(key, key[first]) + length(first) * nrow(nodes) * (wave - 1L),
    length(first) * (seq_len(nrow(nodes)) - 1L),
    "+"
  )
  take_rows(found, c(place))
}

#' @export
model_graph.longfactor_cross_lagged <- function(fit, group) {
  graph <- NextMethod()
  if (fit$arguments$lags > 0L) {
    graph$paths <- graph$paths[
      graph$paths$to %in% fit$design$states & !graph$paths$from %in% fit$design$traits,
    ]
    graph$caption <- paste(graph$caption, "Only the effects between waves are drawn.")
  }
  graph
}
