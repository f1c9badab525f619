# What sets the results of mmod() apart.

#' @export
model_text.longfactor_mmod <- function(fit) {
  design <- fit$design
  arguments <- fit$arguments
  equal <- design$orders[sort(unique(arguments$equal_loadings)) + 1L]
  details <- c(
    paste(
      nrow(fit$data$columns),
      "items at times",
      paste(format_times(design$times), collapse = ", ")
    ),
    if (!is.null(fit$series)) {
      paste("Embedded: N counts windows of", arguments$embed, "occasions, not persons")
    },
    paste0(
      "Orders: ",
      paste(design$orders, collapse = ", "),
      if ("higher_orders" %in% fit$table$role) {
        "; higher orders unrestricted"
      } else if (length(design$orders) < length(design$times)) {
        ", and a residual for each item"
      },
      if (length(equal) > 0L) paste("; loadings equal for", paste(equal, collapse = ", ")),
      if (arguments$orthogonal) "; orthogonal factors"
    ),
    describe_partial(fit)
  )
  list(
    name = "the measurement model of derivatives of Estabrook (2015)",
    title = paste0("Measurement model of derivatives (", toupper(arguments$method), ")"),
    details = details,
    conventions = if (!is.null(fit$results$indices)) describe_mmod_conventions(fit)
  )
}

#' @export
term_columns.longfactor_mmod <- function(fit, rows) {
  columns <- NextMethod()
  order_of <- function(names) fit$design$order[match(names, fit$variables$latents)]
  columns$order <- order_of(rows$lhs)
  columns$order[which(columns$order != order_of(rows$rhs))] <- NA
  columns
}

#' @export
candidate_rows.longfactor_mmod <- function(fit) {
  rows <- unstated_rows(fit, character(), means = FALSE)
  higher <- fit$table$lhs[fit$table$role == "higher_orders"]
  is_modelled <- !rows$lhs %in% higher & !rows$rhs %in% higher
  take_rows(rows, is_modelled & (rows$op != "=~" | !is.na(term_columns(fit, rows)$order)))
}

#' @export
indicator_weights.longfactor_mmod <- function(fit, names) {
  design <- fit$design
  weights <- contrast_matrix(design$times, length(design$orders) - 1L, fit$arguments$method, TRUE)
  items <- rownames(fit$data$columns)
  kronecker(weights, diag(length(items)))[,
    match(names, at_orders(items, design$orders)),
    drop = FALSE
  ]
}

#' @export
scoring_model.longfactor_mmod <- function(fit) {
  design <- fit$design
  totals <- node_covariances(fit)
  implied <- pooled_implied(fit)
  fit <- as_fixed(fit)
  table <- fit$table
  # The items' mean changes hold the factors' own. Their share is found by generalised least
  # squares.
  for (component in seq_len(count_stated(fit))) {
    for (order in design$orders[-1L]) {
      rows <- which(
        table$op == "=~" &
          table$shown &
          table$group == component &
          table$rhs %in% at_orders(rownames(fit$data$columns), order)
      )
      items <- unique(table$rhs[rows])
      factors <- unique(table$lhs[rows])
      loadings <- matrix(0, length(items), length(factors))
      loadings[cbind(
        match(table$rhs[rows], items),
        match(table$lhs[rows], factors)
      )] <- table$value[rows]
      means <- implied[[component]]$means[fit$variables$outcomes]
      means <- crossprod(indicator_weights(fit, items), replace(means, is.na(means), 0))
      whiten <- inverse_root(totals[[component]][items, items, drop = FALSE])
      shift <- qr.coef(qr(whiten %*% loadings), whiten %*% means)
      shift[is.na(shift)] <- 0
      fit <- with_shifts(fit, c(factors, items), c(shift, -loadings %*% shift), component)
    }
  }
  fit
}

#' @export
diagram_layout.longfactor_mmod <- function(fit) {
  list(
    panel = term_columns(fit, fit$table)$order,
    boxes = setdiff(fit$variables$latents, fit$design$factors),
    titles = function(names) stem_of(names, fit)
  )
}

