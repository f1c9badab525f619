# The null distribution of the test of fit, and the indices of true models. All data are simulated.

# One factor at each wave, with linear growth. The result has a column for each item and wave.
simulate_growth_items <- function(n, item_count = 4L, wave_count = 4L) {
  latent <- rnorm(n) +
    outer(rnorm(n, 0.3, 0.2), seq_len(wave_count) - 1) +
    rnorm(n * wave_count, 0, 0.5)
  waves <- rep(seq_len(wave_count), each = item_count)
  scores <- 0.8 * latent[, waves] + rnorm(n * length(waves), 0, 0.6)
  colnames(scores) <- paste0(letters[seq_len(item_count)], "_", waves)
  scores
}

# Standardized items of one factor. `draw` returns `n` values with mean 0 and variance 1.
simulate_factor_items <- function(n, item_count, loading = 0.7, draw = rnorm) {
  scores <- loading * draw(n) + sqrt(1 - loading^2) * replicate(item_count, draw(n))
  colnames(scores) <- paste0("y", seq_len(item_count))
  scores
}

add_missing_values <- function(scores, rate) {
  replace(scores, runif(length(scores)) < rate, NA)
}

# About 40% drop out by the last wave, with a hazard that rises with the previous wave's scores.
add_dropout <- function(scores) {
  waves <- as.integer(sub(".*_", "", colnames(scores)))
  hazard <- 1 - 0.6^(1 / (max(waves) - 1))
  is_present <- rep(TRUE, nrow(scores))
  for (wave in 2:max(waves)) {
    previous <- c(scale(rowMeans(scores[, waves == wave - 1L, drop = FALSE])))
    is_present <- is_present & runif(nrow(scores)) > pnorm(sqrt(2) * qnorm(hazard) + previous)
    scores[!is_present, waves == wave] <- NA
  }
  scores
}

categorize_scores <- function(scores, thresholds) {
  scores[] <- findInterval(scores, thresholds)
  scores
}

fit_one_factor <- function(scores, ..., design = NULL) {
  data <- data.frame(c(as.data.frame(scores), design))
  fit_sem(paste("f =~", paste(colnames(scores), collapse = " + ")), data, ...)
}

fit_growth <- function(scores, ..., design = NULL) {
  items <- unique(sub("_.*", "", colnames(scores)))
  sogmm(list(f = items), data.frame(c(as.data.frame(scores), design)), ...)
}

fit_groups <- function(scores, group_count, ...) {
  design <- list(group = rep_len(seq_len(group_count), nrow(scores)))
  fit_one_factor(scores, group = "group", design = design, ...)
}

fit_clusters <- function(cluster_count, size, item_count, transform = identity, ...) {
  cluster <- rep(seq_len(cluster_count), each = size)
  draw <- function(n) rnorm(cluster_count, 0, sqrt(0.3))[cluster] + rnorm(n, 0, sqrt(0.7))
  scores <- transform(simulate_factor_items(length(cluster), item_count, 0.6, draw))
  fit_one_factor(scores, cluster = "cluster", design = list(cluster = cluster), ...)
}

