#' Summary data: a covariance or correlation matrix
#'
#' @param cov A numeric matrix or data frame: covariances with divisor `n - 1`, or correlations.
#'   One triangle is enough, with `NA` or 0 in the other. The variables are named by the column
#'   names, the row names or a first column of text; rows are matched to columns by name.
#' @param n A number: the sample size.
#' @param means,sds Numeric vectors, matched by name if they have names. `sds` turns correlations
#'   into covariances. Without `means`, models have no mean structure.
#' @return An object of class `longfactor_moments`; `as.matrix()` gives its matrix. For several
#'   groups, pass a named list of these as the data.
#' @seealso [panel()] to say which variables are which item at which wave.
#' @examples
#' correlations <- matrix(c(1, .5, .4, NA, 1, .3, NA, NA, 1), 3, dimnames = list(c("a", "b", "c")))
#' moments(correlations, n = 200, sds = c(2, 1, 3))
#' @export
moments <- function(cov, n, means = NULL, sds = NULL) {
  if (missing(n)) {
    refuse("bad_argument", "{.arg n}, the sample size, is needed.")
  }
  check_count(n, "n", 2L)
  check_limit(NROW(cov), "rows")
  cov <- both_triangles(named_square(cov))
  unit <- all(abs(diag(cov) - 1) < 1e-8)
  if (!is.null(sds)) {
    sds <- by_variable(sds, colnames(cov), "sds")
    if (!unit || any(sds <= 0)) {
      refuse("bad_argument", "{.arg sds} must be positive, and go with a correlation matrix.")
    }
    cov <- cov * tcrossprod(sds)
  }
  check_definite(cov)
  means <- if (!is.null(means)) by_variable(means, colnames(cov), "means")
  new_moments(cov, n, means, if (unit && is.null(sds)) "correlation" else "covariance")
}

#' @param cov A numeric matrix with names.
#' @param n A number.
#' @param means A named numeric vector, or `NULL`.
#' @param kind A string: `"covariance"` or `"correlation"` with divisor `n - 1`, or `"fiml"`.
#' @noRd
new_moments <- function(cov, n, means, kind) {
  structure(
    list(cov = cov, n = as.double(n), means = means, kind = kind),
    class = "longfactor_moments"
  )
}

#' @param data Any object.
#' @noRd
is_moments_list <- function(data) {
  is.list(data) &&
    !is.object(data) &&
    length(data) > 0L &&
    all(vapply(data, inherits, NA, "longfactor_moments"))
}

#' A square numeric matrix whose rows are in the order of its columns
#' @param cov A matrix or data frame.
#' @noRd
named_square <- function(cov) {
  if (is.data.frame(cov)) {
    cov <- frame_as_matrix(as.data.frame(cov))
  }
  if (!(is.matrix(cov) && is.numeric(cov) && length(cov) > 0L)) {
    refuse("bad_moments", "{.arg cov} must be a numeric matrix or data frame.")
  }
  rows <- rownames(cov) %||% colnames(cov)
  columns <- colnames(cov) %||% rows
  if (nrow(cov) != ncol(cov)) {
    extra <- setdiff(columns, c(rows, make.names(rows)))
    refuse(
      "bad_moments",
      "{.arg cov} must be square, not {nrow(cov)} by {ncol(cov)}.",
      i = if (length(extra) > 0L) "Leave out {.val {extra}}; see {.arg means} and {.arg sds}."
    )
  }
  if (!is_names(rows) || anyDuplicated(rows)) {
    refuse("bad_moments", "{.arg cov} needs a different name for each variable.")
  }
  # R's readers mend the header's names, and not the rows'.
  at <- match(columns, rows)
  at[is.na(at)] <- match(columns[is.na(at)], make.names(rows))
  if (all(is.na(at))) {
    at <- seq_along(rows)
  } else if (anyNA(at) || anyDuplicated(at)) {
    unmatched <- c(columns[is.na(at)], rows[-at[!is.na(at)]])
    refuse("bad_moments", "The rows and columns of {.arg cov} differ in {.val {unmatched}}.")
  }
  matrix(as.double(cov[at, ]), length(at), dimnames = list(rows[at], rows[at]))
}

#' @param frame A data frame, whose first column may name the rows.
#' @noRd
frame_as_matrix <- function(frame) {
  names <- if (is.character(attr(frame, "row.names"))) rownames(frame)
  if (length(frame) > 1L && (is.character(frame[[1L]]) || is.factor(frame[[1L]]))) {
    names <- trimws(as.character(frame[[1L]]))
    frame <- frame[-1L]
  }
  columns <- numeric_columns(new_scores(as.list(frame), nrow(frame)), names(frame))
  matrix(as.double(unlist(columns)), nrow(frame), dimnames = list(names, names(frame)))
}

