shape_terms <- list(
  level = character(),
  linear = "slope",
  quadratic = c("slope", "quadratic"),
  cubic = c("slope", "quadratic", "cubic"),
  basis = "slope",
  exponential = "change",
  piecewise = NULL
)

#' The user's `shape` as one shape for each construct, within each class or group
#' @param shape The user's `shape` argument.
#' @param constructs A character vector.
#' @param components A count.
#' @noRd
expand_shapes <- function(shape, constructs, components) {
  if (!is.numeric(shape) && !is.null(names(shape))) {
    if (!setequal(names(shape), constructs) || anyDuplicated(names(shape))) {
      refuse(
        "bad_argument",
        "A named {.arg shape} needs one entry for each of {.val {constructs}}."
      )
    }
  } else {
    shape <- stats::setNames(rep(list(shape), length(constructs)), constructs)
  }
  by_class <- lapply(as.list(shape)[constructs], function(own) {
    own <- if (is.numeric(own)) list(own) else as.list(unname(own))
    if (!length(own) %in% c(1L, components)) {
      refuse(
        "bad_argument",
        "{.arg shape} needs one shape, or one for each of the {components} class{?es}."
      )
    }
    lapply(rep_len(own, components), function(one) {
      if (!is.numeric(one)) {
        check_choice(one, "shape", names(shape_terms))
      }
      one
    })
  })
  lapply(seq_len(components), function(k) lapply(by_class, `[[`, k))
}

#' Whether a shape is a function of time, and so has a value between the waves
#' @param shape A string, or the user's loadings.
#' @noRd
follows_time <- function(shape) {
  is.character(shape) && shape != "basis"
}

#' The growth factors of a shape that follows time, besides the intercept
#' @param shape A string.
#' @param knots A numeric vector, or `NULL`.
#' @noRd
time_terms <- function(shape, knots) {
  if (shape == "piecewise") paste0("slope", seq_len(length(knots) + 1L)) else shape_terms[[shape]]
}

#' One growth factor's loadings at some times, or the times if a formula gives its loadings
#' @param term A string.
#' @param times A numeric vector or matrix.
#' @param design A list with the `origin` and the `knots`.
#' @noRd
term_loadings <- function(term, times, design) {
  power <- match(term, c("intercept", shape_terms$cubic)) - 1L
  if (!is.na(power)) {
    return((times - design$origin)^power)
  }
  if (is_estimated(term, design)) {
    return(times)
  }
  ends <- c(-Inf, design$knots, Inf)[as.integer(sub("slope", "", term, fixed = TRUE)) + 0:1]
  within <- function(times) pmin(pmax(times, ends[1L]), ends[2L])
  within(times) - within(design$origin)
}

#' A shape's loadings, as a matrix of times by growth factors; `NA` is free
#' @inheritParams follows_time
#' @param times A numeric vector; the waves' own, unless the shape follows time.
#' @inheritParams term_loadings
#' @noRd
shape_loadings <- function(shape, times, design) {
  count <- length(times)
  if (follows_time(shape)) {
    terms <- c("intercept", time_terms(shape, design$knots))
    return(vapply(terms, term_loadings, times, times, design))
  }
  if (is.character(shape)) {
    ends <- times[c(1L, count)] - design$origin
    return(cbind(intercept = 1, slope = c(ends[1L], rep(NA, count - 2L), ends[2L])))
  }
  loadings <- as.matrix(shape)
  if (nrow(loadings) != count || any(is.infinite(loadings))) {
    refuse("bad_argument", "Your own {.arg shape} needs a loading for each of the {count} waves.")
  }
  # The intercept is always there, so a column of ones is not a second one.
  loadings <- loadings[, colSums(loadings == 1, na.rm = TRUE) < count, drop = FALSE]
  names <- colnames(loadings)
  if (!is_names(names) || anyDuplicated(c("intercept", names))) {
    colnames(loadings) <- if (ncol(loadings) == 1L) {
      "slope"
    } else {
      paste0("shape", seq_len(ncol(loadings)), recycle0 = TRUE)
    }
  }
  cbind(intercept = rep(1, count), loadings)
}

#' The times, origin, knots and shapes of a growth model
#' @param data A panel.
#' @param shapes A list, as `expand_shapes()` returns it.
#' @inheritParams sogmm
#' @noRd
growth_design <- function(data, shapes, knots, origin) {
  all <- unlist(shapes, recursive = FALSE)
  own <- if (!is.null(data$own_times)) own_time_matrix(data)
  if (has_dates(data)) {
    origin <- as_days(origin)
    knots <- as_days(knots)
  }
  times <- if (is.null(own)) data$times else unname(colMeans(own, na.rm = TRUE))
  if (anyNA(times)) {
    refuse("own_times", "Nobody has a time in {.val {data$own_times[is.na(times)]}}.")
  }
  if (!is.null(origin) && !(is.numeric(origin) && length(origin) == 1L && is.finite(origin))) {
    refuse("bad_argument", "{.arg origin} must be one time.")
  }
  check_knots(
    knots,
    any(vapply(all, identical, NA, "piecewise")),
    range(own %||% times, na.rm = TRUE)
  )
  design <- list(
    times = times,
    origin = origin %||% times[1L],
    knots = if (!is.null(knots)) sort(as.double(knots), na.last = TRUE),
    shapes = shapes
  )
  design$clock <- list(
    origin = as.double(design$origin),
    span = diff(range(own %||% times, na.rm = TRUE))
  )
  if (is.null(own)) {
    return(design)
  }
  if (!all(vapply(all, follows_time, NA))) {
    refuse(
      "own_times",
      "Loadings for each wave cannot use each person's own times.",
      i = "Choose a polynomial, piecewise or exponential {.arg shape}, or omit {.arg own_times}."
    )
  }
  terms <- unique(unlist(lapply(all, time_terms, design$knots)))
  design$own_terms <- unique(replace(terms, is_estimated(terms, design), "time"))
  design$own_means <- colMeans(own_loadings(own, design) + c(0 * own), na.rm = TRUE)
  design
}

#' @param knots The user's `knots` argument.
#' @param needed A flag.
#' @param span A numeric vector: the first and last time.
#' @noRd
check_knots <- function(knots, needed, span) {
  inside <- is.numeric(knots) &&
    length(knots) > 0L &&
    isTRUE(all(knots > span[1L] & knots < span[2L]))
  inside <- inside || is.atomic(knots) && length(knots) == 1L && is.na(knots)
  if (if (needed) !inside || anyDuplicated(knots) else !is.null(knots)) {
    refuse(
      "bad_argument",
      "{.arg knots} go with a piecewise {.arg shape}, and lie between times {span}.",
      i = "{.code knots = NA} estimates one knot."
    )
  }
}
