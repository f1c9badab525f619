# What a reader must know about a fit, in sentences. Each function takes `fit`, a fit.

describe_boundaries <- function(fit) {
  boundaries <- fit$results$boundaries
  held <- lapply(boundaries, `[`, c("nodes", "parameters"))
  # What several classes or groups share is on its boundary in all of them, and is said once.
  shared <- held %in% held[duplicated(held)]
  nodes <- node_names(fit$variables)
  describe <- function(k) {
    one <- boundaries[[k]]
    where <- if (shared[k]) "" else in_component(fit, one$group)
    row <- match(one$parameters[1L], fit$table$parameter)
    if (fit$table$op[row] == "|") {
      return(paste0(
        "On the boundary: ",
        nodes[one$nodes],
        " has a category that is empty, or holds everyone",
        where,
        "."
      ))
    }
    if (fit$table$rhs[row] == "autocorrelation" && fit$table$op[row] == ":") {
      value <- round(fit$results$theta[fit$table$parameter[row]])
      return(paste0(
        "On the boundary: the autocorrelation of ",
        fit$table$lhs[row],
        where,
        " is ",
        value,
        "."
      ))
    }
    if (fit$table$op[row] == ":") {
      return(paste0(
        "On the boundary: the ",
        fit$table$rhs[row],
        " of ",
        nodes[one$nodes],
        where,
        " is 0."
      ))
    }
    describe_boundary(fit, nodes[one$nodes], one$crossed, where)
  }
  # One parameter may be in many places, such as a residual variance that is equal over waves.
  once <- which(
    !duplicated(lapply(boundaries, function(one) list(sort(one$parameters), one$crossed)))
  )
  single <- vapply(boundaries[once], function(one) length(one$nodes) == 1L && !one$crossed, NA) &
    fit$table$op[match(
      vapply(boundaries[once], function(one) one$parameters[1L], 0),
      fit$table$parameter
    )] ==
      "~~"
  several <- if (sum(single) > 3L) {
    parameters <- vapply(boundaries[once[single]], function(one) one$parameters[1L], 0)
    rows <- take_rows(fit$table, match(parameters, fit$table$parameter))
    names <- if (fit$unit == "pair") {
      term_titles(fit, rows)
    } else {
      paste0(rows$lhs, in_component(fit, rows$group))
    }
    once <- once[!single]
    paste0(
      "On the boundary: ",
      length(names),
      " variances are 0, those of ",
      name_list(names, 20L),
      "."
    )
  }
  c(
    several,
    unique(vapply(once, describe, "")),
    paste0(
      "On the boundary: ",
      fit$constraints$text[fit$results$binding],
      " holds as an equality, and the standard errors take it as one.",
      recycle0 = TRUE
    )
  )
}

#' @param names A character vector: the variables.
#' @param crossed A flag.
#' @param where A string.
#' @noRd
describe_boundary <- function(fit, names, crossed, where) {
  UseMethod("describe_boundary")
}

#' @export
describe_boundary.default <- function(fit, names, crossed, where) {
  explained <- c(fit$table$rhs[fit$table$op == "=~"], fit$table$lhs[fit$table$op == "~"])
  boundary_sentence(names, crossed, all(names %in% explained), where)
}

#' @inheritParams describe_boundary
#' @param residual A flag.
#' @noRd
boundary_sentence <- function(names, crossed, residual = FALSE, where = "") {
  single <- length(names) == 1L
  states <- if (crossed) c("indefinite", "negative") else c("singular", "0")
  paste0(
    if (crossed) "Improper solution: the " else "On the boundary: the ",
    if (residual) "residual ",
    if (single) "variance of " else "covariance matrix of ",
    name_list(names),
    where,
    " is ",
    states[single + 1L],
    "."
  )
}

#' The problems and boundaries of several fits
#' @param fits A list of fits.
#' @param titles A character vector: one for each.
#' @noRd
describe_each <- function(fits, titles = names(fits)) {
  notes <- lapply(fits, function(fit) c(describe_problems(fit), describe_boundaries(fit)))
  paste0(rep(titles, lengths(notes)), ": ", unlist(notes), recycle0 = TRUE)
}

# The sentences are named by their warning's class.
describe_problems <- function(fit) {
  results <- fit$results
  spurious <- describe_spurious_classes(fit)
  if (!is.null(spurious)) {
    return(c(too_many_classes = spurious))
  }
  c(
    not_converged = if (!results$converged) {
      paste0(
        "The fit did not converge from any start: do not interpret its estimates.",
        if (any(fit$table$curve == "setting" & fit$table$role == "shape")) {
          " A rate or knot may have no estimate if the curve is a straight line."
        }
      )
    },
    weak_shape = format_weak_shape_note(fit),
    undetermined = if (results$converged && length(results$undetermined) > 0L) {
      paste0(
        "These data do not determine ",
        name_list(row_names(fit, results$undetermined)),
        ": other values fit as well, so there are no standard errors for them."
      )
    },
    unreplicated = if (is_mixture(fit)) describe_search(fit),
    describe_missing_test(fit)
  )
}

