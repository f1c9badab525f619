#' Describe a panel
#'
#' What to look at before fitting, and to report with the results: who was seen when, who left, and
#' how each item is distributed, as in Grimm and Ram's Table 1. `plot()` draws the means over time.
#'
#' A panel without waves is described in bands of its own times, such as ages, and has the numbers
#' of visits in place of the patterns, the coverage and the moments.
#'
#' Dropouts are those who could have been seen again. With waves, somebody who began at the same
#' wave was seen later. Without them, another visit at the usual gap would have fallen within the
#' oldest age, and within the length of follow-up that the longest twentieth reached.
#'
#' @param data A [panel()] of raw scores, or wide data that `panel()` can read.
#' @param items A character vector. By default, all of the panel's items.
#' @param predictors A one-sided formula, such as `~ sex`: other variables on which to compare
#'   completers with dropouts, besides their first scores.
#' @param ... Not used.
#' @return A data frame with each `item` at each `wave`: `n`, `mean`, `sd`, `skew`, excess
#'   `kurtosis`, and the shares at the item's lowest and highest value (`floor`, `ceiling`). Ordered
#'   factors count as in [sum_scores()]. Its attributes hold the rest:
#' * `waves`: the persons with any item and with all, and the spread of their own times.
#' * `patterns`: the persons with each pattern of waves, with `x` for seen and `.` for not.
#' * `coverage`: the share of persons who have each pair of scores.
#' * `attrition`: completers against dropouts, with the
#'   standardised `difference` and Welch's `p.value`.
#' * `moments`: the FIML means and covariances, if they can be estimated.
#' @examples
#' children <- panel(simulated_externalizing, id = "id", times = c(0, 2, 3, 4))
#' describe_panel(children, predictors = ~sex)
#' @export
describe_panel <- function(data, ..., items = NULL, predictors = NULL) {
  check_given(c(data = !missing(data)))
  check_no_more(...)
  data <- panel_of(with_kept_scores(data), check_items(items))
  if (!is_scores(data$source)) {
    refuse("bad_data", "{.fn describe_panel} needs raw data, and these are moments.")
  }
  columns <- data$columns
  check_limit(length(columns), "variables")
  scores <- item_scores(data$source, columns)
  screen_scores(scores)
  present <- !is.na(do.call(cbind, scores))
  counts <- present %*% outer(c(col(columns)), seq_len(ncol(columns)), "==")
  anyone <- rowSums(counts) > 0L
  if (!any(anyone)) {
    refuse("bad_data", "Nobody has a value for any of the items.")
  }
  seen <- counts > 0L
  stays <- could_not_return(seen, data)
  entry <- cbind(seq_along(anyone), if (attr(stays, "staggered")) max.col(seen, "first") else 1L)
  by_item <- lapply(stats::setNames(nm = rownames(columns)), function(item) {
    do.call(cbind, scores[columns[item, ]])
  })
  compared <- lapply(by_item, `[`, entry)
  if (is_by_visit(data)) {
    compared[[data$time_name]] <- own_time_matrix(data)[entry]
  }
  if (!is.null(predictors)) {
    predictors <- describe_predictors(predictors, data$source, "predictors")
    compared <- c(compared, predictor_columns(predictors, data$source))
  }
  parts <- if (is_by_visit(data)) {
    describe_by_time(by_item, counts, data)
  } else {
    list(
      items = describe_items(lapply(by_item, asplit, 2L), colnames(columns), data$times),
      title = paste("at", ncol(columns), "waves"),
      waves = describe_occasions(counts, data),
      patterns = wave_patterns(seen[anyone, , drop = FALSE]),
      coverage = crossprod(present) / sum(anyone),
      moments = tryCatch(
        suppressMessages(suppressWarnings(sample_moments(new_scores(scores, length(anyone))))),
        longfactor_error = function(error) NULL
      )
    )
  }
  structure(
    new_report(
      parts$items,
      paste(format_count(sum(anyone)), "persons", parts$title),
      describe_dropped(list(empty = sum(!anyone))),
      kind = "description"
    ),
    waves = parts$waves,
    patterns = parts$patterns,
    coverage = parts$coverage,
    attrition = compare_dropouts(take_rows(compared, anyone), stays[anyone]),
    moments = parts$moments,
    time_title = if (is_by_visit(data) || is.null(data$own_times)) time_title(data)
  )
}

