# New persons' data, brought into the form of the data that a model was fitted to. A few rows say
# little about their own layout, so the fit's data, `own` below, decide it.

#' New raw data as a panel or as scores, with the column names of the fit's data
#' @param data A data frame, a matrix or a panel.
#' @param own A fit's data.
#' @noRd
read_new_persons <- function(data, own) {
  if (!inherits(data, "longfactor_panel")) {
    data <- data_source(data)
    if (inherits(own, "longfactor_panel")) {
      data <- panel_like(apply_codes(data, own$na, c(own$id, own$wave)), own)
    }
  }
  if (is_scores(data)) {
    return(convert_durations(data, own))
  }
  data <- with_steady_items(data, own)
  replace(data, "source", list(convert_durations(data$source, own)))
}

#' Scores with each `difftime` column in the unit that it had in the fit
#' @param scores Scores.
#' @param stored A fit's data.
#' @noRd
convert_durations <- function(scores, stored) {
  is_duration <- function(column) inherits(column, "difftime")
  durations <- Filter(is_duration, .subset2(data_source(stored), "columns"))
  for (name in intersect(names(durations), names(Filter(is_duration, scores$columns)))) {
    units(scores$columns[[name]]) <- units(durations[[name]])
  }
  scores
}

#' Scores as a panel, if they have some of the columns that the fit's panel was made from
#' @param scores Scores.
#' @param own A panel.
#' @noRd
panel_like <- function(scores, own) {
  names <- source_names(scores)
  if (any(own$columns %in% names)) {
    own$source <- scores
    own["id"] <- list(if (all(own$id %in% names)) own$id)
    return(own)
  }
  if (is_by_visit(own) && own$time_name %in% names) {
    return(visit_panel(scores, own$id, own$time_name, list()))
  }
  if (!isTRUE(own$wave %in% names)) {
    return(scores)
  }
  labels <- colnames(own$columns)
  occasions <- key_column(scores, own$wave, "wave")
  values <- unique(occasions[!is.na(occasions)])
  written <- describe_waves(values)$labels
  found <- labels[match_labels(written, labels)]
  if (all(is.na(found))) {
    refuse(
      "bad_times",
      "The new data have none of the fit's waves in {.val {own$wave}}.",
      i = "The fit's waves are: {name_list(labels)}."
    )
  }
  if (anyNA(found)) {
    unused <- name_list(written[is.na(found)])
    inform("left_out", paste0("Left out, as waves that the fit does not have: ", unused, "."))
  }
  # The fit's own labels name the columns, so that 01 and 1 are one wave.
  scores$columns[[own$wave]] <- ifelse(is.na(found), written, found)[match(occasions, values)]
  times <- stats::setNames(own$times, labels)[labels %in% found]
  timed <- if (!is.null(own$own_times)) without_wave(own$own_times[[1L]], labels[1L])
  named_columns(scores, timed)
  long_panel(scores, own$id, own$wave, list(times = times), timed)
}

#' @param column A string: a long panel's name for a measure at one wave.
#' @param label A string: that wave.
#' @noRd
without_wave <- function(column, label) {
  substring(column, 1L, nchar(column) - nchar(label) - 1L)
}

#' Give a column for each wave to the fit's repeated measures that do not change in a long panel
#' @param data A panel.
#' @inheritParams read_new_persons
#' @noRd
with_steady_items <- function(data, own) {
  items <- if (inherits(own, "longfactor_panel")) rownames(own$columns)
  for (name in names(data$source$gaps)) {
    columns <- paste(name, colnames(data$columns), sep = "_")
    if (name %in% items || any(columns %in% source_names(data_source(own)))) {
      values <- data$source$columns[[name]]
      at_wave <- function(gaps) replace(values, gaps, NA)
      data$source$columns[[name]] <- NULL
      data$source$columns[columns] <- lapply(data$source$gaps[[name]], at_wave)
      data$columns <- rbind(data$columns, matrix(columns, 1L, dimnames = list(name, NULL)))
    }
  }
  data
}