is_untested <- function(fit) {
  results <- fit$results
  !is.null(results$integral) && !is.null(results$indices) && length(fit$variables$outcomes) > 50L
}

describe_spurious_classes <- function(fit) {
  collapsed <- fit$results$collapsed
  copies <- fit$results$repeated
  if (length(c(collapsed, copies)) > 0L) {
    paste0(
      "The data do not hold ",
      fit$classes,
      " classes: ",
      if (length(collapsed) > 0L) {
        paste(
          "a further class gains nothing, or collapses onto a few persons or onto one answer,",
          "so class",
          collapsed[1L],
          "is no real class"
        )
      } else {
        paste("in the best solution, classes", paste(copies, collapse = " and "), "are the same")
      },
      ". This is not a finding: fit fewer classes."
    )
  }
}

describe_data <- function(fit) {
  source <- data_source(fit$data)
  kinds <- if (!is_scores(source)) vapply(source, `[[`, "", "kind")
  c(
    describe_dropped(fit$results$counts, fit$unit),
    if ("correlation" %in% kinds) {
      paste0(
        "The data are correlations: the items are standardised",
        if (!is.null(fit$derivative_times)) " within each wave, which changes the model",
        ", and the tests and standard errors are approximate."
      )
    },
    if (fit$options$missing == "pairwise" && !fit$results$counts$complete) {
      paste(
        "Pairwise use of the data assumes more than FIML does: that whether a score is missing",
        "does not depend on the person's other scores."
      )
    },
    if (length(fit$empty_categories) > 0L) {
      paste0(
        "Nobody has category ",
        name_list(fit$empty_categories),
        ", so each of these has no threshold there; the others are matched by label."
      )
    },
    if (is_ordinal(fit)) describe_sparse_tables(fit),
    if (isTRUE(fit$results$counts$clusters %in% 1:29)) {
      "With fewer than 30 clusters, the standard errors and tests are not dependable."
    },
    if ("fiml" %in% kinds) {
      "The moments come from incomplete data: tests and errors are too precise. Fit the raw data."
    }
  )
}

describe_sparse_tables <- function(fit) {
  names <- observed_names(fit)
  pairs <- lapply(fit$results$sample, function(group) {
    at <- which(abs(as_correlations(group$cov)) > 0.998 & upper.tri(group$cov), arr.ind = TRUE)
    paste(names[at[, 1L]], "with", names[at[, 2L]], recycle0 = TRUE)
  })
  pairs <- unique(unlist(pairs))
  c(
    if (length(fit$rare_categories) > 0L) {
      paste0(
        "Fewer than 5 persons have category ",
        name_list(fit$rare_categories),
        ", so its tables with other items are sparse: consider merging it with the next."
      )
    },
    if (length(pairs) > 0L) {
      paste0("Empty cells put the correlation of ", name_list(pairs), " at its limit.")
    }
  )
}

describe_estimation <- function(fit) {
  counts <- fit$results$counts
  options <- fit$options
  estimator <- options$estimator
  method <- switch(
    options$missing,
    none = "ML on summary moments; no missing-data method",
    listwise = paste0(estimator, "; missing data by listwise deletion"),
    pairwise = paste0(estimator, if (counts$complete) "; no missing values" else "; pairwise data"),
    fiml = if (counts$complete) {
      "FIML; no missing values"
    } else {
      paste("FIML over", format_count(counts$patterns), "missing-data patterns")
    }
  )
  parts <- c(
    method,
    describe_families(fit),
    describe_integral(fit$results$integral),
    if (estimator == "MLR") "sandwich standard errors (MLR)",
    if (estimator == "ML" && is_mixture(fit)) "sandwich standard errors",
    if (!is.null(options$weights)) paste("weights", options$weights),
    if (!is.null(options$cluster)) paste(format_count(counts$clusters), "clusters")
  )
  paste(parts, collapse = "; ")
}

#' @param integral A list with its `kind`, `points` and `error`, or `NULL`.
#' @noRd
describe_integral <- function(integral) {
  method <- switch(
    integral$kind %||% "exact",
    quadrature = paste("adaptive quadrature with", integral$points, "points a factor"),
    propagation = "corrected expectation propagation"
  )
  error <- format_times(max(0.001, integral$error), 1L)
  paste0(method, ", with a log-likelihood within about ", error, recycle0 = TRUE)
}

describe_search <- function(fit) {
  results <- fit$results
  if (results$converged && results$replications == 1L && (results$starts > 1L || is_mixture(fit))) {
    paste(
      "Only one of",
      results$starts,
      "starts reached this solution: more `starts` may improve it."
    )
  }
}

fit_notes <- function(fit) {
  unname(c(
    describe_problems(fit),
    if (!is_mixture(fit)) describe_search(fit),
    if (fit$results$passed_over) {
      paste(
        "A higher likelihood was passed over: it has a class of a few persons, who may be",
        "outliers, or one that only sorts persons by a single answer."
      )
    },
    describe_boundaries(fit),
    if (is_untested(fit)) "There is no test of fit for more than 50 items, unless all are normal.",
    describe_absent(fit),
    describe_test_method(fit),
    describe_data(fit)
  ))
}