#' Whether each person was seen for as long as they could have been, and whether entry is
#' `staggered`
#' @param seen A logical matrix of persons by waves.
#' @param data A panel.
#' @noRd
could_not_return <- function(seen, data) {
  anyone <- rowSums(seen) > 0L
  first <- max.col(seen, "first")
  last <- max.col(seen, "last") * anyone
  if (!is_by_visit(data)) {
    horizon <- stats::ave(last, first, FUN = max)
    # Among a few who missed the first waves, it may be chance that nobody stayed.
    horizon[stats::ave(first, first, FUN = length) < 10L] <- max(last)
    return(structure(last >= horizon, staggered = any(horizon[anyone] < max(last))))
  }
  times <- own_time_matrix(data)
  began <- times[cbind(seq_along(first), first)]
  ended <- times[cbind(seq_along(last), pmax(last, 1L))]
  longest <- function(values) stats::quantile(values[anyone], 0.95, names = FALSE, type = 1L)
  again <- ended + stats::median(c(diff(t(times)), if (ncol(times) == 1L) 0), na.rm = TRUE)
  beyond <- again > pmin(began + longest(ended - began), max(ended[anyone]))
  structure(beyond | rowSums(seen) >= longest(rowSums(seen)), staggered = TRUE)
}

#' The tables of a panel without waves, in bands of its times
#' @param by_item A list of numeric matrices of persons by visits.
#' @inheritParams describe_occasions
#' @noRd
describe_by_time <- function(by_item, counts, data) {
  times <- replace(own_time_matrix(data), counts == 0L, NA)
  breaks <- pretty(range(times, na.rm = TRUE), 7L)
  labels <- format_own_times(breaks, data)
  bands <- findInterval(times, breaks, rightmost.closed = TRUE)
  bands <- droplevels(factor(bands, seq_along(breaks), paste(labels, "to", c(labels[-1L], ""))))
  by_band <- function(values, summary) unname(vapply(split(c(values), bands), summary, 0))
  middles <- by_band(times, mean)
  visits <- sort(c(table(rowSums(counts > 0L), exclude = 0)), decreasing = TRUE)
  items <- describe_items(
    lapply(by_item, function(own) split(c(own), bands)),
    levels(bands),
    middles
  )
  waves <- data.frame(
    wave = levels(bands),
    persons = by_band(row(times), function(own) length(unique(own))),
    visits = by_band(times, length),
    complete = by_band(counts == nrow(data$columns), sum)
  )
  names(items)[2L] <- names(waves)[1L] <- make.unique(c(
    names(items)[-2L],
    names(waves)[-1L],
    data$time_name
  ))[ncol(items) + 3L]
  list(
    items = items,
    title = paste("with", describe_visits(data)),
    waves = waves,
    patterns = data.frame(
      visits = as.integer(names(visits)),
      persons = c(visits),
      share = c(visits) / sum(visits),
      row.names = NULL
    )
  )
}

#' @param scores A list, named by item, of lists with a numeric vector for each wave or band.
#' @param labels,times Vectors that name and place those.
#' @noRd
describe_items <- function(scores, labels, times) {
  by_item <- lapply(unname(scores), function(waves) {
    waves <- lapply(waves, function(x) x[!is.na(x)])
    ends <- c(do.call(min, c(unname(waves), Inf)), do.call(max, c(unname(waves), -Inf)))
    vapply(
      waves,
      function(x) {
        z <- x - mean(x)
        z <- z / sqrt(mean(z * z))
        c(
          n = length(x),
          mean = mean(x),
          sd = stats::sd(x),
          skew = mean(z * z * z),
          kurtosis = mean((z * z)^2) - 3,
          floor = mean(x == ends[1L]),
          ceiling = mean(x == ends[2L])
        )
      },
      numeric(7L)
    )
  })
  data.frame(
    item = rep(names(scores), each = length(labels)),
    wave = labels,
    time = times,
    t(do.call(cbind, by_item)),
    row.names = NULL
  )
}