#' New persons as a panel with the items and waves of the fit's
#' @param data A panel or scores, as `read_new_persons()` returns them.
#' @param own A panel.
#' @noRd
at_waves_of <- function(data, own) {
  items <- rownames(own$columns)
  if (is_scores(data) || !is.null(data$choice) && !all(items %in% rownames(data$columns))) {
    data <- with_items_of(data, own)
  }
  if (is_by_visit(data) && length(data$times) > length(own$times)) {
    refuse(
      "bad_times",
      "A new person has {length(data$times)} visits, and the fit has room for {length(own$times)}.",
      i = "Leave out the later visits, or refit with these persons."
    )
  }
  at <- place_waves(data, own)
  columns <- replace(own$columns, TRUE, NA)
  columns[, at] <- data$columns[match(items, rownames(data$columns)), ]
  names <- source_names(data$source)
  check_varying(setdiff(items, rownames(data$columns)), names)
  fresh <- function(wanted) make.unique(c(names, wanted))[-seq_along(names)]
  columns[is.na(columns)] <- fresh(own$columns[is.na(columns)])
  attended <- colSums(array(columns %in% names, dim(columns))) > 0L
  if (!is.null(own$own_times)) {
    timed <- replace(fresh(own$own_times), at, data$own_times %||% NA)
    if (!all(timed[attended] %in% names)) {
      refuse("own_times", "The new data need {.arg own_times} at each wave that has scores.")
    }
    data$own_times <- timed
    data$time_unit <- own$time_unit
    data$source$columns[setdiff(timed, names)] <- list(rep(NA_real_, data$source$rows))
  }
  data[c("columns", "times")] <- list(columns, own$times)
  with_columns(data, c(columns), quiet = columns[, !attended])
}

#' Wide data as a panel of those of the fit's items that they have
#' @inheritParams at_waves_of
#' @noRd
with_items_of <- function(data, own) {
  names <- source_names(data_source(data))
  items <- rownames(own$columns)
  # Unless the user chose waves or times, the fit's own column names settle them.
  if (any(own$columns %in% names) && length(unlist(data$choice)) == 0L) {
    layout <- c("columns", "times", "own_times")
    return(replace(data, layout, lapply(layout, function(part) own[[part]])))
  }
  found <- intersect(items, wave_columns(names, items)$item)
  panel_of(data, if (length(found) > 0L) found else items)
}

#' The position of each new wave among the fit's
#' @param data,own Panels.
#' @noRd
place_waves <- function(data, own) {
  items <- intersect(rownames(own$columns), rownames(data$columns))
  if (length(items) == 0L) {
    check_present(rownames(own$columns), rownames(data$columns), "item")
  }
  # Waves that were listed in `columns` have only their places for labels.
  labelled <- !is.null(data$wave) || !is.null(data$choice)
  readings <- list(
    if (length(data$times) == length(own$times)) seq_along(own$times),
    match(data$columns[items[1L], ], own$columns[items[1L], ]),
    if (labelled) match_labels(colnames(data$columns), colnames(own$columns)),
    match(data$times, own$times)
  )
  gaps <- function(times) times - times[1L]
  agrees <- function(at) {
    length(at) > 0L &&
      !anyNA(at) &&
      (!is.null(own$own_times) || isTRUE(all.equal(gaps(data$times), gaps(own$times[at]))))
  }
  Find(agrees, readings) %||%
    refuse(
      "bad_times",
      "The new data are at times {data$times}, and the fit at {own$times}.",
      i = "Give {.fn panel} the fit's {.arg times} for these waves, or pass the data frame itself."
    )
}

#' Add the outcomes that new data lack, as missing
#' @param data A panel or scores.
#' @param names A character vector: the outcomes' columns.
#' @param quiet A character vector: those whose absence needs no mention.
#' @noRd
with_columns <- function(data, names, quiet = NULL) {
  source <- data_source(data)
  absent <- setdiff(names, source_names(source))
  if (length(absent) == length(names)) {
    named_columns(source, names)
  }
  if (!all(absent %in% quiet)) {
    lacking <- name_list(setdiff(absent, quiet))
    inform(
      "absent_columns",
      paste0("Counted as missing, as the new data lack them: ", lacking, ".")
    )
  }
  source$columns[absent] <- list(rep(NA_real_, source$rows))
  if (is_scores(data)) source else replace(data, "source", list(source))
}
