# Designs with gaps: variables that nobody has, and pairs that nobody has together.
#
# The engine finds the parameters that such data keep out of the likelihood, and ends with values
# for them that keep every covariance matrix proper. Their rows are then hidden and fixed at those
# values. The table's column `absent`, which other fits lack, numbers these parameters.

#' Which outcomes nobody has
#' @param data A list, as `model_data()` returns it.
#' @return A logical matrix of outcomes by groups.
#' @noRd
unasked_outcomes <- function(data) {
  layout <- data$layout
  unasked <- matrix(FALSE, layout$outcomes, layout$groups)
  for (i in which(vapply(data$columns[seq_len(layout$outcomes)], anyNA, NA, USE.NAMES = FALSE))) {
    missing <- is.na(data$columns[[i]])
    unasked[i, ] <- if (is.null(data$group)) {
      all(missing)
    } else {
      tabulate(data$group[!missing], layout$groups) == 0L
    }
  }
  unasked
}

#' Refuse an item that is empty at every wave and in every group, which is more likely a mistake
#' than a design
#' @param fit A fit or a specification.
#' @param data A list, as `model_data()` returns it.
#' @noRd
check_asked <- function(fit, data) {
  outcomes <- fit$variables$outcomes
  empty <- outcomes[vapply(
    data$columns[seq_along(outcomes)],
    is_empty_column,
    NA,
    USE.NAMES = FALSE
  )]
  if (length(empty) == 0L) {
    return(invisible())
  }
  if (!is.null(fit$design)) {
    items <- row(fit$data$columns)[match(outcomes, fit$data$columns)]
    empty <- outcomes[!items %in% items[!outcomes %in% empty]]
  } else {
    # In syntax, a fixed or shared loading marks a variable as one wave of a series.
    loadings <- take_rows(fit$table, fit$table$op == "=~")
    placed <- loadings$parameter %in% c(0L, loadings$parameter[!loadings$rhs %in% empty])
    empty <- setdiff(empty, loadings$rhs[placed])
  }
  if (length(empty) > 0L) {
    refuse_failure(list(kind = "Unobserved", at = match(empty, outcomes)), fit["variables"])
  }
}

#' Take the parameters that do not enter the likelihood out of a fit
#' @param fit A fit whose `results` are fresh from the engine.
#' @noRd
leave_out_absent <- function(fit) {
  absent <- fit$results$absent
  fit$results$absent <- NULL
  if (length(absent) == 0L) {
    return(fit)
  }
  check_unneeded(fit, absent)
  table <- fit$table
  results <- fit$results
  kept <- seq_along(results$theta)[-absent]
  renumber <- function(parameters) match(intersect(parameters, kept), kept)
  table$absent <- match(table$parameter, absent, nomatch = 0L)
  rows <- table$absent > 0L
  table$value[rows] <- estimated_values(fit)[rows]
  table$shown[rows] <- FALSE
  table$parameter <- match(table$parameter, kept, nomatch = 0L)
  results$theta <- results$theta[kept]
  results$covariance <- results$covariance[kept, kept, drop = FALSE]
  results$undetermined <- renumber(results$undetermined)
  for (k in seq_along(results$boundaries)) {
    results$boundaries[[k]]$parameters <- renumber(results$boundaries[[k]]$parameters)
  }
  results$boundaries <- Filter(function(one) length(one$parameters) > 0L, results$boundaries)
  fit[c("table", "results")] <- list(table, results)
  fit
}

#' Refuse a rotation, a constraint or a definition that needs an absent parameter
#' @param fit A fit.
#' @param absent An integer vector of parameters.
#' @noRd
check_unneeded <- function(fit, absent) {
  table <- fit$table
  named <- c(term_rows(named_terms(fit), table), which(is_turned(table, fit) & table$op == "=~"))
  needed <- intersect(absent, table$parameter[named])
  if (length(needed) > 0L) {
    refuse(
      "unidentified",
      "The results would need {name_list(row_names(fit, needed), 20L)}.",
      x = "Nobody has the scores that could show {cli::qty(length(needed))}{?it/them}.",
      i = "Leave out the variables, or the constraints and definitions that use them."
    )
  }
}

#' A fit with its left-out parameters free again, after the others, for a search that refits it
#'
#' Held at their values, they would limit the other entries of their covariance matrices.
#' @param fit A fit.
#' @noRd
with_absent_free <- function(fit) {
  absent <- fit$table[["absent"]]
  if (!is.null(absent)) {
    rows <- absent > 0L
    values <- fit$table$value[match(seq_len(max(absent)), absent)]
    fit$table$parameter[rows] <- length(fit$results$theta) + absent[rows]
    fit$table$value[rows] <- 1
    fit$results$theta <- c(fit$results$theta, values)
  }
  fit
}