#' @param cov A square matrix with names.
#' @noRd
both_triangles <- function(cov) {
  triangles <- if (any(cov == 0, na.rm = TRUE)) list(upper.tri(cov), lower.tri(cov))
  for (triangle in triangles) {
    if (all(cov[triangle] %in% 0)) {
      cov[triangle] <- t(cov)[triangle]
    }
  }
  blank <- is.na(cov)
  cov[blank] <- t(cov)[blank]
  refuse_pair <- function(faulty, message) {
    pair <- colnames(cov)[sort(unique(which(faulty, arr.ind = TRUE)[1L, ]))]
    refuse("bad_moments", message, x = "See the entry for {.val {pair}}.")
  }
  if (!all(is.finite(cov))) {
    refuse_pair(!is.finite(cov), "{.arg cov} has a missing or infinite entry.")
  }
  if (any(diag(cov) <= 0)) {
    refuse(
      "not_positive_definite",
      "{.arg cov} is not positive definite.",
      x = "The variance of {.val {colnames(cov)[diag(cov) <= 0]}} is not positive."
    )
  }
  uneven <- abs(cov - t(cov)) > 1e-6 * tcrossprod(sqrt(diag(cov)))
  if (any(uneven)) {
    refuse_pair(uneven, "{.arg cov} is not symmetric.")
  }
  (cov + t(cov)) / 2
}

#' @param cov A symmetric matrix with names and a positive diagonal.
#' @noRd
check_definite <- function(cov) {
  correlations <- stats::cov2cor(cov)
  if (min(eigen(correlations, symmetric = TRUE, only.values = TRUE)$values) > 1e-10) {
    return(invisible())
  }
  weights <- abs(eigen(correlations, symmetric = TRUE)$vectors[, ncol(cov)])
  names <- colnames(cov)[weights > 0.3 * max(weights)]
  refuse(
    "not_positive_definite",
    "{.arg cov} is not positive definite.",
    x = "The entries for {.val {names}} cannot all be right, or one of these repeats the others.",
    i = "Look for a typing error. Pairwise deletion can also cause this: fit the raw data instead."
  )
}

#' Like `cov2cor()`, where an entry may be `NA` and a variance 0
#' @param cov A symmetric matrix.
#' @noRd
as_correlations <- function(cov) {
  cov / tcrossprod(sqrt(diag(cov)))
}

#' @param values A numeric vector.
#' @param variables A character vector.
#' @param name A string: the argument's name.
#' @noRd
by_variable <- function(values, variables, name) {
  values <- if (is.data.frame(values) && nrow(values) == 1L) unlist(values) else drop(values)
  if (is.numeric(values) && !is.null(names(values))) {
    values <- values[match(variables, names(values))]
  }
  if (!(is.numeric(values) && length(values) == length(variables) && all(is.finite(values)))) {
    refuse("bad_argument", "{.arg {name}} needs one number for each of {.val {variables}}.")
  }
  stats::setNames(as.double(values), variables)
}

#' Some variables' moments, with divisor `n`, for the engine
#' @param moments A moments object.
#' @param variables A character vector.
#' @noRd
select_moments <- function(moments, variables) {
  moments <- unclass(moments)
  check_present(variables, dimnames(moments$cov)[[2L]], "variable")
  cov <- moments$cov[variables, variables, drop = FALSE]
  if (anyNA(cov)) {
    refuse(
      "bad_moments",
      "Some of these variables were never observed together.",
      i = "Fit the model to the raw data."
    )
  }
  list(
    cov = if (moments$kind == "fiml") cov else cov * ((moments$n - 1) / moments$n),
    means = moments$means[variables] %||% numeric(length(variables)),
    n = moments$n
  )
}

#' @export
as.matrix.longfactor_moments <- function(x, ...) {
  check_no_more(...)
  x$cov
}

#' @export
print.longfactor_moments <- function(x, digits = 3L, ...) {
  check_print_options(...)
  kind <- c(covariance = "Covariances", correlation = "Correlations", fiml = "FIML covariances")
  cat(kind[[x$kind]], "of", ncol(x$cov), "variables, N =", format_count(x$n), "\n")
  print(rbind(x$cov, mean = x$means), digits = digits)
  invisible(x)
}
