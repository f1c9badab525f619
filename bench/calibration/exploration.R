# The size of explore_mmod()'s tests of a true model at each order, and how often its parallel
# analysis keeps the true numbers of factors. All data are simulated.

# Items by waves, with a level and a slope for each factor, and a stable part for each item.
simulate_exploration_scores <- function(design) {
  count <- design$persons
  factor <- rep_len(seq_len(design$factors), length(design$loadings))
  draw_factors <- function(sd) {
    sd * (0.6 * rnorm(count) + 0.8 * matrix(rnorm(count * design$factors), count))[, factor]
  }
  level <- draw_factors(0.7)
  slope <- draw_factors(design$slope_sd)
  stable <- matrix(rnorm(length(level), sd = 0.5), count)
  waves <- lapply(design$times, function(time) {
    t(t(level + time * slope) * design$loadings) + stable + rnorm(length(level), sd = 0.6)
  })
  scores <- do.call(cbind, waves)
  colnames(scores) <- outer(letters[seq_along(factor)], seq_along(waves), paste, sep = "_")
  if (!is.null(design$cuts)) {
    scores[] <- findInterval(scores, design$cuts)
  }
  first <- seq_along(factor)
  if (design$missing == "MCAR") {
    scores[runif(length(scores)) < 0.1] <- NA
    scores[runif(count) < 0.4, ncol(scores) + 1L - first] <- NA
  } else if (design$missing == "MAR") {
    scores[runif(count) < plogis(2 * scale(rowMeans(scores[, first])) - 0.6), -first] <- NA
  }
  panel(as.data.frame(scores))
}

calibrate_exploration <- function(samples, selected = TRUE) {
  base <- list(persons = 500L, factors = 1L, loadings = rep(1, 6L), times = -1:1, slope_sd = 0.5)
  likert <- c(-0.8, 0, 0.8)
  unequal <- seq(0.7, 1.4, length.out = 8L)
  designs <- list(
    "ordinal, complete" = list(cuts = likert, missing = "none"),
    "continuous, MCAR" = list(missing = "MCAR"),
    "continuous, MAR" = list(missing = "MAR"),
    "skewed ordinal, two factors, growing variances" = list(
      cuts = c(0, 0.7, 1.4),
      missing = "none",
      factors = 2L,
      loadings = unequal,
      times = c(0, 2)
    ),
    "ordinal, MAR, no slope factor" = list(
      cuts = likert,
      missing = "MAR",
      times = 0:1,
      slope_sd = 0
    ),
    "ordinal, MAR" = list(cuts = likert, missing = "MAR")
  )
  analyse_sample <- function(seed, design) {
    set.seed(seed)
    factors <- design$factors * c(1L, design$slope_sd > 0)
    result <- suppressMessages(explore_mmod(
      simulate_exploration_scores(design),
      factors = factors,
      max_order = 1L,
      ordered = !is.null(design$cuts),
      draws = if (design$missing == "none") 20L else 100L
    ))
    kept <- with(attr(result, "eigenvalues"), tapply(keep, order, sum))
    c(result$p.value < 0.05, kept == factors, is.na(result$p.value[1L]))
  }
  rates <- lapply(names(designs[selected]), function(name) {
    design <- utils::modifyList(base, designs[[name]])
    rates <- rowMeans(vapply(seq_len(samples), analyse_sample, logical(5L), design), na.rm = TRUE)
    cat(sprintf(
      "%s: levels, slopes rejected %.1f%%, %.1f%%; count right %.1f%%, %.1f%%; no test %.1f%%\n",
      name,
      100 * rates[1L],
      100 * rates[2L],
      100 * rates[3L],
      100 * rates[4L],
      100 * rates[5L]
    ))
    rates[1:2]
  })
  rates <- stats::na.omit(unlist(rates))
  stopifnot(rates >= 0.02, rates <= 0.09)
}
