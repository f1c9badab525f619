# What sets the results of fit_twin() apart. `fit` is one of its fits, and `terms` a data frame of
# tidy()'s rows.

#' @export
model_text.longfactor_fit_twin <- function(fit) {
  design <- fit$design
  pathway <- if (!is.null(design$stems)) {
    paste(fit$arguments$pathway, "pathway")
  } else if (length(design$items) == 1L) {
    "univariate"
  } else {
    "Cholesky"
  }
  variant <- paste0(pathway, " ", fit$arguments$components, "; N counts pairs")
  covariates <- setdiff(names(design$covariates$columns), fit$arguments[["moderator"]])
  list(
    name = "a twin model",
    title = paste("Twin model:", variant),
    details = c(
      describe_twin_sexes(design$sexes),
      describe_moderation(design),
      if (length(covariates) > 0L) paste("Covariates:", name_list(covariates))
    )
  )
}

# A twin model shows each parameter once, by its label.

#' @export
term_columns.longfactor_fit_twin <- function(fit, rows) {
  rows[c("lhs", "op", "rhs")]
}

#' @export
term_titles.longfactor_fit_twin <- function(fit, rows) {
  rows$label
}

#' @export
describe_boundary.longfactor_fit_twin <- function(fit, names, crossed, where) {
  variances <- take_rows(fit$table, fit$table$op == "~~" & fit$table$lhs == fit$table$rhs)
  titles <- ifelse(nzchar(variances$label), variances$label, variances$stem)
  sub(
    "variance of ([acde][(])",
    "path \\1",
    boundary_sentence(titles[match(names, variances$lhs)], crossed)
  )
}

#' @export
interval_defaults.longfactor_fit_twin <- function(fit) {
  list(method = "profile", parm = share_names(fit))
}

#' @export
fit_plots.longfactor_fit_twin <- function(fit) {
  residuals <- if (combines(fit, "residuals")) plot_residuals
  c(shares = plot_shares, diagram = plot_diagram, residuals = residuals)
}

# The items' and factors' total shares.
share_names <- function(fit) {
  grep("^[acde]2[(]", fit$proportions, value = TRUE)
}

#' @export
estimate_sections.longfactor_fit_twin <- function(fit, terms, defined) {
  terms <- rbind(terms[names(defined)], defined)
  sexes <- fit$design$pairs$labels
  effects <- terms[terms$op %in% c("~", "|", ":"), ]
  c(
    correlation_sections(fit),
    sections_for(sexes %||% "", function(sex) {
      c(
        if (nzchar(sex)) table_section(paste("Sex:", sex)),
        part_sections(of_sex(terms, sex), fit$design)
      )
    }),
    if (identical(fit$design$limitation, "qualitative")) {
      own <- terms[grepl("^r._sexes[(]", terms$label), ]
      columns <- list(sub("^[^(]*[(](.*)[)]$", "\\1", own$label), Correlation = estimate_cells(own))
      table_section(
        paste0("Correlation between the sexes' ", fit$design$parts[1L], " (SE)"),
        columns
      )
    },
    effect_section(effects[effects$rhs != "slope" | effects$op != ":", ])
  )
}

#' Effects and thresholds under their labels, which name no column of the engine's
#' @noRd
effect_section <- function(terms) {
  if (nrow(terms) > 0L) {
    columns <- list(
      terms$label,
      "Estimate (SE)" = estimate_cells(terms),
      p = format_p(terms$p.value)
    )
    table_section("Effects and thresholds", columns)
  }
}

#' @export
reported_standard.longfactor_fit_twin <- function(fit, terms) {
  share <- function(kind) {
    terms$estimate[match(
      sub("^([ACDE])[(]", paste0("\\L\\1", kind, "("), terms$label, perl = TRUE),
      terms$label
    )]
  }
  is_part <- grepl("^[ACDE][(]", terms$label) & (terms$op == ":=" | terms$lhs == terms$rhs)
  common <- share("2_common")
  ifelse(is_part, share("2") - replace(common, is.na(common), 0), terms$std.all)
}

