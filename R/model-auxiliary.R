#' Add the user's auxiliary variables to a specification
#'
#' Each is regressed on all the outcomes and covariates, alike in every class. That restricts
#' nothing, so with complete data the other estimates stay as they are.
#' @param spec A specification, whose table has the rows of each class or group.
#' @noRd
add_auxiliary <- function(spec) {
  if (is.null(spec$arguments$auxiliary)) {
    return(spec)
  }
  source <- data_source(spec$data)
  predictors <- describe_predictors(spec$arguments$auxiliary, source, "auxiliary")
  names <- predictors$names
  variables <- spec$variables
  used <- intersect(names, c(variables$outcomes, variables$covariates))
  if (length(used) > 0L) {
    refuse("bad_model", "{.val {used}} {?is/are} in the model, and so cannot be auxiliary.")
  }
  # A score that few persons have would explain them perfectly.
  answered <- vapply(
    variables$outcomes,
    function(name) sum(!is.na(key_column(source, name, ""))),
    0
  )
  origins <- c(variables$outcomes[answered >= 20], variables$covariates)
  rows <- bind_rows(
    new_rows(rep(names, each = length(origins)), "~", origins),
    new_rows(names, "~1", ""),
    new_rows(c(names, pair_members(names, 1L)), "~~", c(names, pair_members(names, 2L)))
  )
  rows$role[] <- "auxiliary"
  rows$shown[] <- FALSE
  rows$label[] <- if (is_mixture(spec)) row_keys(rows) else ""
  rows <- number_parameters(in_groups(rows, count_stated(spec)))
  rows$parameter <- rows$parameter + max(spec$table$parameter)
  table <- bind_rows(spec$table, rows[names(spec$table)])
  spec$table <- take_rows(table, order(table$group))
  spec$variables$outcomes <- c(variables$outcomes, names)
  spec$predictors$auxiliary <- predictors
  spec
}

#' Replace the columns behind the auxiliary variables by values that follow the drawn scores
#'
#' A plain numeric variable takes the model's draw. A category or a transformed variable takes the
#' value of a donor among the persons.
#' @param columns A list of the persons' columns.
#' @param drawn A data frame of drawn outcomes.
#' @param model_columns A list of numeric vectors, which includes the model's covariates.
#' @param fit A fit.
#' @noRd
redraw_auxiliary <- function(columns, drawn, model_columns, fit) {
  predictors <- fit$predictors$auxiliary
  if (is.null(predictors)) {
    return(columns)
  }
  design <- predictor_columns(predictors, new_scores(columns, nrow(drawn)))
  labels <- attr(predictors$terms, "term.labels")
  variables <- lapply(labels, function(label) all.vars(str2lang(label)))
  variables <- variables[match(attr(design, "variable"), gsub("`", "", labels, fixed = TRUE))]
  scores <- drawn[setdiff(fit$variables$outcomes, names(design))]
  causes <- data.matrix(list2DF(c(scores, model_columns[fit$variables$covariates])))
  fit$predictors$auxiliary <- NULL
  for (name in setdiff(all.vars(predictors$terms), list_exogenous_columns(fit))) {
    counts <- ifelse(vapply(variables, is.element, NA, el = name), lengths(variables), Inf)
    terms <- names(design)[counts == min(counts)]
    observed <- do.call(cbind, design[terms])
    columns[[name]] <- if (name %in% terms) {
      drawn[[name]]
    } else if (all(observed %in% c(0, 1, NA))) {
      columns[[name]][draw_category_donors(observed, as.matrix(drawn[terms]), causes)]
    } else {
      columns[[name]][find_nearest_donors(observed[, 1L], drawn[[terms[1L]]])]
    }
  }
  columns
}

#' For each drawn value, the index of the nearest observed one
#' @param observed,drawn Numeric vectors.
#' @noRd
find_nearest_donors <- function(observed, drawn) {
  donors <- order(observed, na.last = NA)
  sorted <- observed[donors]
  donors[findInterval(drawn, (sorted[-1L] + sorted[-length(sorted)]) / 2) + 1L]
}

#' For each person, the index of a donor from a category that is drawn by linear probabilities
#'
#' Those keep the dummy variables' covariances with the scores, unless they leave 0 to 1.
#' @param observed,drawn Numeric matrices of persons by dummy variables.
#' @param causes A numeric matrix: the drawn scores, and the covariates.
#' @noRd
draw_category_donors <- function(observed, drawn, causes) {
  rows <- which(stats::complete.cases(drawn))
  causes <- scale(causes[rows, , drop = FALSE], scale = FALSE)
  expected <- qr.fitted(
    qr(cbind(1, replace(causes, is.na(causes), 0))),
    drawn[rows, , drop = FALSE]
  )
  weights <- pmax(cbind(1 - rowSums(expected), expected), 0)
  cumulative <- weights %*% upper.tri(diag(ncol(weights)), diag = TRUE)
  category <- rowSums(cumulative < stats::runif(length(rows)) * rowSums(weights))
  observed_category <- c(observed %*% seq_len(ncol(observed)))
  donors <- rep(NA_integer_, nrow(drawn))
  for (value in intersect(category, observed_category)) {
    pool <- which(observed_category == value)
    donors[rows[category == value]] <- pool[sample.int(length(pool), sum(category == value), TRUE)]
  }
  donors
}
