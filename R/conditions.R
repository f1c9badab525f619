#' Raise a classed error at the user's call
#' @param class A character vector, which gets the prefix `longfactor_`.
#' @param ... Strings: cli templates. Users' text enters them only through `{}`.
#' @param .data A named list of fields for the condition, or `NULL`.
#' @param .envir The environment in which the templates are evaluated.
#' @noRd
refuse <- function(class, ..., .data = NULL, .envir = parent.frame()) {
  cli::cli_abort(
    c(...),
    !!!.data,
    class = c(paste0("longfactor_", class), "longfactor_error"),
    call = user_call(.envir),
    .envir = .envir
  )
}

#' The outermost call into this package that led to `frame`
#' @param frame An environment: a function's frame.
#' @noRd
user_call <- function(frame) {
  frames <- sys.frames()
  parents <- sys.parents()
  package <- topenv()
  level <- Position(function(other) identical(other, frame), frames, nomatch = 0L)
  call <- NULL
  while (level > 0L) {
    home <- topenv(frames[[level]])
    if (identical(home, package)) {
      call <- sys.call(level)
    } else if (!identical(home, .BaseNamespaceEnv)) {
      break
    }
    level <- if (parents[level] < level) parents[level] else 0L
  }
  call
}

#' Signal a classed warning or message
#' @param class A string, which gets the prefix `longfactor_`.
#' @param text A string of plain text.
#' @noRd
warn <- function(class, text) {
  warning(warningCondition(text, class = c(paste0("longfactor_", class), "longfactor_warning")))
}

#' @inheritParams warn
#' @noRd
inform <- function(class, text) {
  condition <- simpleMessage(paste0(text, "\n"))
  class(condition) <- c(paste0("longfactor_", class), "longfactor_message", class(condition))
  message(condition)
}

#' Names as a phrase, cut short if there are many
#' @param names A character vector.
#' @param most A count: how many to show.
#' @noRd
name_list <- function(names, most = 12L) {
  more <- if (length(names) > most) paste(" and", length(names) - most, "more")
  paste0(paste(utils::head(names, most), collapse = ", "), more)
}

#' Refuse names that are absent, and suggest the nearest to the first
#' @param wanted,available Character vectors.
#' @param what A string: the kind of thing wanted.
#' @param mend A string: a cli template for when nothing is near, or `NULL`.
#' @noRd
check_present <- function(wanted, available, what, mend = NULL) {
  absent <- wanted[!wanted %in% available]
  if (length(absent) == 0L) {
    return(invisible())
  }
  distance <- utils::adist(absent[1L], available, ignore.case = TRUE)
  nearest <- available[which.min(distance)]
  close <- length(nearest) == 1L && min(distance, na.rm = TRUE) <= 1 + nchar(absent[1L]) / 3
  refuse(
    "unknown_name",
    "The data have no {what} {.or {.val {unique(absent)}}}.",
    i = if (close) "Did you mean {.val {nearest}}?" else "They have: {name_list(available)}.",
    i = if (!close) mend,
    i = header_hint(available)
  )
}

#' What names suggest about how a file was read; `NULL` if nothing
#' @param names A character vector.
#' @noRd
header_hint <- function(names) {
  if (isTRUE(mean(grepl("^(X[.]?|V|[.]{3})[0-9]*$", names)) >= 0.5)) {
    "If these are a reader's stand-ins, skip the lines above the file's header."
  } else if (any(grepl("[ .]$", names))) {
    "Some names end in a space, or in the dot that replaced it."
  }
}

limits <- c(
  variables = 600L,
  parameters = 3000L,
  constraints = 1000L,
  groups = 100L,
  classes = 20L,
  categories = 50L,
  "ordinal categories" = 20L,
  "outcomes beside counts or censored items" = 200L,
  "outcomes beside ordinal items" = 200L,
  waves = 1000L,
  factors = 500L,
  orders = 200L,
  rows = 2000L,
  "points on curves" = 5000L,
  "terms over all groups or classes" = 300000L,
  "names in the syntax" = 4000L
)

#' Refuse a size past its documented limit
#' @param count A number.
#' @param what A string: a name in `limits`.
#' @noRd
check_limit <- function(count, what) {
  if (count > limits[[what]]) {
    refuse("too_large", "There are {count} {what}, and the limit is {limits[[what]]}.")
  }
}

#' Run several fits to the same data, whose table of results carries each one's own notes
#'
#' What concerns the data is said once, and what concerns one fit is left to the table.
#' @param code An expression.
#' @noRd
say_once <- function(code) {
  said <- character()
  sift <- function(restart) {
    function(condition) {
      about_data <- inherits(
        condition,
        paste0("longfactor_", c("dropped", "missing_codes", "left_out"))
      )
      if (!about_data || conditionMessage(condition) %in% said) {
        invokeRestart(restart)
      }
      said <<- c(said, conditionMessage(condition))
    }
  }
  withCallingHandlers(
    code,
    longfactor_message = sift("muffleMessage"),
    longfactor_warning = sift("muffleWarning")
  )
}