#' The terms that hold for one sex, under labels that do not name it
#' @param sex A string, which is "" if the model has no sexes.
#' @noRd
of_sex <- function(terms, sex) {
  ending <- paste0(", ", sex, ")")
  own <- nzchar(sex) & endsWith(terms$label, ending)
  terms$label[own] <- paste0(
    substring(terms$label[own], 1L, nchar(terms$label[own]) - nchar(ending)),
    ")"
  )
  terms <- terms[order(!own), ]
  # A part with paths has its correlations as parameters, and its covariances as definitions.
  correlation <- match(paste0("r", terms$label), terms$label)
  standard <- c("std.all", "std.all.error")
  terms[!is.na(correlation), standard] <- terms[correlation[!is.na(correlation)], standard]
  terms
}

#' The parts, their paths and the means
#' @param twins A fit's `design`.
#' @noRd
part_sections <- function(terms, twins) {
  kinds <- tolower(twins$parts)
  section <- function(
    title,
    kinds,
    left,
    right = left,
    heads = twins$parts,
    cells = standardised_cells
  ) {
    rows <- lapply(kinds, function(kind) match(twin_label(kind, left, right), terms$label))
    kept <- !is.na(rows[[1L]])
    if (any(kept)) {
      columns <- lapply(rows, function(at) cells(terms[at[kept], ]))
      names <- ifelse(left == right, left, paste0(left, ", ", right))
      table_section(title, stats::setNames(c(list(names[kept]), columns), c("", heads)))
    }
  }
  all <- c(twins$stems, twins$items)
  factor <- rep(as.character(twins$stems), each = length(twins$items))
  item <- rep(twins$items, length(twins$stems))
  c(
    section("Shares of variance (SE); confint() gives their intervals", paste0(kinds, "2"), all),
    if (length(twins$moderated) > 0L) {
      levels <- paste0(rep(all, each = 2L), c(", low", ", high"))
      moderated <- tolower(twins$moderated)
      pairs <- list(c(factor, all), c(item, all))
      c(
        section("Shares at a low and a high moderator (SE)", paste0(kinds, "2"), levels),
        section(
          "Paths at the moderator's mean (SE)",
          moderated,
          pairs[[1L]],
          pairs[[2L]],
          twins$moderated,
          estimate_cells
        ),
        section(
          "Their slopes on the moderator (SE)",
          paste0(moderated, "_slope"),
          pairs[[1L]],
          pairs[[2L]],
          twins$moderated,
          estimate_cells
        )
      )
    },
    if (!is.null(twins$pairs$labels)) {
      section("Variances (SE)", twins$parts, all, cells = estimate_cells)
    },
    section("Of which through the factors (SE)", paste0(kinds, "2_common"), twins$items),
    section("Standardised loadings (SE)", "loading", factor, item, "Loading"),
    section("Standardised loadings (SE)", kinds, factor, item),
    section(
      "Correlations within parts (SE)",
      twins$parts,
      pair_members(all, 1L),
      pair_members(all, 2L)
    ),
    if (is.null(twins$stems) && length(twins$items) > 1L) cholesky_sections(terms, twins),
    section("Means (SE)", "mean", twins$items, heads = "Mean", cells = estimate_cells)
  )
}

#' Each part's triangle of standardised paths, as a named list
#' @inheritParams part_sections
#' @noRd
cholesky_paths <- function(terms, twins) {
  items <- twins$items
  at <- diag(length(items))
  parts <- lapply(stats::setNames(nm = twins$parts), function(part) {
    labels <- twin_label(part, items[pmin(row(at), col(at))], items[pmax(row(at), col(at))])
    matrix(terms$estimate[match(labels, terms$label)], length(items))
  })
  scale <- sqrt(tcrossprod(diag(Reduce(`+`, parts))))
  lapply(parts, function(part) {
    # An improper part has no paths.
    paths <- tryCatch(t(chol(part / scale + 1e-12 * at)), error = function(error) NA * at)
    replace(paths, upper.tri(paths), NA)
  })
}

#' @inheritParams cholesky_paths
#' @noRd
cholesky_sections <- function(terms, twins) {
  paths <- Filter(function(part) !is.na(part[1L]), cholesky_paths(terms, twins))
  sections_for(names(paths), function(part) {
    columns <- split(format_fixed(paths[[part]]), col(paths[[part]]))
    table_section(
      paste("Standardised Cholesky paths of", part),
      stats::setNames(c(list(twins$items), columns), c("", paste0(part, seq_along(columns))))
    )
  })
}

#' @export
model_source.longfactor_fit_twin <- function(fit, data) {
  source <- data_source(data)
  if (is_scores(source)) with_twin_columns(source, fit, .subset2(data, "columns")) else source
}
