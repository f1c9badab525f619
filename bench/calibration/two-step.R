# The coverage of relate_classes()'s 95% intervals, and the size of its Wald tests.
#
# All data are simulated: linear growth over five waves, with 250 persons for each class. The
# classes' intercepts and slopes lie on an ellipse, whose radius gives an entropy near .6, and the
# smallest class is about half as large as the largest.

simulate_related_classes <- function(class_count, radius) {
  size <- 250L * class_count
  spread <- function(first, last) seq(first, last, length.out = class_count)
  truth <- list(mean = spread(0, 1), share = spread(0.1, 0.6), odds = spread(0.8, 0))
  x <- rnorm(size)
  gumbel <- -log(rexp(size * class_count))
  class <- max.col(outer(x, truth$odds) + rep(spread(-0.7, 0), each = size) + gumbel, "first")
  angles <- 2 * pi * class / class_count + 0.5
  slopes <- rnorm(size, 0.3 * radius * sin(angles), 0.25)
  data <- data.frame(
    y = rnorm(size, radius * cos(angles)) + outer(slopes, 0:4) + rnorm(5L * size, 0, 0.6),
    x,
    unrelated = 0.5 * x + rnorm(size),
    skewed = truth$mean[class] + rexp(size) - 1,
    passed = runif(size) < truth$share[class],
    noise = rnorm(size)
  )
  list(data = data, class = class, truth = truth)
}

# The true class of each fitted one: the permutation under which most persons agree.
match_true_classes <- function(fit, class) {
  classes <- seq_len(max(class))
  counts <- table(factor(predict(fit)$class, classes), class)
  orders <- as.matrix(expand.grid(rep(list(classes), length(classes))))
  orders <- orders[rowSums(2^orders) == sum(2^classes), ]
  unname(orders[which.max(apply(orders, 1L, function(order) sum(counts[cbind(classes, order)]))), ])
}

assess_relation <- function(seed, class_count, radius, draws) {
  set.seed(seed)
  sample <- simulate_related_classes(class_count, radius)
  data <- sample$data
  fit <- sogmm(list(y = "y"), data, classes = class_count)
  outcomes <- relate_classes(fit, outcomes = ~ skewed + passed + noise, draws = draws)
  predictors <- relate_classes(fit, predictors = ~ x + unrelated, draws = draws)
  true_classes <- match_true_classes(fit, sample$class)
  truth <- lapply(sample$truth, `[`, true_classes)
  # A missing interval counts as a miss.
  is_covered <- function(rows, values) {
    (rows$conf.low <= values & values <= rows$conf.high) %in% TRUE
  }
  is_rejected <- function(table) utils::tail(tidy(table, details = TRUE)$p.value, 1L) < 0.05
  rows <- tidy(outcomes)
  shares <- rows[rows$category %in% "TRUE", ]
  odds <- tidy(predictors)[predictors$term == "x", ]
  stopifnot(shares$conf.low >= 0, shares$conf.high <= 1)
  c(
    entropy = glance(fit)$entropy,
    mean = is_covered(rows[rows$term == "skewed", ], truth$mean)[order(true_classes)],
    share = is_covered(shares, truth$share)[order(true_classes)],
    odds = is_covered(odds, truth$odds[-class_count] - truth$odds[class_count]),
    size.outcome = is_rejected(outcomes),
    size.predictor = is_rejected(predictors)
  )
}

calibrate_two_step <- function(samples, class_counts = 2:5, draws = NULL) {
  radii <- c(NA, 1.12, 1.5, 1.72, 1.95)
  is_calibrated <- vapply(class_counts, FUN.VALUE = NA, function(class_count) {
    results <- lapply(1e4 + seq_len(samples), function(seed) {
      tryCatch(
        suppressWarnings(suppressMessages(assess_relation(
          seed,
          class_count,
          radii[class_count],
          draws
        ))),
        longfactor_not_converged = function(error) NULL
      )
    })
    results <- do.call(rbind, results)
    rates <- colMeans(results, na.rm = TRUE)
    cat(class_count, "classes:", nrow(results), "of", samples, "mixtures converged\n")
    print(round(rates, 3L))
    # Each kind of interval, over the classes, and each test.
    pooled <- tapply(rates, sub("[0-9]$", "", names(rates)), mean)
    coverage <- pooled[c("mean", "share", "odds")]
    print(round(coverage, 3L))
    all(coverage >= 0.92, coverage <= 0.98, pooled[c("size.outcome", "size.predictor")] <= 0.09)
  })
  stopifnot(is_calibrated)
}
