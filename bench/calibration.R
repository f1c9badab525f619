# Simulations under a true model. The arguments are one of these, and the number of samples:
#   coverage  of 95% intervals in samples from Grimm and Ram's M1
#   size      of the bootstrap test in samples from one class
#   ordinal   the size of the ordinal MMOD's test at N = 1,000
#   weak      the size of anova() with weak factors, as in the test of equal loadings
#   clusters  the size of clustered and embedded tests of fit
#   relate    the coverage of relate_classes()
#   twins     the coverage of twins' shares
#   dropout   the coverage and the tests of Likert items by ML, with dropout
#   items     the size of those tests with clusters
#   integral  the error of expectation propagation
#   scores    score tests and intervals with constraints, classes and clusters
#   curves    the coverage of trajectories(), rates and knots
#   search    how often the search for partial invariance frees a sound item, and a biased one
#   exploration  the size of explore_mmod()'s tests, with ordinal items and with dropout
#   sexes     the tests and intervals of sex limitation, moderation and twin correlations
#   change    the convergence and coverage of cross_lagged() and change_scores()
#   fit       the null distribution of the test of fit, and the indices of true models
#   rmsea     the bias and the coverage of the robust RMSEA under misfit
#   structures  the power to tell the factors between persons from those within
source("bench/common.R")
invisible(lapply(Sys.glob("bench/calibration/*.R"), source))
source("tests/testthat/helper-ordinal.R")

arguments <- commandArgs(trailingOnly = TRUE)
samples <- seq_len(as.integer(c(arguments[-1L], 500L)[1L]))
truth <- m1_truth()

coverage <- function() {
  growth <- paste0("externalizing_", c("intercept", "slope"))
  values <- c(
    truth$measurement,
    ".class~1" = stats::qlogis(truth$share),
    stats::setNames(truth$means[-2L], paste0(growth[c(1L, 2L, 2L)], "~1", c("", "", ".g2"))),
    stats::setNames(
      truth$growth[-2L],
      paste0("covariance:", c(growth[1L], paste(growth, collapse = " ~~ "), growth[2L]))
    )
  )
  # Parameters that the classes share are named by their labels.
  named <- function(fit) {
    terms <- tidy(fit)
    free <- !duplicated(fit$table$parameter) & fit$table$parameter > 0L
    keys <- paste0(terms$lhs, terms$op, terms$rhs)[free][order(fit$table$parameter[free])]
    ifelse(names(coef(fit)) %in% names(values), names(coef(fit)), keys)
  }
  found <- vapply(
    samples,
    function(seed) {
      set.seed(seed)
      fit <- suppressMessages(sogmm(ext, as_children(simulate_m1(truth = truth)), classes = 2))
      intervals <- confint(fit)[match(names(values), named(fit)), ]
      # A parameter on a boundary has no interval, which counts as a miss.
      covered <- (intervals[, 1L] <= values & values <= intervals[, 2L]) %in% TRUE
      c(glance(fit)$boundary, covered, is.na(intervals[, 1L]))
    },
    logical(1L + 2L * length(values))
  )
  shares <- stats::setNames(rowMeans(found)[1L + seq_along(values)], names(values))
  absent <- rowMeans(found)[-seq_len(1L + length(values))]
  cat(sprintf(
    "%d parameters in %d samples: mean coverage %.1f%%; %.1f%% of fits on a boundary\n",
    length(values),
    length(samples),
    100 * mean(shares),
    100 * mean(found[1L, ])
  ))
  print(round(100 * cbind(coverage = shares, no_interval = absent)[order(shares)[1:5], ], 1L))
  stopifnot(mean(shares) >= 0.93, mean(shares) <= 0.97, shares >= 0.9)
}

size <- function() {
  truth$share <- 0
  found <- vapply(
    samples,
    function(seed) {
      set.seed(seed)
      data <- as_children(simulate_m1(truth = truth))
      fit <- suppressWarnings(suppressMessages(sogmm(ext, data, classes = 2)))
      c(unlist(blrt(fit, draws = 19)[c("p.value", "failed")]), !glance(fit)$converged)
    },
    numeric(3L)
  )
  rejected <- mean(found[1L, ] <= 0.05)
  cat(sprintf(
    "%d samples: %.1f%% rejected; %d without a second class; %.2f%% of draws failed\n",
    length(samples),
    100 * rejected,
    sum(found[3L, ]),
    100 * mean(found[2L, ]) / 19
  ))
  stopifnot(rejected >= 0.02, rejected <= 0.08)
}

# The truth is the fit to all complete NLSY97 respondents, whose answers are strongly skewed.
ordinal <- function() {
  responses <- nlsy97_panel(complete_responses(read_reference("nlsy97_extract.csv")))
  truth <- mmod(two_factors, responses, ordered = TRUE)
  found <- vapply(
    samples,
    function(seed) {
      data <- simulate(truth, seed = seed)[[1L]][1:1000, ]
      unlist(glance(suppressMessages(update(truth, data = data)))[c("p.value", "converged")])
    },
    numeric(2L)
  )
  rejected <- mean(found[1L, ] <= 0.05)
  cat(sprintf(
    "%d samples: %.1f%% rejected; %d converged\n",
    ncol(found),
    100 * rejected,
    sum(found[2L, ])
  ))
  stopifnot(rejected >= 0.02, rejected <= 0.09)
}

switch(
  arguments[1L],
  coverage = coverage(),
  size = size(),
  ordinal = ordinal(),
  weak = calibrate_weak_factors(length(samples)),
  clusters = calibrate_clustered(length(samples)),
  relate = calibrate_two_step(length(samples)),
  twins = calibrate_twins(length(samples)),
  dropout = calibrate_dropout(length(samples)),
  items = calibrate_clustered_items(length(samples)),
  integral = calibrate_propagation(length(samples)),
  curves = calibrate_curves(length(samples)),
  search = calibrate_search(length(samples)),
  sexes = calibrate_sexes(length(samples)),
  change = calibrate_change(length(samples)),
  structures = calibrate_structures(length(samples)),
  fit = calibrate_fit_tests(length(samples)),
  rmsea = calibrate_robust_rmsea(length(samples)),
  exploration = calibrate_exploration(length(samples)),
  scores = calibrate_score_tests(length(samples))
)
