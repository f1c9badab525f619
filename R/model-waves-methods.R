# What sets the results of longitudinal_cfa() and sogmm() apart. `fit` is one of their fits, and
# `terms` a data frame, as `estimate_sections()` takes it.

role_titles <- c(
  means = "growth means",
  covariances = "growth variances and covariances",
  regressions = "effects on growth",
  effects = "effects at each wave",
  paths = "effects between waves",
  innovations = "variances and covariances within a wave",
  traits = "trait variances and covariances",
  trait_loadings = "trait loadings",
  shape = "shape loadings",
  disturbances = "disturbances",
  occasions = "covariances within a wave",
  loadings = "loadings",
  thresholds = "thresholds",
  intercepts = "item intercepts",
  residuals = "residual variances",
  spreads = "residual standard deviations, against the first wave's",
  inflations = "shares of extra zeros",
  lagged = "residual covariances over waves",
  factor_means = "factor means",
  factor_covariances = "factor variances"
)

#' @export
model_text.longfactor_longitudinal_cfa <- function(fit) {
  over <- if ("groups" %in% fit$arguments[["over"]]) {
    paste(" over", paste(fit$arguments$over, collapse = " and "))
  }
  variant <- paste0(fit$arguments$invariance, " invariance", over)
  waves <- paste(colnames(fit$data$columns), collapse = ", ")
  list(
    name = "a longitudinal factor model",
    title = paste0("Longitudinal factor model, ", variant),
    details = c(
      describe_partial(fit),
      paste(
        nrow(fit$data$columns),
        if (is_by_visit(fit$data)) "items at visits" else "items at waves",
        waves
      ),
      describe_lag(fit)
    )
  )
}

describe_partial <- function(fit) {
  partial <- fit$arguments$partial
  if (!is.null(partial)) {
    freed <- if (is.list(partial)) {
      paste(names(partial), "of", vapply(partial, name_list, ""))
    } else {
      partial
    }
    paste("Exempt from invariance:", paste(freed, collapse = "; "))
  }
}

#' @export
model_text.longfactor_sogmm <- function(fit) {
  design <- fit$design
  arguments <- fit$arguments
  second <- any(fit$table$role == "loadings")
  shapes <- vapply(
    rownames(design$curves),
    function(construct) {
      names <- vapply(
        design$shapes,
        function(own) if (is.numeric(own[[construct]])) "own loadings" else own[[construct]],
        ""
      )
      if (all(names == names[1L])) {
        names[1L]
      } else {
        paste(names, "in", tolower(component_titles(fit)), collapse = ", ")
      }
    },
    ""
  )
  name <- paste0(if (second) "second-order ", "growth ", if (is_mixture(fit)) "mixture ", "model")
  variant <- if (second) paste(arguments$invariance, "invariance")
  list(
    name = if (second) paste("the", name, "of Grimm and Ram (2009)") else paste("a", name),
    title = paste(c(sentence_case(name), variant), collapse = ", "),
    details = c(
      describe_partial(fit),
      paste("Shape:", paste(names(shapes), shapes, collapse = "; ")),
      describe_times(fit),
      describe_lag(fit)
    )
  )
}

describe_times <- function(fit) {
  design <- fit$design
  written <- function(times) {
    if (has_dates(fit$data)) format_own_times(times, fit$data) else format_times(times, 5L)
  }
  times <- if (is_by_visit(fit$data)) {
    paste("Each person has", describe_visits(fit$data))
  } else {
    paste(
      if (is.null(fit$data$own_times)) "Times" else "Each person's own times, with means",
      paste(written(design$times), collapse = ", ")
    )
  }
  paste0(
    times,
    "; intercept at ",
    written(design$origin),
    if (anyNA(design$knots)) {
      days <- unique(row_values(fit)[fit$table$op == ":" & fit$table$rhs == "knot"])
      paste0("; an estimated knot", if (has_dates(fit$data)) paste(" on", name_list(written(days))))
    } else if (length(design$knots) > 0L) {
      paste("; knots at", name_list(written(design$knots)))
    }
  )
}

describe_lag <- function(fit) {
  if (!is.null(fit$design[["lag"]])) {
    paste(
      "Autoregressive residuals, with the correlation for a gap of",
      format_times(fit$design[["lag"]])
    )
  }
}

#' @export
estimate_sections.longfactor_sogmm <- function(fit, terms, defined) {
  is_growth <- terms$role %in%
    c("means", "covariances", "regressions") |
    terms$role == "shape" & terms$op == ":"
  c(
    component_grid("Growth factors (SE)", terms[is_growth, ], fit),
    measurement_sections(terms[!is_growth, ], fit)
  )
}

