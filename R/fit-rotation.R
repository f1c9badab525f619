# Whether each rotation's factors correlate; NA where the user may choose.
oblique_rotations <- c(
  geomin = NA,
  bigeomin = NA,
  oblimin = NA,
  quartimin = TRUE,
  promax = TRUE,
  varimax = FALSE,
  target = NA,
  none = FALSE
)

rotation_arguments <- c(
  "rotation",
  "oblique",
  "normalise",
  "target",
  "epsilon",
  "gamma",
  "rotation_starts"
)

#' The `rotation` of a model with `efa()` blocks, as `fit_efa()`'s arguments
#' @param rotation The user's argument.
#' @noRd
rotation_options <- function(rotation) {
  given <- if (is.list(rotation)) rotation else list(rotation %||% "geomin")
  names <- names(given) %||% character(length(given))
  names[!nzchar(names)] <- "rotation"
  if (anyDuplicated(names) || !all(names %in% rotation_arguments)) {
    refuse(
      "bad_argument",
      "{.arg rotation} must be a rotation's name, or a list of that and its options.",
      i = "The options are {.arg {rotation_arguments[-1L]}}."
    )
  }
  replace(list(rotation = "geomin", gamma = 0, by_items = TRUE), names, given)
}

#' @param arguments A list of `rotation_arguments`, with the `items`, the number of `factors`, and
#'   whether those are put in order `by_items`.
#' @noRd
rotation_settings <- function(arguments) {
  method <- arguments[["rotation"]]
  check_choice(method, "rotation", names(oblique_rotations))
  oblique <- arguments$oblique %||% !isFALSE(oblique_rotations[[method]])
  varimax <- method %in% c("varimax", "promax")
  normalise <- arguments$normalise %||% varimax
  starts <- arguments$rotation_starts %||% if (varimax) 10L else 30L
  epsilon <- arguments$epsilon %||% c(1e-4, 1e-4, 1e-3, 1e-2)[min(arguments$factors, 4L)]
  check_flag(oblique, "oblique")
  check_flag(normalise, "normalise")
  check_level(epsilon, "epsilon")
  check_number(arguments$gamma, "gamma")
  check_count(starts, "rotation_starts", 1L, 10000L)
  check_effect(
    "epsilon",
    !is.null(arguments$epsilon) && !endsWith(method, "geomin"),
    "a geomin rotation"
  )
  check_effect("gamma", arguments$gamma != 0 && method != "oblimin", "an oblimin rotation")
  check_effect("normalise", normalise && method == "none", "a rotation")
  check_effect(
    "rotation_starts",
    !is.null(arguments$rotation_starts) && method == "none",
    "a rotation"
  )
  if (isTRUE(oblique != oblique_rotations[[method]])) {
    refuse("bad_argument", "The rotation {.val {method}} cannot have {.code oblique = {oblique}}.")
  }
  if (method == "bigeomin" && arguments$factors < 3L) {
    refuse("bad_argument", "A bifactor pattern needs a general factor and at least two others.")
  }
  if ((method == "target") == is.null(arguments$target)) {
    refuse("bad_argument", "{.code rotation = \"target\"} and a {.arg target} go together.")
  }
  list(
    settings = list(
      method = method,
      oblique = oblique,
      normalise = normalise,
      epsilon = epsilon,
      gamma = as.double(arguments$gamma),
      by_items = arguments$by_items,
      starts = if (method == "none") 1L else starts
    ),
    target = if (method == "target") as_target(arguments$target, arguments$items, arguments$factors)
  )
}

#' @inheritParams fit_efa
#' @noRd
as_target <- function(target, items, factors) {
  target <- if (is.data.frame(target)) as.matrix(target) else unclass(target)
  if (is.matrix(target) && all(items %in% rownames(target))) {
    target <- target[rownames(target) %in% items, , drop = FALSE]
  }
  shaped <- is.numeric(target) && identical(dim(target), c(length(items), as.integer(factors)))
  if (!shaped || any(is.infinite(target)) || !all(rownames(target) %in% items)) {
    refuse(
      "bad_argument",
      "{.arg target} must be a numeric matrix of the {length(items)} items by {factors} factors."
    )
  }
  check_present(if (!is.null(rownames(target))) items, rownames(target), "target for")
  rows <- match(items, rownames(target) %||% items)
  names <- if (is_names(colnames(target))) colnames(target)
  matrix(as.double(target[rows, ]), length(items), dimnames = list(items, names))
}

#' Rotate a fit's factors, if it asks for that
#'
#' Its `rotation` gains the table's `rows` that turn, their `values`, and their `jacobian` in the
#' parameters.
#' @param fit A fit.
#' @noRd
with_rotation <- function(fit) {
  if (is.null(fit$rotation)) {
    return(fit)
  }
  request <- list(
    estimates = engine_estimates(fit),
    sets = engine_rotation(fit),
    errors = !isFALSE(fit$arguments[["errors"]])
  )
  found <- call_engine("rotate", request, fit)
  fit$rotation[names(found)] <- found
  fit
}

#' Refuse constraints on terms that are rotated after the fit
#' @inheritParams fit_model
#' @noRd
check_unturned <- function(spec) {
  names <- all.vars(str2expression(spec$constraints$expression))
  if (any(is_turned(take_rows(spec$table, term_rows(names, spec$table)), spec))) {
    refuse(
      "bad_syntax",
      "A constraint names a term of an exploratory factor, which the rotation would undo.",
      i = "Use a target rotation. Defined parameters ({.code :=}) are allowed."
    )
  }
}

#' @param fit A fit.
#' @noRd
describe_rotation <- function(fit) {
  sets <- Filter(function(set) length(set$factors[[1L]]) > 1L, fit$rotation$sets)
  unique(vapply(sets, USE.NAMES = FALSE, FUN.VALUE = "", function(set) {
    settings <- set$settings
    if (settings$method == "none") {
      return("Rotation: none")
    }
    paste0(
      "Rotation: ",
      if (settings$oblique) "oblique " else "orthogonal ",
      sub("bigeomin", "bi-geomin", settings$method),
      if (endsWith(settings$method, "geomin")) {
        paste0(" (epsilon ", format_times(settings$epsilon), ")")
      },
      if (settings$gamma != 0) paste0(" (gamma ", format_times(settings$gamma), ")"),
      if (settings$normalise) ", with" else ", without",
      " Kaiser normalisation; reached by ",
      min(fit$rotation$replications),
      " of ",
      settings$starts,
      " starts"
    )
  }))
}
