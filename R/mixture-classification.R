#' How well persons can be assigned to classes
#'
#' @param x A mixture's fit, or a numeric matrix of posterior probabilities, persons by classes.
#' @return A list:
#' * `counts` and `proportions`: the classes' expected sizes, from the posteriors.
#' * `proportions_by_group`: for a fit with known groups, the classes' shares in each.
#' * `assigned`: how many persons have each class as their likeliest.
#' * `entropy`: from 0, for classes that the data cannot tell apart, to 1.
#' * `average_posteriors`: by assigned class (rows), the mean posterior of each class.
#' * `probabilities`: by true class (rows), the chance of being assigned to each class.
#' * `bch_weights`: by assigned class (rows), a person's weight in each class. It is the inverse
#'   of `probabilities`, and `NA` if there is none.
#' @seealso [predict.longfactor_fit()] for each person's posteriors.
#' @examples
#' classification(rbind(c(0.9, 0.1), c(0.8, 0.2), c(0.3, 0.7)))
#' @export
classification <- function(x) {
  if (inherits(x, "longfactor_fit")) {
    return(
      as_fit(x)$results$classification %||%
        refuse("bad_argument", "A fit with two or more classes is needed.")
    )
  }
  posteriors <- if (is.data.frame(x)) as.matrix(x) else x
  valid <- is.matrix(posteriors) && is.numeric(posteriors) && ncol(posteriors) > 1L
  totals <- if (valid) rowSums(posteriors)
  if (!valid || all(is.na(totals)) || any(posteriors < 0, abs(totals - 1) > 0.01, na.rm = TRUE)) {
    refuse(
      "bad_argument",
      "{.arg x} must be a mixture, or probabilities that sum to 1 in each row."
    )
  }
  classify(posteriors)
}

#' @param posteriors A numeric matrix of persons by classes, with `NA` for those left out.
#' @param weights A numeric vector of sampling weights, or `NULL`.
#' @noRd
classify <- function(posteriors, weights = NULL) {
  kept <- stats::complete.cases(posteriors)
  posteriors <- posteriors[kept, , drop = FALSE]
  weights <- if (is.null(weights)) rep(1L, sum(kept)) else weights[kept]
  classes <- paste(seq_len(ncol(posteriors)))
  likeliest <- likeliest_class(posteriors)
  sums <- matrix(
    0,
    length(classes),
    length(classes),
    dimnames = list(assigned = classes, class = classes)
  )
  found <- rowsum(weights * posteriors, likeliest)
  sums[rownames(found), ] <- found
  assigned <- c(tapply(weights, factor(likeliest, seq_along(classes)), sum, default = 0L))
  counts <- colSums(sums)
  probabilities <- t(sums) / counts
  uncertainty <- -sum(weights * posteriors * log(posteriors), na.rm = TRUE)
  invertible <- all(counts > 0) && rcond(probabilities) > 1e-10
  list(
    counts = counts,
    proportions = counts / sum(counts),
    assigned = assigned,
    entropy = 1 - uncertainty / (nrow(posteriors) * log(length(classes))),
    average_posteriors = sums / assigned,
    probabilities = probabilities,
    bch_weights = if (invertible) solve(probabilities) else sums * NA
  )
}

#' @param posteriors A numeric matrix of persons by classes.
#' @noRd
likeliest_class <- function(posteriors) {
  max.col(posteriors, ties.method = "first")
}

#' A fresh mixture's classification; with groups, also each one's `proportions_by_group`
#' @param fit A mixture with its results.
#' @param data A list, as `model_data()` returns it.
#' @noRd
classify_persons <- function(fit, data) {
  posteriors <- posteriors_at(fit, data)
  weights <- person_weights(data, !is.na(posteriors[, 1L]))
  found <- classify(posteriors, weights)
  if (!is.null(fit$groups)) {
    kept <- !is.na(posteriors[, 1L])
    sums <- rowsum(((weights %||% 1) * posteriors)[kept, ], data$group[kept])
    dimnames(sums) <- list(group = fit$groups, class = names(found$counts))
    found$proportions_by_group <- proportions(sums, 1L)
  }
  found
}

#' Persons by classes
#' @inheritParams classify_persons
#' @param theta A numeric vector of parameters.
#' @noRd
posteriors_at <- function(fit, data, theta = fit$results$theta) {
  estimates <- list(model = engine_model(fit), theta = theta)
  call_engine("score", list(estimates = estimates, latents = integer()), fit, data)$scores
}

#' The sampling weights as the fit uses them, with a mean of 1 in each group; `NULL` without any
#' @inheritParams classify_persons
#' @param used A logical vector: the persons whom the fit used.
#' @noRd
person_weights <- function(data, used) {
  if (!is.null(data$weights)) {
    replace(
      data$weights,
      used,
      data$weights[used] / stats::ave(data$weights[used], data$group[used])
    )
  }
}