#' @param counts A numeric matrix of persons by waves: the items answered.
#' @param data A panel.
#' @noRd
describe_occasions <- function(counts, data) {
  table <- data.frame(
    wave = colnames(data$columns),
    time = data$times,
    persons = colSums(counts > 0L),
    complete = colSums(counts == nrow(data$columns))
  )
  if (!is.null(data$own_times)) {
    spread <- apply(replace(own_time_matrix(data), counts == 0L, NA), 2L, function(times) {
      c(
        mean(times, na.rm = TRUE),
        stats::sd(times, na.rm = TRUE),
        stats::quantile(times, 0:1, TRUE)
      )
    })
    table[c("own.mean", "own.sd", "own.min", "own.max")] <- t(spread)
  }
  table
}

#' @param seen A logical matrix of persons by waves.
#' @noRd
wave_patterns <- function(seen) {
  marks <- do.call(
    paste0,
    lapply(seq_len(ncol(seen)), function(wave) c(".", "x")[seen[, wave] + 1L])
  )
  counts <- sort(table(marks), decreasing = TRUE)
  data.frame(
    pattern = names(counts),
    persons = c(counts),
    share = c(counts) / nrow(seen),
    row.names = NULL
  )
}

#' @param variables A named list of numeric vectors.
#' @param stayed A logical vector.
#' @noRd
compare_dropouts <- function(variables, stayed) {
  by_side <- function(summary) {
    vapply(
      variables,
      function(x) c(summary(x[stayed & !is.na(x)]), summary(x[!stayed & !is.na(x)])),
      numeric(2L)
    )
  }
  n <- by_side(length)
  means <- by_side(mean)
  variances <- by_side(stats::var)
  gap <- means[2L, ] - means[1L, ]
  error <- colSums(variances / n)
  df <- error^2 / colSums((variances / n)^2 / (n - 1))
  table <- data.frame(
    variable = names(variables),
    completers = n[1L, ],
    dropouts = n[2L, ],
    completer.mean = means[1L, ],
    dropout.mean = means[2L, ],
    difference = gap / sqrt(colSums((n - 1) * variances) / (colSums(n) - 2)),
    p.value = 2 * stats::pt(-abs(gap) / sqrt(error), df),
    row.names = NULL
  )
  table[table$dropouts > 0L, ]
}

#' The tables of a description besides the items', named by title
#' @param description The result of `describe_panel()`.
#' @noRd
description_tables <- function(description) {
  patterns <- attr(description, "patterns")
  by_visit <- !is.null(patterns$visits)
  tables <- list(
    attr(description, "waves"),
    utils::head(patterns, 10L),
    attr(description, "attrition")
  )
  names(tables) <- c(
    paste("Persons by", if (by_visit) attr(description, "time_title") else "wave"),
    if (by_visit) "Commonest numbers of visits" else "Commonest patterns of waves",
    "Completers against dropouts"
  )
  moments <- attr(description, "moments")
  if (!is.null(moments) && ncol(moments$cov) <= 20L) {
    correlations <- as_correlations(moments$cov)
    cells <- replace(format_fixed(correlations, 2L), upper.tri(correlations, TRUE), "")
    numbers <- seq_len(ncol(cells))
    tables$`FIML means and correlations` <- list2DF(c(
      list(variable = paste(numbers, colnames(moments$cov)), mean = unname(moments$means)),
      split(cells, col(cells))[-ncol(cells)]
    ))
  }
  Filter(nrow, tables)
}

#' @export
print.longfactor_description <- function(x, ...) {
  check_print_options(...)
  NextMethod()
  tables <- description_tables(x)
  for (title in names(tables)) {
    writeLines(c("", title))
    write_results(tables[[title]])
  }
  if (!is.null(attr(x, "coverage"))) {
    writeLines(c(
      "",
      sprintf("The lowest coverage of a pair is %.1f%%.", 100 * min(attr(x, "coverage")))
    ))
  }
  invisible(x)
}