#' @export
estimate_sections.longfactor_longitudinal_cfa <- function(fit, terms, defined) {
  loadings <- terms[terms$role == "loadings", ]
  c(
    wave_sections(loadings, "Standardised loadings (SE)", fit, standardised_cells, apart = TRUE),
    measurement_sections(terms, fit)
  )
}

measurement_sections <- function(terms, fit) {
  own <- terms[terms$op == ":" | terms$role == "lagged" & terms$lhs == terms$rhs, ]
  terms <- terms[!rownames(terms) %in% rownames(own), ]
  by_wave <- !is.na(terms$wave)
  across <- terms[terms$role == "factor_covariances" & terms$lhs != terms$rhs, ]
  lagged <- terms$std.all[terms$role == "lagged" & !is.na(terms$std.all)]
  c(
    sections_for(
      intersect(names(role_titles), terms$role[terms$parameter > 0L & by_wave]),
      function(role) {
        wave_sections(
          terms[terms$role == role & by_wave, ],
          paste(sentence_case(role_titles[[role]]), "(SE)"),
          fit
        )
      }
    ),
    sections_for(split(own, own$op == ":" & own$role == "residuals"), function(own) {
      if (anyNA(own$wave)) {
        constant_sections(own, fit)
      } else {
        wave_sections(own, "Dispersions (SE)", fit)
      }
    }),
    sections_for(split(across, across$component), function(own) {
      title <- paste0("Factor correlations", in_component(fit, own$component[1L]))
      triangle_section(title, own$lhs, own$rhs, own$std.all, fit$design$factors)
    }),
    if (length(lagged) > 0L) {
      span <- paste(format_fixed(range(lagged)), collapse = " to ")
      remark_section(paste0("Each item's residuals correlate over waves from ", span, "."))
    }
  )
}

#' Inflations, autocorrelations and the variances of stable and serial parts, with a column for each
#' class or group
#' @noRd
constant_sections <- function(terms, fit) {
  titles <- if (count_stated(fit) > 1L) component_titles(fit) else "Estimate"
  left <- ifelse(terms$op == ":", sub("inflation", "share of extra zeros", terms$rhs), "variance")
  grid <- data.frame(left, right = terms$stem, order = titles[terms$component])
  shown <- !duplicated(grid)
  grid_section(
    "Items' own terms (SE)",
    grid[shown, ],
    estimate_cells(terms)[shown],
    c("", "Item"),
    titles
  )
}

#' Terms with a column for each wave, once for all components or waves that share them
#' @param title A string.
#' @param cells A function from terms to their text.
#' @param apart A flag: whether shared terms are printed apart all the same.
#' @noRd
wave_sections <- function(terms, title, fit, cells = estimate_cells, apart = FALSE) {
  if (nrow(terms) == 0L) {
    return(NULL)
  }
  alike <- function(by) {
    !apart && length(unique(split(paste(terms$parameter, terms$estimate), by))) == 1L
  }
  occasion <- if (is_by_visit(fit$data)) "Visit" else "Wave"
  waves <- paste(occasion, colnames(fit$data$columns))
  constant <- alike(terms$wave)
  shared <- alike(terms$component)
  shown <- terms[(!constant | terms$wave == min(terms$wave)) & (!shared | terms$component == 1L), ]
  sections_for(split(shown, shown$component), function(own) {
    columns <- if (constant) paste0("All ", tolower(occasion), "s") else waves
    grid_section(
      paste0(title, if (!shared) in_component(fit, own$component[1L])),
      data.frame(left = own$stem, right = "", order = if (constant) columns else columns[own$wave]),
      cells(own),
      "",
      columns
    )
  })
}

#' Terms that have no wave, with a column for each class or group
#' @param title A string.
#' @noRd
component_grid <- function(title, terms, fit) {
  if (nrow(terms) == 0L) {
    return(NULL)
  }
  titles <- if (count_stated(fit) > 1L) component_titles(fit) else "Estimate"
  what <- c("~~" = "covariance", "~1" = "mean", "~" = "effect", ":" = "shape", "=~" = "loading")[
    terms$op
  ]
  what[terms$op == "~~" & terms$lhs == terms$rhs] <- "variance"
  what[terms$op == "~1" & terms$lhs %in% terms$lhs[terms$op == "~"]] <- "constant"
  grid <- data.frame(left = unname(what), right = terms$stem, order = titles[terms$component])
  grid_section(title, grid, estimate_cells(terms), c("", "Factor"), titles)
}
