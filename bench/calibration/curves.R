# 250 persons with 1 to 7 visits at their own times. Each design has one result for each interval.
calibrate_curves <- function(samples) {
  source("tests/testthat/helper-visits.R", local = TRUE)
  quietly <- suppressMessages
  times <- c(2, 5, 9)
  covers <- function(fit, truth, ...) {
    curves <- trajectories(fit, times, list(x = 0), ...)
    curves$conf.low <= truth & truth <= curves$conf.high
  }
  has <- function(fit, term, truth) prod(stats::confint(fit, term) - truth) < 0
  drawn <- function(curve, ...) simulate_visits(250L, 7L, curve, ...)
  designs <- list(
    autoregressive = function() {
      fit <- grow(
        drawn(straight, rho = 0.5),
        wave_predictors = ~x,
        residual_covariances = "autoregressive"
      )
      c(
        covers(fit, straight(times, 0, 0, FALSE)),
        has(fit, "y:autocorrelation", 0.5^fit$design$lag)
      )
    },
    exponential = function() {
      fit <- grow(drawn(levelling), wave_predictors = ~x, shape = "exponential")
      c(covers(fit, levelling(times, 0, 0, FALSE)), has(fit, "y:rate", 0.5))
    },
    knot = function() {
      fit <- grow(drawn(bent), wave_predictors = ~x, shape = "piecewise", knots = NA)
      c(covers(fit, bent(times, 0, 0, FALSE)), has(fit, "y:knot", 4.5))
    },
    classes = function() {
      fit <- grow(drawn(straight, share = 0.3), wave_predictors = ~x, classes = 2L)
      covers(fit, straight(times, 0, 0, rep(c(TRUE, FALSE), each = 3L)))
    },
    counts = function() {
      visits <- drawn(straight)
      visits$y <- stats::rpois(nrow(visits), exp(0.4 * visits$true - 2))
      truth <- exp(0.4 * straight(times, 0, 0, FALSE) - 2 + 0.08 * (1 + (0.1 * times)^2))
      covers(grow(visits, wave_predictors = ~x, family = "poisson"), truth, items = TRUE)
    },
    "weak rate" = function() {
      fit <- suppressWarnings(grow(drawn(straight), wave_predictors = ~x, shape = "exponential"))
      if (glance(fit)$converged) has(fit, "y:rate", 0) else NA
    }
  )
  for (name in names(designs)) {
    cat(name, "\n")
    report_shares(over_samples(samples, designs[[name]]))
  }
}
