# The recovery suite's simulator, in base R.

# A data frame of all groups, in their order.
simulate_recovery_data <- function(design) {
  groups <- lapply(seq_len(design$group_count), function(group) {
    persons <- draw_persons(design, group)
    scores <- delete_scores(draw_scores(design, persons), design)
    scores[, design$absent_columns[[group]]] <- NA
    data <- as.data.frame(scores)
    if (design$builder == "fit_twin") {
      data$zygosity <- c("MZ", "DZ")[group]
    } else if (design$group_count > 1L) {
      data$site <- sprintf("site%02d", group)
    }
    data$weight <- if (design$has_weights) persons$weight
    data$school <- if (design$has_clusters) persons$cluster
    data
  })
  do.call(rbind, groups)
}

recovery_cluster_count <- 60L

# Each person's `component`, `cluster`, `weight` and standard normal `deviates`.
#
# Clusters cross groups and explain 15% of every deviate's variance. Selection depends on the first
# deviate, so an analysis that ignores the weights is biased.
draw_persons <- function(design, group) {
  size <- design$group_sizes[group]
  pool_size <- size * if (design$has_weights) 4L else 1L
  draw_deviates <- function(count) matrix(stats::rnorm(count * length(design$columns)), count)
  deviates <- draw_deviates(pool_size)
  cluster <- sample.int(recovery_cluster_count, pool_size, replace = TRUE)
  if (design$has_clusters) {
    effects <- withr::with_seed(design$cluster_seed, draw_deviates(recovery_cluster_count))
    deviates <- sqrt(0.85) * deviates + sqrt(0.15) * effects[cluster, ]
  }
  probability <- if (design$has_weights) 0.3 + 0.6 * stats::pnorm(deviates[, 1L]) else 1
  selected <- which(stats::runif(pool_size) <= probability)[seq_len(size)]
  classes <- sample.int(design$class_count, size, replace = TRUE, design$class_shares[[group]])
  list(
    component = if (design$class_count > 1L) classes else rep(group, size),
    cluster = cluster[selected],
    weight = 1 / probability[selected],
    deviates = deviates[selected, ]
  )
}

# One component's dispersion or inflation of each column, or 0.
get_count_parameter <- function(design, component, name) {
  terms <- design$terms
  rows <- which(terms$rhs == name & terms$component == component)
  if (length(rows) == 0L) {
    return(numeric(length(design$columns)))
  }
  terms$value[rows][match(design$columns, terms$lhs[rows])]
}

draw_scores <- function(design, persons) {
  scores <- persons$deviates
  colnames(scores) <- design$columns
  for (component in unique(persons$component)) {
    rows <- persons$component == component
    moments <- design$moments[[component]]
    responses <- t(moments$mean + t(scores[rows, ] %*% chol(moments$covariance)))
    dispersions <- get_count_parameter(design, component, "dispersion")
    inflations <- get_count_parameter(design, component, "inflation")
    for (column in seq_along(design$columns)) {
      item <- row(design$columns)[column]
      response <- responses[, column]
      scores[rows, column] <- switch(
        design$items$family[item],
        normal = response,
        censored = pmax(response, design$floors[item]),
        ordinal = findInterval(response, design$thresholds[[item]]),
        logit = findInterval(response + stats::rlogis(sum(rows)), design$thresholds[[item]]),
        draw_counts(exp(response), dispersions[column], inflations[column])
      )
    }
  }
  scores
}

draw_counts <- function(rates, dispersion, inflation) {
  if (dispersion > 0) {
    rates <- rates * stats::rgamma(length(rates), 1 / dispersion, 1 / dispersion)
  }
  stats::rpois(length(rates), rates) * (stats::runif(length(rates)) > inflation)
}

# "random" deletes scores completely at random. Under "dropout", a person leaves with a probability
# that rises with the first item at the wave before; at one occasion, the later items go together.
delete_scores <- function(scores, design) {
  if (design$missingness == "random") {
    scores[stats::runif(length(scores)) < stats::runif(1L, 0.02, 0.15) & col(scores) > 1L] <- NA
  } else if (design$missingness == "dropout") {
    blocks <- if (design$wave_count > 1L) {
      split(c(design$columns), col(design$columns))
    } else {
      split(c(design$columns), seq_along(design$columns) > length(design$columns) / 2)
    }
    hazard <- 1 - stats::runif(1L, 0.6, 0.8)^(1 / (length(blocks) - 1L))
    has_left <- logical(nrow(scores))
    for (index in seq_along(blocks)[-1L]) {
      previous <- drop(scale(scores[, blocks[[index - 1L]][1L]]))
      probability <- stats::plogis(stats::qlogis(hazard) + 0.8 * pmin(previous, 2))
      has_left <- has_left | stats::runif(nrow(scores)) < probability
      scores[has_left, blocks[[index]]] <- NA
    }
  }
  scores
}
