#' Remove scores from simulated data
#' @param data A data frame.
#' @param fit A fit or a population.
#' @inheritParams simulate.longfactor_fit
#' @noRd
lose_scores <- function(data, fit, missing, dropout, selection) {
  outcomes <- fit$variables$outcomes
  if (any(dropout > 0)) {
    layout <- if (inherits(fit$data, "longfactor_panel")) fit$data else panel(data[outcomes])
    data <- drop_out(data, layout$columns, outcomes, dropout, selection)
  }
  if (missing > 0) {
    data[outcomes] <- lapply(data[outcomes], function(scores) {
      replace(scores, stats::runif(length(scores)) < missing, NA)
    })
  }
  data
}

#' @param columns A character matrix of items by waves.
#' @param outcomes A character vector: the columns that were drawn.
#' @inheritParams lose_scores
#' @noRd
drop_out <- function(data, columns, outcomes, dropout, selection) {
  later <- seq_len(ncol(columns))[-1L]
  if (!length(dropout) %in% c(1L, length(later))) {
    refuse(
      "bad_argument",
      "{.arg dropout} needs one share, or {length(later)}: one for each later wave."
    )
  }
  dropout <- rep_len(dropout, length(later))
  drawn <- function(wave) intersect(columns[, wave], outcomes)
  # Every wave is standardised before anyone leaves.
  levels <- lapply(later - 1L, function(wave) {
    level <- c(scale(rowSums(scale(data.matrix(data[drawn(wave)])), na.rm = TRUE)))
    replace(level, is.na(level), 0)
  })
  gone <- FALSE
  for (wave in later) {
    chance <- stats::plogis(stats::qlogis(dropout[wave - 1L]) + selection * levels[[wave - 1L]])
    gone <- gone | stats::runif(nrow(data)) < chance
    data[drawn(wave)] <- lapply(data[drawn(wave)], replace, gone, NA)
  }
  data
}
