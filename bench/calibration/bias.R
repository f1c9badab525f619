# One biased item of eight, or none. For each design: how often the search frees a sound item, and
# how often it finds the biased one.
calibrate_search <- function(samples) {
  source("tests/testthat/helper-bias.R", local = TRUE)
  quietly <- suppressMessages
  designs <- expand.grid(
    size = c(0, 0.15, 0.3),
    n = c(200L, 600L),
    over = c("waves", "groups", "orders")
  )
  for (k in seq_len(nrow(designs))) {
    design <- designs[k, ]
    over <- as.character(design$over)
    cat(
      over,
      "with N =",
      design$n,
      "and a bias of",
      design$size,
      "in the loading and the intercept\n"
    )
    report_shares(over_samples(samples, function() {
      found <- found_items(simulate_bias(design$n, over, design$size, design$size), over)
      c(sound = any(found != "y1" | design$size == 0), biased = "y1" %in% found)
    }))
  }
}

# Twins of five kinds, with and without C. Each result is a share of intervals that cover, or of
# true models that are rejected at 5%.
calibrate_sexes <- function(samples) {
  source("tests/testthat/helper-twin-peers.R", local = TRUE)
  rejects <- function(fit, ...) stats::anova(fit, stats::update(fit, ...))$p.value[2L] < 0.05
  for (shared in c(0.45, 0)) {
    cat("A path of", shared, "from C\n")
    report_shares(over_samples(samples, function() {
      twins <- simulate_sexed_twins(
        200L,
        function(sex, z) list(0.7, shared, 0.55),
        confounded = 0.3
      )
      total <- 0.49 + shared^2 + 0.55^2 + 0.09
      fit <- fit_twin("y", twins, sex = "sex")
      limits <- stats::confint(fit, c("a2(y, f)", "c2(y, m)"))
      truth <- c(0.49, shared^2) / total
      found <- twin_correlations(fit)
      alike <- (0.49 * c(1, 0.5) + shared^2) / total
      c(
        covers = limits[, 1L] <= truth & truth <= limits[, 2L],
        correlations = found$conf.low[c(1L, 5L)] < alike & alike < found$conf.high[c(1L, 5L)],
        assumptions = tidy(found, details = TRUE)$p.value[1:5] < 0.05,
        qualitative = rejects(fit, sex_limitation = "quantitative"),
        quantitative = rejects(
          stats::update(fit, sex_limitation = "quantitative"),
          sex_limitation = "none"
        ),
        moderation = rejects(
          fit_twin("y", twins, covariates = ~sex, moderator = "z"),
          moderated = FALSE
        )
      )
    }))
  }
}
