# How each item's residuals are related over the waves. `plan` is a list as wave_plan() returns it.

#' The user's `residual_covariances` as a string
#' @param choice That argument.
#' @noRd
residual_structure <- function(choice, plan) {
  if (is.character(choice)) {
    check_choice(choice, "residual_covariances", c("exchangeable", "autoregressive"))
    return(choice)
  }
  check_flag(choice, "residual_covariances")
  if (!choice) {
    "none"
  } else if (is_by_visit(plan$data)) {
    "exchangeable"
  } else {
    "free"
  }
}

#' The rows that relate each of some items over waves
#' @param items A character vector.
#' @param structure A string, as `residual_structure()` returns it.
#' @param design A list, as `with_lags()` returns it.
#' @noRd
over_wave_rows <- function(plan, items, structure, design) {
  # Only a normal residual can covary.
  shaped <- intersect(items, item_of(shaped_columns(plan$options), plan$data$columns))
  rows <- switch(
    structure,
    none = lagged_rows(plan, NULL),
    free = bind_rows(lagged_rows(plan, setdiff(items, shaped)), stable_rows(plan, shaped)),
    exchangeable = stable_rows(plan, items),
    autoregressive = do.call(
      bind_rows,
      c(list(lagged_rows(plan, NULL)), lapply(items, serial_rows, plan, design))
    )
  )
  in_groups(rows, plan$components)
}

#' A covariance for each pair of waves
#' @inheritParams over_wave_rows
#' @noRd
lagged_rows <- function(plan, items) {
  waves <- seq_len(plan$waves * (length(items) > 0L))
  left <- c(t(plan$names[items, pair_members(waves, 1L), drop = FALSE]))
  right <- c(t(plan$names[items, pair_members(waves, 2L), drop = FALSE]))
  wave_rows(left, "~~", right, "lagged", paste(left, "~~", right))
}

#' A stable part for each item, which is a factor with loadings of 1
#' @inheritParams over_wave_rows
#' @noRd
stable_rows <- function(plan, items) {
  names <- paste0(items, "_stable", recycle0 = TRUE)
  bind_rows(
    wave_rows(rep(names, plan$waves), "=~", c(plan$names[items, ]), "stable", names, value = 1),
    wave_rows(names, "~~", names, "lagged", names)
  )
}

#' An autoregressive part, `r[t] = a r[t - 1] + sqrt(1 - a^2) z[t]`, with `a` the correlation to the
#' power of the lag. It is a normal item's whole residual, and adds to any other item's own noise.
#' @param item A string.
#' @inheritParams over_wave_rows
#' @noRd
serial_rows <- function(item, plan, design) {
  columns <- plan$names[item, ]
  stem <- paste0(item, "_serial")
  serial <- paste(stem, names(columns), sep = "_")
  fresh <- paste(item, "innovation", names(columns)[-1L], sep = "_")
  later <- seq_len(plan$waves)[-1L]
  is_normal <- !columns[1L] %in% c(names(plan$options$categories), names(plan$options$family))
  is_whole <- is_normal &&
    !item %in% unlist(take_rows(plan$rows, plan$rows$op == "~~")[c("lhs", "rhs")])
  is_scaled <- is_whole & !item %in% plan$equal$residuals & seq_len(plan$waves) > 1L
  lags <- match("lag", design$own_terms, nomatch = 0L)
  formula <- function(curve, origins) {
    wave_rows(
      serial[-1L],
      "~",
      origins,
      "serial",
      stem,
      later,
      value = design$lags[-1L],
      shown = FALSE,
      own = ((lags - 1L) * plan$waves + later) * (lags > 0L),
      curve = curve,
      follows = paste0(item, ":autocorrelation")
    )
  }
  spread <- if (is_normal) stats::var(c(rough_scores(plan, item)$scores), na.rm = TRUE) else 1
  if (!is_scores(plan$data$source)) {
    spread <- plan$data$source[[1L]]$cov[columns[1L], columns[1L]]
  }
  sources <- c(serial[1L], fresh)
  rows <- bind_rows(
    wave_rows(item, ":", "autocorrelation", "lagged", item, start = 0.3, curve = "setting"),
    wave_rows(
      sources,
      "~~",
      sources,
      "lagged",
      stem,
      start = 0.3 * spread,
      shown = sources == serial[1L]
    ),
    formula("decay", serial[-plan$waves]),
    formula("renewal", fresh),
    wave_rows(
      columns[!is_scaled],
      "~",
      serial[!is_scaled],
      "serial",
      stem,
      which(!is_scaled),
      value = 1,
      shown = FALSE
    ),
    wave_rows(
      serial[is_scaled],
      "=~",
      columns[is_scaled],
      "spreads",
      item,
      which(is_scaled),
      start = 1
    ),
    wave_rows(
      columns[is_whole],
      "~~",
      columns[is_whole],
      "residuals",
      item,
      seq_len(plan$waves),
      value = 0,
      shown = FALSE
    )
  )
  lapply(rows, unname)
}

#' A design with what autoregression needs: its unit `lag`, and the typical `lags` before each wave
#' @param design A list with the waves' `times`.
#' @inheritParams over_wave_rows
#' @noRd
with_lags <- function(design, plan, structure) {
  if (structure != "autoregressive") {
    return(design)
  }
  if (plan$waves < 3L) {
    refuse("bad_data", "Autoregressive residuals need at least 3 waves, and these data have 2.")
  }
  design$clock <- design$clock %||% list(origin = 0, span = 1)
  if (is.null(plan$data$own_times)) {
    design$lag <- min(diff(design$times))
    design$lags <- round(c(1, diff(design$times) / design$lag), 10L)
    return(design)
  }
  times <- own_time_matrix(plan$data)
  gaps <- time_lags(times, 1)
  if (any(gaps <= 0)) {
    refuse(
      "own_times",
      "Autoregressive residuals need times that rise from each visit to the next.",
      x = "Those of {sum(rowSums(gaps <= 0) > 0)} person{?s} do not.",
      i = "Give more exact times, or average the visits that share one."
    )
  }
  design$lag <- signif(stats::median(c(diff(t(times))), na.rm = TRUE), 1L)
  if (is.na(design$lag)) {
    refuse("own_times", "Autoregressive residuals need persons with two visits in a row.")
  }
  design$lags <- colMeans(time_lags(times, design$lag))
  design$own_terms <- c(design$own_terms, "lag")
  design
}

#' The latent variables that those rows add
#' @param table A parameter table.
#' @noRd
residual_parts <- function(table) {
  paths <- table$role == "serial"
  unique(c(
    table$lhs[table$role == "stable"],
    table$lhs[paths & nzchar(table$curve)],
    table$rhs[paths]
  ))
}
