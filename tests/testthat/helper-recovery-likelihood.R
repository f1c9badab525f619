# The log-likelihood of a design's true parameters, in base R. It is exact for normal items. For
# other items each person's likelihood is an unbiased Monte Carlo estimate.

recovery_draw_count <- 32L

compute_true_log_likelihood <- function(design) {
  compute_densities <- if (design$family == "normal") {
    compute_normal_densities
  } else if (is_count_family(design$family) || design$family == "logit") {
    estimate_importance_densities
  } else {
    estimate_ghk_densities
  }
  groups <- split(design$data, rep(seq_len(design$group_count), design$group_sizes))
  totals <- vapply(seq_along(groups), FUN.VALUE = 0, function(group) {
    scores <- as.matrix(groups[[group]][c(design$columns)])
    components <- if (design$class_count > 1L) seq_len(design$class_count) else group
    densities <- vapply(components, compute_densities, numeric(nrow(scores)), scores, design)
    weights <- groups[[group]]$weight
    log_densities <- log(densities %*% design$class_shares[[group]])
    if (is.null(weights)) sum(log_densities) else sum(weights * log_densities) / mean(weights)
  })
  sum(totals)
}

# Calls `compute(scores, mean, root, columns)` for each missing-data pattern's observed columns.
apply_by_pattern <- function(scores, moments, compute) {
  densities <- numeric(nrow(scores))
  patterns <- drop(is.na(scores) %*% 2^seq_len(ncol(scores)))
  for (rows in split(seq_along(patterns), match(patterns, patterns))) {
    columns <- which(!is.na(scores[rows[1L], ]))
    root <- chol(moments$covariance[columns, columns])
    observed <- scores[rows, columns, drop = FALSE]
    densities[rows] <- compute(observed, moments$mean[columns], root, columns)
  }
  densities
}

compute_normal_densities <- function(component, scores, design) {
  apply_by_pattern(scores, design$moments[[component]], function(scores, mean, root, columns) {
    deviates <- backsolve(root, t(scores) - mean, transpose = TRUE)
    exp(colSums(stats::dnorm(deviates, log = TRUE))) / prod(diag(root))
  })
}

# The Geweke-Hajivassiliou-Keane simulator, for probit, censored and normal items.
estimate_ghk_densities <- function(component, scores, design) {
  apply_by_pattern(scores, design$moments[[component]], function(scores, mean, root, columns) {
    count <- nrow(scores) * recovery_draw_count
    deviates <- matrix(0, count, length(columns))
    weights <- rep(1, count)
    for (index in seq_along(columns)) {
      item <- row(design$columns)[columns[index]]
      score <- rep(scores[, index], recovery_draw_count)
      limits <- get_response_limits(score, item, design)
      center <- mean[index] + drop(deviates %*% root[, index])
      lower <- (limits$lower - center) / root[index, index]
      upper <- (limits$upper - center) / root[index, index]
      below <- stats::pnorm(lower)
      mass <- stats::pnorm(upper) - below
      strata <- rep(sample.int(recovery_draw_count), each = nrow(scores)) - stats::runif(count)
      drawn <- stats::qnorm(below + mass * strata / recovery_draw_count)
      is_exact <- lower == upper
      drawn[is_exact] <- lower[is_exact]
      mass[is_exact] <- stats::dnorm(lower[is_exact]) / root[index, index]
      deviates[, index] <- pmin(pmax(drawn, -9), 9)
      weights <- weights * mass
    }
    rowMeans(matrix(weights, nrow(scores)))
  })
}

# The interval of the latent response that each score stands for.
get_response_limits <- function(score, item, design) {
  if (is_ordinal_family(design$items$family[item])) {
    cuts <- c(-Inf, design$thresholds[[item]], Inf)
    return(list(lower = cuts[score + 1L], upper = cuts[score + 2L]))
  }
  is_censored <- design$family == "censored" & score <= design$floors[item]
  list(lower = replace(score, is_censored, -Inf), upper = score)
}

# A function of the responses (persons by columns) that gives each score's log probability.
build_log_probability <- function(component, scores, design) {
  if (design$family == "logit") {
    limits <- lapply(seq_len(ncol(scores)), function(column) {
      get_response_limits(scores[, column], row(design$columns)[column], design)
    })
    lower <- unlist(lapply(limits, `[[`, "lower"))
    upper <- unlist(lapply(limits, `[[`, "upper"))
    return(function(responses) {
      log(stats::plogis(upper - responses) - stats::plogis(lower - responses))
    })
  }
  size <- 1 / get_count_parameter(design, component, "dispersion")[col(scores)]
  inflation <- get_count_parameter(design, component, "inflation")[col(scores)]
  function(responses) {
    counted <- stats::dnbinom(c(scores), size, mu = exp(c(responses)))
    matrix(log(inflation * (scores == 0) + (1 - inflation) * counted), nrow(scores))
  }
}

# Importance sampling for counts and logit items, from a normal proposal near each person's mode.
estimate_importance_densities <- function(component, scores, design) {
  moments <- design$moments[[component]]
  root <- chol(moments$covariance)
  log_probability <- build_log_probability(component, scores, design)
  evaluate <- function(deviates, step = 0) {
    responses <- deviates %*% root + rep(moments$mean, each = nrow(scores)) + step
    replace(pmax(log_probability(responses), -700), is.na(scores), 0)
  }
  modes <- matrix(0, nrow(scores), ncol(scores))
  curvatures <- (2 * evaluate(modes) - evaluate(modes, 0.01) - evaluate(modes, -0.01)) / 1e-4
  precision <- diag(ncol(scores)) + root %*% (pmax(colMeans(curvatures), 0) * t(root))
  for (iteration in 1:8) {
    gradients <- tcrossprod((evaluate(modes, 1e-4) - evaluate(modes)) / 1e-4, root) - modes
    modes <- modes + pmin(pmax(0.5 * gradients %*% solve(precision), -0.5), 0.5)
  }
  proposal_root <- chol(solve(precision))
  weights <- replicate(recovery_draw_count, {
    noise <- matrix(stats::rnorm(length(scores)), nrow(scores))
    deviates <- modes + noise %*% proposal_root
    exp(rowSums(evaluate(deviates) + (noise^2 - deviates^2) / 2))
  })
  rowMeans(weights) * prod(diag(proposal_root))
}
