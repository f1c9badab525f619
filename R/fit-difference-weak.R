# The loadings of a weak factor are free to fit noise, so a model that frees them gains far more
# than a chi-square allows. Each test here takes `wide` and `narrow`, two nested fits, and `plain`,
# a list with their `statistic`, `df.diff` and `p.value`. It returns a `p.value` that keeps its
# level, with its `reference` in words, or `NULL` where it does not apply.

# A factor is weak below this strength, as the engine measures it. The plain test of equal loadings
# rejects about 14% of true models at a strength of 9, and 7% at 16.
weak_strength <- 12

# The plain p-value stands unless the score test's is this many times as large.
tolerated_ratio <- 1.2

# The bootstrap stops once this many draws reach the statistic (Besag and Clifford).
bootstrap_hits <- 10L
bootstrap_draws <- 199L

# An exploratory factor can take up any misfit, so it is needed just if the smaller model misfits.
extra_factor_test <- function(wide, narrow, plain) {
  factors <- lapply(list(wide, narrow), function(fit) unlist(fit$rotation$blocks))
  if (all(lengths(factors) > 0L) && diff(lengths(factors)) != 0L) {
    list(
      p.value = max(plain$p.value, fit_p_value(narrow)),
      reference = paste(
        "at least that of the smaller model's own test of fit, because the difference between",
        "numbers of exploratory factors has no chi-square distribution."
      )
    )
  }
}

weak_factor_test <- function(wide, narrow, plain) {
  # No wider model gains more than the saturated one, so such a statistic is beyond doubt.
  decisive <- isTRUE(upper_tail(plain$statistic, narrow$results$indices$df) < 0.001)
  if (decisive || !(has_weak_factor(wide) || has_weak_factor(narrow))) {
    return(NULL)
  }
  free_loadings <- function(fit) sum(fit$table$op == "=~" & fit$table$parameter > 0L)
  added <- free_loadings(wide) > free_loadings(narrow)
  score <- release_test(wide, narrow)
  cause <- "because a factor is too weak for the chi-square distribution to hold."
  if (isTRUE(score$df == plain$df.diff || !added && score$df %in% seq_len(plain$df.diff))) {
    # A smaller p-value is not taken: the score test ignores the bounds, so it also counts misfit
    # that no proper model takes up.
    p <- upper_tail(score$index, score$df)
    if (!isTRUE(p < tolerated_ratio * plain$p.value)) {
      list(p.value = p, reference = paste("that of the score test,", cause))
    }
  } else if (added && !is.na(plain$statistic)) {
    list(
      p.value = bootstrap_difference(wide, narrow, plain$statistic),
      reference = paste("from a parametric bootstrap,", cause)
    )
  }
}

#' @param fit A fit.
#' @noRd
has_weak_factor <- function(fit) {
  request <- list(
    estimates = engine_estimates(fit),
    persons = as.double(fit$results$counts$persons)
  )
  call_engine("strength", request, fit)$weakest < weak_strength
}

#' The score test, in the narrow model, of the parameters that only the wide one has
#' @return A list, as `score_tests()` returns it; `NULL` if the wide one has other factors.
#' @noRd
release_test <- function(wide, narrow) {
  cells <- function(table) {
    split(row_keys(table), table$parameter)[paste(seq_len(max(table$parameter)))]
  }
  table <- wide$table
  released <- which(!lapply(cells(table), sort) %in% lapply(cells(narrow$table), sort))
  rows <- take_rows(table, table$parameter %in% released)
  # Where constraints set the models apart, the freed rows are not the whole difference.
  alike <- identical(wide$constraints$expression, narrow$constraints$expression)
  if (alike && length(released) > 0L && all(wide$variables$latents %in% narrow$variables$latents)) {
    score_tests(narrow, rows, length(rows$op), tied = TRUE, held = integer())
  }
}

#' The share of data sets drawn from the narrow model in which the wide one gains as much
#' @param statistic A number.
#' @noRd
bootstrap_difference <- function(wide, narrow, statistic) {
  withr::local_seed(
    1L,
    .rng_kind = "Mersenne-Twister",
    .rng_normal_kind = "Inversion",
    .rng_sample_kind = "Rejection"
  )
  observed <- model_data(wide)
  fits <- lapply(list(wide, narrow), function(fit) {
    fit$variables[c("outcomes", "covariates")] <- wide$variables[c("outcomes", "covariates")]
    fit$rotation <- NULL
    fit
  })
  reached <- logical()
  for (draw in seq_len(bootstrap_draws)) {
    data <- redrawn_data(observed, simulate_once(narrow, NULL), wide)
    drawn <- tryCatch(
      difference_statistic(estimate(fits[[1L]], data), estimate(fits[[2L]], data), data),
      longfactor_error = function(error) NA
    )
    reached <- c(reached, (drawn >= statistic)[!is.na(drawn)])
    if (sum(reached) == bootstrap_hits) {
      return(mean(reached))
    }
  }
  mean(c(reached, TRUE))
}

#' The engine's data with drawn outcomes, which are missing where the observed ones are
#' @param observed A list, as `model_data()` returns it.
#' @param drawn A data frame, as `simulate_once()` returns it.
#' @param fit A fit to those data.
#' @noRd
redrawn_data <- function(observed, drawn, fit) {
  if (is.null(observed$columns)) {
    grouping <- list(labels = fit$groups, codes = if (!is.null(fit$groups)) as.integer(drawn$group))
    return(engine_data(as_scores(drawn), fit$variables, grouping, FALSE))
  }
  for (k in seq_along(fit$variables$outcomes)) {
    scores <- drawn[[fit$variables$outcomes[k]]]
    scores <- if (is.factor(scores)) as.integer(scores) - 1L else scores
    observed$columns[[k]] <- replace(scores, is.na(observed$columns[[k]]), NA)
  }
  observed
}
