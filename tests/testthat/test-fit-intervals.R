# Simulated pairs with correlations `r` in MZ and DZ twins.
correlated_twins <- function(pairs, r) {
  r <- rep(r, each = pairs)
  first <- rnorm(2L * pairs)
  second <- r * first + sqrt(1 - r^2) * rnorm(2L * pairs)
  data.frame(zygosity = rep(c("MZ", "DZ"), each = pairs), y1 = first, y2 = second)
}

test_that("a liability's shares have the bounded model's profile intervals", {
  set.seed(1)
  data <- transform(correlated_twins(2500L, c(0.5, 0.1)), y1 = +(y1 > 0), y2 = +(y2 > 0))
  fit <- quietly(fit_twin("y", data))
  # By hand: cut at the median, a pair agrees with probability 1/2 + asin(r)/pi.
  alike <- with(data, tapply(y1 == y2, zygosity, mean))[c("MZ", "DZ")]
  r <- sin(pi * (alike - 0.5))
  variances <- pi^2 * (1 - r^2) * alike * (1 - alike) / 2500
  squares <- function(c2, a2) sum((r - c2 - a2 * c(1, 0.5))^2 / variances)
  grid <- seq(0.2, 0.7, 0.0005)
  profile <- vapply(grid, \(a2) optimize(squares, c(0, 0.25), a2 = a2, tol = 1e-8)$objective, 0)
  limits <- confint(fit)
  expect_within(limits["a2(y)", ], range(grid[profile < min(profile) + qchisq(0.95, 1)]), 0.002)
  expect_identical(limits["c2(y)", 1L], 0)

  terms <- utils::tail(tidy(fit, conf.int = TRUE), 3L)
  expect_identical(c(terms$conf.low, terms$conf.high), c(limits))
  expect_identical(is.na(terms$p.value), c(FALSE, TRUE, FALSE))
  expect_identical(terms$boundary, c(FALSE, TRUE, FALSE))
  expect_refusal(confint(fit, draws = 50L), "idle_argument", "`draws` has no effect")
})

test_that("copies of pairs add nothing to the intervals once they are clustered", {
  set.seed(2)
  data <- transform(correlated_twins(1500L, c(0.6, 0.2)), pair = 1:3000)
  plain <- confint(quietly(fit_twin("y", data)))
  robust <- confint(quietly(fit_twin("y", data, estimator = "MLR")))
  expect_within(robust, plain, 0.005)
  copies <- data[rep(data$pair, 4L), ]
  expect_within(confint(quietly(fit_twin("y", copies, cluster = "pair"))), robust, 2e-4)
})

test_that("away from the bounds, robust profiles are close to the sandwich's intervals", {
  set.seed(3)
  data <- transform(correlated_twins(5000L, c(0.7, 0.5)), weight = rexp(10000L))
  rated <- transform(data, y1 = findInterval(y1, 0:1), y2 = findInterval(y2, 0:1))
  fits <- list(
    fit_twin("y", data, weights = "weight"),
    fit_twin("y", rated, ordered = TRUE),
    fit_twin("y", rated, ordered = TRUE, estimator = "ULSMV", weights = "weight")
  )
  for (fit in fits) {
    names <- c("a2(y)", "e2(y)", "A(y)")
    widths <- lapply(c("profile", "wald"), \(way) confint(fit, names, method = way) %*% c(-1, 1))
    expect_within(widths[[1L]] / widths[[2L]], 1, 0.02)
  }
})

test_that("bootstrap draws keep the factors' directions when first loadings are weak", {
  set.seed(4)
  n <- 600L
  general <- rnorm(n)
  factors <- outer(general, c(0.05, 0.8, 0.8, 0.8)) + rnorm(4L * n, sd = 0.6)
  data <- data.frame(y = factors %x% t(c(0.03, 1, 1, 1)) + rnorm(16L * n, sd = 0.7), g = 1:2)
  lines <- paste0(
    "f",
    1:4,
    " =~ ",
    tapply(names(data)[1:16], rep(1:4, each = 4L), paste, collapse = "+")
  )
  rated <- data.frame(lapply(data[1:8], \(y) ordered(y > 0)))
  fits <- list(
    fit_sem(c(lines, "general =~ f1 + f2 + f3 + f4"), data, scaling = "variance"),
    fit_sem(lines[2:3], data, scaling = "variance", group = "g"),
    fit_sem(lines[1:2], rated, scaling = "variance")
  )
  for (fit in fits) {
    strong <- which(abs(coef(fit)) > 5 * sqrt(diag(vcov(fit))))
    limits <- quietly(confint(fit, strong, method = "bootstrap", draws = 60L))
    expect_gt(length(grep("=~", names(strong))), 5L)
    expect_true(all(limits * coef(fit)[strong] > 0))
  }
})

test_that("rotated loadings have profile intervals near the bootstrap's and Wald's", {
  set.seed(8)
  items <- simulate_panel(3000L, 6L, 1L, 2L, loading = 0.75)$data
  for (rotation in c("geomin", "varimax", "promax")) {
    fit <- fit_efa(items, 2L, rotation = rotation)
    chosen <- c(1:2, 7:8, if (rotation != "varimax") 13L)
    wald <- confint(fit, chosen)
    width <- wald[, 2L] - wald[, 1L]
    profile <- confint(fit, chosen, method = "profile")
    drawn <- confint(fit, chosen, method = "bootstrap", draws = 1000L)
    expect_within((profile - drawn) / width, 0, 0.16)
    # Geomin draws a cross-loading towards 0, which skews it as Wald's interval cannot show.
    even <- if (rotation == "geomin") abs(coef(fit)[chosen]) > 0.1 else TRUE
    expect_within(((profile - wald) / width)[even, ], 0, 0.06)
  }
  expect_identical(length(fit$results$theta), attr(logLik(fit), "df"))
})

test_that("a genetic correlation's profile limit is where fixing it costs 3.84", {
  genetic <- "r := `A(happy, calm)` / sqrt(`A(happy)` * `A(calm)`)"
  fit <- quietly(fit_twin(
    c("happy", "calm"),
    simulated_twins,
    components = "AE",
    constraints = genetic
  ))
  terms <- tidy(fit)
  expect_within(
    terms$estimate[terms$label == "r"],
    terms$std.all[terms$label == "A(happy, calm)"],
    1e-8
  )
  for (limit in confint(fit, "r")) {
    fixed <- quietly(update(fit, constraints = paste(genetic, "; r ==", limit)))
    expect_within(2 * (logLik(fit) - logLik(fixed)), stats::qchisq(0.95, 1), 5e-3)
  }
})

test_that("ordinal items by ML have profile intervals", {
  answers <- as_answers(pupils[c("x4", "x5", "x6")])
  fit <- fit_sem("f =~ x4 + a*x5 + x6", answers, link = "logit")
  for (limit in confint(fit, "a", method = "profile")) {
    fixed <- update(fit, paste0("f =~ x4 + ", limit, "*x5 + x6"))
    expect_within(2 * (logLik(fit) - logLik(fixed)), stats::qchisq(0.95, 1), 5e-3)
  }
})