#' The table's rows that were left out
#' @param fit A fit.
#' @noRd
absent_rows <- function(fit) {
  take_rows(fit$table, which(fit$table[["absent"]] > 0L))
}

#' The variables whose own loading, intercept, variance or regression was left out
#' @param fit A fit.
#' @param component The number of a group or class.
#' @noRd
unknown_variables <- function(fit, component) {
  rows <- absent_rows(fit)
  own <- rows$group == component & (rows$op != "~~" | rows$lhs == rows$rhs)
  unique(ifelse(rows$op == "=~", rows$rhs, rows$lhs)[own])
}

#' Whether each of the table's rows has a variable whose spread the fit does not know
#' @param fit A fit.
#' @noRd
has_unknown_variable <- function(fit) {
  table <- fit$table
  found <- logical(length(table$op))
  for (component in unique(absent_rows(fit)$group)) {
    unknown <- unknown_variables(fit, component)
    found[table$group == component & (table$lhs %in% unknown | table$rhs %in% unknown)] <- TRUE
  }
  found
}

#' Which entries of a component's covariance matrix of observed variables rest on left-out terms
#' @inheritParams unknown_variables
#' @return A logical matrix.
#' @noRd
unknown_moments <- function(fit, component) {
  names <- observed_names(fit)
  unknown <- matrix(FALSE, length(names), length(names), dimnames = list(names, names))
  rows <- absent_rows(fit)
  for (row in which(rows$group == component & rows$op == "~~")) {
    left <- observed_effects(fit, rows$lhs[row], component)
    right <- observed_effects(fit, rows$rhs[row], component)
    unknown[left, right] <- unknown[right, left] <- TRUE
  }
  whole <- observed_effects(fit, unknown_variables(fit, component), component)
  unknown[whole, ] <- unknown[, whole] <- TRUE
  unknown
}

#' The outcomes that are among some variables, or depend on them
#' @param names A character vector.
#' @inheritParams unknown_variables
#' @noRd
observed_effects <- function(fit, names, component) {
  intersect(fit$variables$outcomes, with_descendants(fit, names, component))
}

#' Some variables, and all that depend on them
#' @inheritParams observed_effects
#' @param path A logical vector: the table's rows that may be followed.
#' @noRd
with_descendants <- function(fit, names, component, path = fit$table$value != 0) {
  table <- fit$table
  path <- path & table$group == component
  repeat {
    found <- union(
      names,
      c(
        table$rhs[path & table$op == "=~" & table$lhs %in% names],
        table$lhs[path & table$op == "~" & table$rhs %in% names]
      )
    )
    if (length(found) == length(names)) {
      return(found)
    }
    names <- found
  }
}

#' Set the factor scores that would rest on a left-out term to `NA`
#' @param scores A numeric matrix of persons by `factors` and then any posteriors.
#' @param factors A character vector.
#' @param fit A fit or a specification.
#' @param data A list, as `model_data()` returns it.
#' @noRd
blank_unknown_scores <- function(scores, factors, fit, data) {
  rows <- absent_rows(fit)
  for (component in unique(rows$group)) {
    present <- !is.na(do.call(cbind, data$columns))
    colnames(present) <- observed_names(fit)
    present[!(data$group %||% 1L) %in% group_of(component, fit), ] <- FALSE
    unknown <- unknown_moments(fit, component)
    scores[rowSums((present %*% unknown) * present) > 0, ] <- NA
    for (row in which(rows$group == component & rows$op == "~~")) {
      ends <- c(rows$lhs[row], rows$rhs[row])
      for (end in 1:2) {
        scored <- which(factors %in% with_descendants(fit, ends[end], component))
        seen <- present[, observed_effects(fit, ends[-end], component), drop = FALSE]
        scores[rowSums(seen) > 0, scored] <- NA
      }
    }
    unknown <- with_descendants(fit, unknown_variables(fit, component), component)
    scores[rowSums(present) > 0, which(factors %in% unknown)] <- NA
  }
  scores
}

#' A sentence on the terms that were left out, or `NULL`
#' @param fit A fit.
#' @noRd
describe_absent <- function(fit) {
  rows <- absent_rows(fit)
  if (length(rows$op) > 0L) {
    count <- max(rows$absent)
    names <- row_names(with_absent_free(fit), length(fit$results$theta) + seq_len(count))
    paste0(
      "Nobody has the scores that could show ",
      name_list(names),
      ", so ",
      if (count == 1L) "this parameter is" else paste("these", count, "parameters are"),
      " left out of the estimates and the degrees of freedom."
    )
  }
}

#' @param column A vector.
#' @noRd
is_empty_column <- function(column) {
  anyNA(column[1L]) && all(is.na(column))
}
