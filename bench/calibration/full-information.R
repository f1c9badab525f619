# Likert items by full information. Each function takes the number of samples.

# Each sample's results, on all cores.
over_samples <- function(samples, results) {
  options(longfactor.threads = 1L)
  do.call(
    rbind,
    parallel::mclapply(seq_len(samples), function(seed) {
      set.seed(seed)
      suppressWarnings(suppressMessages(results()))
    })
  )
}

report_shares <- function(found) {
  print(round(100 * colMeans(found, na.rm = TRUE), 1L))
  cat(nrow(found), "samples;", sum(is.na(found)), "results are missing\n")
}

# 500 persons with three items at four waves, of whom about 40% leave for their last answers. The
# growth model and the MMOD are both true, since the items' residuals are independent.
calibrate_dropout <- function(samples) {
  report_shares(over_samples(samples, function() {
    data <- likert_growth(500L)
    growth <- sogmm(list(f = letters[1:3]), data, ordered = TRUE)
    limits <- confint(growth, "f_slope~1")
    derivatives <- mmod(list(f = letters[1:3]), data, ordered = TRUE)
    c(
      dropout = mean(is.na(data$a_3)),
      covered = limits[1L] < 0.2 / 1.5 && 0.2 / 1.5 < limits[2L],
      growth_rejected = glance(growth)$p.value < 0.05,
      mmod_rejected = glance(derivatives)$p.value < 0.05,
      converged = glance(growth)$converged && glance(derivatives)$converged
    )
  }))
}

# One true factor of six items with gaps, in 30 clusters of 15 that share a third of its variance.
calibrate_clustered_items <- function(samples) {
  report_shares(over_samples(samples, function() {
    school <- rep(1:30, each = 15L)
    shared <- function() sqrt(1 / 3) * stats::rnorm(30L)[school] + sqrt(2 / 3) * stats::rnorm(450L)
    items <- shared() + replicate(6L, shared())
    data <- with_holes(
      data.frame(y = matrix(findInterval(items, -1:1), 450L), school),
      1:6,
      0.1,
      sample(1e6, 1L)
    )
    fit <- function(syntax) fit_sem(syntax, data, ordered = TRUE, cluster = "school")
    free <- fit("f =~ y.1 + y.2 + y.3 + y.4 + y.5 + y.6")
    equal <- fit("f =~ y.1 + a*y.2 + a*y.3 + a*y.4 + a*y.5 + y.6")
    c(rejected = glance(free)$p.value < 0.05, nested = anova(free, equal)$p.value[2L] < 0.05)
  }))
}

# Propagation against quadrature, which is exact here: two factors of six items, and 1,000 persons.
calibrate_propagation <- function(samples) {
  syntax <- "f =~ y.1 + y.2 + y.3 + y.4 + y.5 + y.6; g =~ y.7 + y.8 + y.9 + y.10 + y.11 + y.12"
  cases <- list(
    "Four categories, .8" = list(0.8, c(-0.5, 0.5, 1.3), "probit"),
    "Binary, .8" = list(0.8, 0.4, "probit"),
    "Binary, .92" = list(0.92, 0.4, "probit")
  )
  for (name in names(cases)) {
    found <- over_samples(samples, function() {
      loading <- cases[[name]][[1L]]
      factors <- sqrt(0.5) * (stats::rnorm(1000L) + matrix(stats::rnorm(2000L), 1000L))
      items <- loading *
        factors[, rep(1:2, each = 6L)] +
        stats::rnorm(12000L, sd = sqrt(1 - loading^2))
      data <- data.frame(y = matrix(findInterval(items, cases[[name]][[2L]]), 1000L))
      # A residual covariance of almost 0 leaves the model as it is, and rules out a grid.
      fits <- lapply(
        paste(syntax, c("", "; y.1 ~~ 1e-9*y.7")),
        fit_sem,
        data,
        ordered = TRUE,
        estimator = "ML",
        parameterization = "delta"
      )
      errors <- lapply(fits, function(fit) sqrt(diag(vcov(fit))))
      c(
        per_person = abs(c(logLik(fits[[2L]]) - logLik(fits[[1L]]))) / 1000,
        stated = fits[[2L]]$results$integral$error / 1000,
        bias = max(abs(coef(fits[[2L]]) - coef(fits[[1L]])) / errors[[1L]]),
        errors = max(abs(errors[[2L]] / errors[[1L]] - 1))
      )
    })
    cat(name, sprintf("%s %.4f", colnames(found), apply(found, 2L, max)), "\n")
  }
}