#' @export
arrange_terms.longfactor_mmod <- function(fit, terms) {
  places <- list(stem_of(terms$lhs, fit), stem_of(terms$rhs, fit), terms$order)
  replace(terms, c("panel", "term", "series"), places)
}

#' @export
estimate_sections.longfactor_mmod <- function(fit, terms, defined) {
  c(
    common_metric_sections(fit),
    component_sections(fit, terms, function(own) order_sections(own, fit))
  )
}

#' @export
fit_plots.longfactor_mmod <- function(fit) {
  c(orders = plot_common_metric, NextMethod())
}

#' @param fit A fit from `mmod()`.
#' @noRd
describe_mmod_conventions <- function(fit) {
  if (is_normal(fit)) {
    return(paste(
      "CFI, TLI and SRMR are taken among the GOLD derivatives; the log-likelihood, AIC and BIC",
      "are those of the observed scores."
    ))
  }
  units <- take_rows(fit$table, fit$table$op == "~*~")
  c(
    if (is_ordinal(fit)) {
      paste0(
        "The derivatives are those of the latent responses, with thresholds equal over waves, ",
        "level means of 0, and variance 1 at the first wave",
        if (any(duplicated(paste(item_of(units$lhs, fit$data$columns), units$group)))) {
          " (for a binary item, at every wave)"
        },
        "."
      )
    },
    "SRMR is taken among the GOLD derivatives, and CFI and TLI among the items."
  )
}

#' The item or factor that each of a fit's latent variables is a derivative of
#' @param names A character vector.
#' @inheritParams describe_mmod_conventions
#' @noRd
stem_of <- function(names, fit) {
  fit$design$stem[match(names, fit$variables$latents)]
}

#' One group's estimates with a column for each order
#' @param terms A data frame: rows of `tidy()`.
#' @inheritParams describe_mmod_conventions
#' @noRd
order_sections <- function(terms, fit) {
  terms$left <- stem_of(terms$lhs, fit)
  terms$right <- stem_of(terms$rhs, fit)
  standardised <- standardised_cells(terms)
  raw <- estimate_cells(terms)
  section <- function(title, keep, cells, headers) {
    own <- terms[keep & !is.na(terms$order), ]
    if (nrow(own) > 0L) {
      grid_section(title, own, cells[keep & !is.na(terms$order)], headers, fit$design$orders)
    }
  }
  factor <- terms$lhs %in% fit$design$factors
  variance <- terms$op == "~~" & terms$lhs == terms$rhs
  covariance <- terms$op == "~~" & !variance
  across <- covariance & is.na(terms$order)
  spoken <- function(names) {
    paste(stem_of(names, fit), fit$design$order[match(names, fit$variables$latents)])
  }
  cuts <- which(terms$op == "|" & !duplicated(terms$label))
  first_wave <- which(variance & terms$lhs %in% fit$data$columns[, 1L])
  c(
    section("Standardised loadings (SE)", terms$op == "=~", standardised, c("Factor", "Item")),
    section("Factor correlations", covariance & factor, standardised, c("Factor", "With")),
    section("Residual correlations", covariance & !factor, standardised, c("Item", "With")),
    if (any(variance & factor & (terms$estimate != 1))) {
      section("Factor variances", variance & factor, raw, "Factor")
    },
    section("Residual variances, as shares of the total", variance & !factor, standardised, "Item"),
    section("Means", terms$op == "~1", raw, "Item"),
    if (any(across)) {
      triangle_section(
        "Factor correlations across orders",
        spoken(terms$lhs[across]),
        spoken(terms$rhs[across]),
        terms$std.all[across],
        spoken(fit$design$factors)
      )
    },
    if (length(cuts) > 0L) {
      items <- item_of(terms$lhs[cuts], fit$data$columns)
      grid <- data.frame(left = items, right = "", order = terms$rhs[cuts])
      grid_section("Thresholds", grid, raw[cuts], "Item", unique(grid$order))
    },
    term_sections(replace(terms, "label", "")[terms$op == ":" & !duplicated(terms$label), ]),
    if (length(first_wave) > 0L) {
      columns <- list(Item = rownames(fit$data$columns), Variance = raw[first_wave])
      table_section("Residual variances at each wave", columns)
    }
  )
}
