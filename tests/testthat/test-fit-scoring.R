test_that("Bartlett's scores, their errors, R-squared and determinacy are lavaan's", {
  syntax <- "visual =~ x1 + x2 + x3; verbal =~ x4 + x5 + x6; verbal ~ visual"
  gaps <- transform(pupils, x2 = replace(1000 * x2, 1:40, NA))
  fit <- fit_sem(syntax, gaps)
  peer <- suppressWarnings(lavaan::sem(syntax, transform(gaps, x2 = x2 / 1000), missing = "ml"))
  scores <- predict(fit, method = "bartlett", errors = TRUE)
  expect_within(scores[1:2], lavaan::lavPredict(peer, method = "Bartlett"), 1e-3)
  parts <- lavaan::lavInspect(peer, "est")
  expect_within(
    scores[100L, 3:4],
    sqrt(diag(solve(crossprod(parts$lambda, parts$lambda / diag(parts$theta))))),
    1e-3
  )
  expect_identical(
    is.na(predict(fit, gaps[100L, c("x1", "x2")], method = "bartlett")),
    t(c(visual = FALSE, verbal = TRUE)),
    ignore_attr = TRUE
  )
  found <- r_squared(fit)
  expect_within(found$r.squared, lavaan::lavInspect(peer, "r2")[found$variable], 1e-4)
  all <- lavaan::lavInspect(peer, "cov.all")
  explained <- all[7:8, 1:6] %*% solve(all[1:6, 1:6], all[1:6, 7:8])
  expect_within(scale_reliability(fit)$determinacy, sqrt(diag(explained) / diag(all)[7:8]), 1e-4)
  expect_refusal(
    predict(
      fit_sem(
        "f =~ x1 + x2 + x3",
        data.frame(lapply(pupils[7:9], function(x) x > stats::median(x))),
        ordered = TRUE
      ),
      method = "bartlett"
    ),
    "conflict",
    "extreme"
  )
})

# Simulated: a factor that falls by 0.8 a wave on average, with the same loadings at every order.
falling <- function(n) {
  true <- cbind(stats::rnorm(n), stats::rnorm(n, -0.8, 0.5), stats::rnorm(n, 0, 0.3))
  scores <- kronecker(true %*% t(contrasts(1:3)), t(c(1, 0.8, 0.6, 0.9))) +
    stats::rnorm(12L * n, 3, 0.5)
  colnames(scores) <- paste0("y", 1:4, "_", rep(1:3, each = 4L))
  list(data = data.frame(scores), slope = true[, 2L])
}
four_items <- list(f = paste0("y", 1:4))

test_that("change scores keep the mean change, and their errors are right", {
  set.seed(1620L)
  drawn <- falling(3000L)
  drawn$data$y2_3[1:500] <- NA
  for (max_order in 1:2) {
    fit <- quietly(mmod(four_items, drawn$data, max_order = max_order))
    for (method in c("regression", "bartlett")) {
      scores <- predict(fit, errors = TRUE, method = method)
      z <- (scores$f_slope - drawn$slope / 0.5) / scores$f_slope.std.error
      expect_within(c(mean(z), stats::sd(z)), 0:1, 0.15)
      expect_within(mean(scores$f_level), 0, 0.01)
    }
  }
})

test_that("equal loadings look equal on the common metric, in any unit", {
  set.seed(1621L)
  data <- falling(500L)$data
  equal <- compare_orders(mmod(four_items, data, equal_loadings = 0:2))
  expect_within(equal$estimate[5:12], rep(equal$estimate[1:4], 2L), 1e-8)
  fit <- mmod(four_items, data)
  found <- compare_orders(fit)
  loadings <- matrix(subset(tidy(fit), op == "=~")$estimate, 4L)
  weighted <- loadings * (subset(tidy(fit), op == "=~")$std.all / loadings)[1:4]
  expect_within(
    tidy(found, details = TRUE)$congruence,
    stats::cov2cor(crossprod(weighted))[1L, -1L],
    1e-8
  )
  data[c(2L, 6L, 10L)] <- 1000 * data[c(2L, 6L, 10L)]
  other <- compare_orders(mmod(four_items, panel(data, times = c(0, 365, 730))))
  expect_within(other[c("estimate", "std.error")], unlist(found[c("estimate", "std.error")]), 1e-4)
  expect_match(ggplot2::autoplot(fit)$labels$x, "common metric")
})

test_that("each order's omega is the squared correlation of its sum with the truth", {
  set.seed(1622L)
  drawn <- falling(20000L)
  sums <- rowSums(drawn$data[9:12] - drawn$data[1:4])
  for (max_order in 1:2) {
    found <- scale_reliability(quietly(mmod(four_items, drawn$data, max_order = max_order)))
    expect_within(found$omega[found$order == "slope"], stats::cor(sums, drawn$slope)^2, 0.01)
  }
})

test_that("a bifactor structure of derivatives agrees with lavaan", {
  set.seed(1623L)
  orders <- lapply(1:2, function(order) {
    stats::rnorm(600L) +
      matrix(stats::rnorm(1800L, sd = 0.7), 600L)[, rep(1:3, each = 3L)] +
      stats::rnorm(5400L, sd = 0.6)
  })
  data <- data.frame(orders[[1L]] - orders[[2L]] / 2, orders[[1L]] + orders[[2L]] / 2)
  names(data) <- paste0("y", 1:9, "_", rep(1:2, each = 9L))
  model <- c(list(g = paste0("y", 1:9)), split(paste0("y", 1:9), rep(c("a", "b", "c"), each = 3L)))
  fit <- mmod(model, data, orthogonal = TRUE)
  at <- function(order) {
    paste0(names(model), order, " =~ ", vapply(model, paste0, "", order, collapse = " + "))
  }
  syntax <- c(
    at("_level"),
    at("_slope"),
    paste0(names(model), "_level ~~ ", names(model), "_slope")
  )
  peer <- lavaan::cfa(syntax, derivatives(data), std.lv = TRUE, orthogonal = TRUE)
  expect_within(glance(fit)[c("chisq", "df")], lavaan::fitMeasures(peer, c("chisq", "df")), 1e-3)
  # In the population, the general factor has 81 of the sum's variance of 97.47.
  expect_within(subset(scale_reliability(fit), factor == "g")$omega.hierarchical, 81 / 97.47, 0.03)
})