list_fit_test_designs <- function() {
  draw_skewed <- function(n) (rchisq(n, 4) - 4) / sqrt(8)
  draw_weights <- function(n) list(weight = exp(rnorm(n, 0, 0.5)))
  as_likert <- function(scores) categorize_scores(scores, c(-0.8, 0, 0.9))
  invariant <- c("loadings", "intercepts", "residuals")
  list(
    "ML, 16 variables, N 100" = \() fit_growth(simulate_growth_items(100)),
    "ML, 16 variables, N 100, 20% missing" = \() {
      fit_growth(add_missing_values(simulate_growth_items(100), 0.2))
    },
    "ML, sparse waves" = \() {
      scores <- rnorm(400) + outer(rnorm(400, -0.3, 0.2), 0:6) + rnorm(2800)
      scores[, c(3, 5, 6)] <- add_missing_values(scores[, c(3, 5, 6)], 0.972)
      colnames(scores) <- paste0("y_", 0:6)
      fit_growth(scores, residuals = "equal")
    },
    "ML, dropout" = \() fit_growth(add_dropout(simulate_growth_items(200))),
    "ML, dropout, one item" = \() fit_growth(add_dropout(simulate_growth_items(200, 1L))),
    "ML, dropout and 25% missing" = \() {
      fit_growth(add_missing_values(add_dropout(simulate_growth_items(120)), 0.25))
    },
    "ML, 40 variables, 15% missing" = \() {
      fit_one_factor(add_missing_values(simulate_factor_items(200, 40), 0.15))
    },
    "ML, 60 variables" = \() fit_one_factor(simulate_factor_items(200, 60)),
    "ML, 20 invariant groups" = \() {
      fit_groups(simulate_factor_items(4000, 10), 20, group_equal = invariant)
    },
    "MLR, skewed, 2 df" = \() {
      fit_one_factor(simulate_factor_items(200, 4, draw = draw_skewed), estimator = "MLR")
    },
    "MLR, skewed, 20 variables" = \() {
      fit_one_factor(simulate_factor_items(200, 20, draw = draw_skewed), estimator = "MLR")
    },
    "MLR, skewed, 10 invariant groups" = \() {
      scores <- simulate_factor_items(2000, 6, draw = draw_skewed)
      fit_groups(scores, 10, group_equal = invariant, estimator = "MLR")
    },
    "MLR, weights, dropout" = \() {
      scores <- add_dropout(simulate_growth_items(200, 3L))
      fit_growth(scores, weights = "weight", design = draw_weights(200))
    },
    "MLR, dropout, one item" = \() {
      fit_growth(add_dropout(simulate_growth_items(300, 1L)), estimator = "MLR")
    },
    "MLR, 30 clusters, 15 variables" = \() fit_clusters(30, 10, 15),
    "MLR, 50 clusters, 2 df" = \() fit_clusters(50, 5, 4),
    "ordinal ML, 10 rare binary items" = \() {
      scores <- categorize_scores(simulate_factor_items(200, 10), 1)
      fit_one_factor(replace(scores, 1:2, NA), ordered = TRUE)
    },
    "ordinal ML, dropout" = \() {
      fit_growth(add_dropout(as_likert(simulate_growth_items(200, 3L, 3L))), ordered = TRUE)
    },
    "ordinal ML, dropout, one item" = \() {
      fit_growth(add_dropout(as_likert(simulate_growth_items(300, 1L))), ordered = TRUE)
    },
    "ordinal ML, 6 groups" = \() {
      scores <- add_missing_values(as_likert(simulate_factor_items(1200, 5)), 0.15)
      fit_groups(scores, 6, ordered = TRUE)
    },
    "ordinal ML, weights" = \() {
      scores <- add_missing_values(as_likert(simulate_factor_items(200, 6)), 0.15)
      fit_one_factor(scores, ordered = TRUE, weights = "weight", design = draw_weights(200))
    },
    "censored ML" = \() {
      scores <- pmax(simulate_factor_items(200, 8), -0.4)
      fit_one_factor(scores, family = "censored", limits = c(-0.4, NA))
    },
    "WLSMV, 2 df" = \() fit_one_factor(as_likert(simulate_factor_items(200, 4)), ordered = TRUE),
    "WLSMV, 10 rare binary items" = \() {
      fit_one_factor(categorize_scores(simulate_factor_items(200, 10), 1), ordered = TRUE)
    },
    "WLSMV, 20 items" = \() {
      fit_one_factor(as_likert(simulate_factor_items(200, 20)), ordered = TRUE)
    },
    "WLSMV, growth" = \() fit_growth(as_likert(simulate_growth_items(200, 3L)), ordered = TRUE),
    "WLSMV, 12 groups" = \() {
      fit_groups(as_likert(simulate_factor_items(2400, 6)), 12, ordered = TRUE)
    },
    "WLSMV, 12 invariant groups" = \() {
      scores <- as_likert(simulate_factor_items(2400, 6))
      fit_groups(scores, 12, ordered = TRUE, group_equal = c("thresholds", "loadings"))
    },
    "WLSMV, 40 clusters" = \() fit_clusters(40, 8, 8, as_likert, ordered = TRUE)
  )
}

# `pattern` selects the designs by name.
calibrate_fit_tests <- function(sample_count, pattern = "") {
  designs <- list_fit_test_designs()
  designs <- designs[grepl(pattern, names(designs))]
  summarize_design <- function(fit_sample) {
    results <- do.call(
      rbind,
      lapply(seq_len(sample_count), function(seed) {
        set.seed(seed)
        glance(suppressWarnings(suppressMessages(fit_sample())))
      })
    )
    tested <- results[!is.na(results$p.value), ]
    c(
      tested = nrow(tested),
      size = mean(tested$p.value < 0.05),
      chisq = mean(pchisq(tested$chisq, tested$df) > 0.95, na.rm = TRUE),
      mean_p = mean(tested$p.value),
      above_95 = mean(tested$p.value > 0.95),
      ks_p = suppressWarnings(ks.test(tested$p.value, "punif")$p.value),
      rmsea_low = mean(tested$rmsea.conf.low > 0),
      low_cfi = mean(tested$cfi < 0.95)
    )
  }
  table <- t(vapply(designs, summarize_design, numeric(8L)))
  print(round(table, 3L), width = 140L)
  stopifnot(table[, "size"] >= 0.02, table[, "size"] <= 0.09, table[, "rmsea_low"] <= 0.1)
}

# One factor is fitted to two that correlate .8. The population's RMSEA comes from factanal().
calibrate_robust_rmsea <- function(sample_count) {
  loadings <- 0.7 * diag(2L)[rep(1:2, each = 4L), ]
  population <- loadings %*% matrix(c(1, 0.8, 0.8, 1), 2L) %*% t(loadings) + diag(0.51, 8L)
  truth <- sqrt(factanal(covmat = population, factors = 1L)$criteria[["objective"]] / 20)
  simulate_scores <- function(n, draw = rnorm) {
    scores <- replicate(8L, draw(n)) %*% chol(population)
    `colnames<-`(scores, paste0("y", 1:8))
  }
  fit_clustered <- function(cluster_count, size) {
    cluster <- rep(seq_len(cluster_count), each = size)
    draw <- function(n) rnorm(cluster_count, 0, sqrt(0.3))[cluster] + rnorm(n, 0, sqrt(0.7))
    scores <- simulate_scores(length(cluster), draw)
    fit_one_factor(scores, cluster = "cluster", design = list(cluster = cluster))
  }
  designs <- list(
    "heavy tails" = \() {
      fit_one_factor(simulate_scores(500) / sqrt(rchisq(500, 8) / 8), estimator = "MLR")
    },
    "20% missing" = \() {
      fit_one_factor(add_missing_values(simulate_scores(500), 0.2), estimator = "MLR")
    },
    "weights" = \() {
      fit_one_factor(simulate_scores(500), weights = "weight", design = list(weight = rexp(500)))
    },
    "30 clusters of 20" = \() fit_clustered(30, 20),
    "100 clusters of 40" = \() fit_clustered(100, 40)
  )
  summarize_design <- function(fit_sample) {
    results <- do.call(
      rbind,
      lapply(seq_len(sample_count), function(seed) {
        set.seed(seed)
        glance(suppressWarnings(suppressMessages(fit_sample())))
      })
    )
    c(
      truth = truth,
      median = median(results$rmsea),
      too_high = mean(results$rmsea.conf.low > truth),
      too_low = mean(results$rmsea.conf.high < truth)
    )
  }
  table <- t(vapply(designs, summarize_design, numeric(4L)))
  print(round(table, 3L))
  stopifnot(table[, "too_high"] + table[, "too_low"] <= 0.15)
}
