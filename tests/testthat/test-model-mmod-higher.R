# Simulated: a factor that follows an autoregression over five waves, and four items of it.
simulate_fluctuations <- function(seed, person_count = 300L) {
  withr::local_seed(seed)
  state <- rnorm(person_count)
  scores <- list()
  for (wave in 1:5) {
    state <- 0.5 * state + rnorm(person_count, sd = 0.85)
    scores[paste0(c("p", "q", "r", "s"), "_", wave)] <- lapply(
      c(1, 0.8, 1.2, 0.7),
      function(loading) {
        loading * state + rnorm(person_count, sd = 0.6)
      }
    )
  }
  data.frame(scores)
}

test_that("max_order gives lavaan's factor model of the derivatives up to that order", {
  data <- simulate_fluctuations(2511L)
  items <- c("p", "q", "r", "s")
  fit <- mmod(list(f = items), data, max_order = 1L)
  scores <- lapply(items, function(item) {
    t(coef(lm(t(data[paste0(item, "_", 1:5)]) ~ I(-2:2))))
  })
  scores <- stats::setNames(data.frame(scores), t(outer(items, 0:1, paste0)))
  syntax <- "level =~ p0 + q0 + r0 + s0; slope =~ p1 + q1 + r1 + s1"
  reference <- lavaan::cfa(syntax, scores, std.lv = TRUE, information = "observed")
  expected <- lavaan::fitMeasures(reference, c("chisq", "df"))
  expect_within(glance(fit)[c("chisq", "df")], expected, 1e-3)
  loadings <- subset(tidy(fit), op == "=~")
  expect_within(loadings$estimate, lavaan::coef(reference)[1:8], 1e-4)
  expect_within(loadings$std.error, sqrt(diag(lavaan::vcov(reference)))[1:8], 1e-4)
  expect_false(any(grepl("higher", c(tidy(fit)$term, modification_indices(fit)$term))))
  expect_lt(glance(quietly(update(fit, higher_orders = "residual")))$p.value, 1e-6)
})

test_that("unrestricted higher orders are refused where they cannot be estimated", {
  data <- simulate_fluctuations(2512L)
  model <- list(f = c("p", "q", "r", "s"))
  expect_refusal(mmod(model, data, higher_orders = "residual"), "bad_argument", "max_order")
  data$q_1 <- NA
  expect_refusal(mmod(model, data, max_order = 1L), "unidentified", "q_1")
  diary <- data.frame(matrix(sin(1:12000), 100L))
  names(diary) <- outer(model$f, 1:30, paste, sep = "_")
  expect_refusal(mmod(model, diary, max_order = 1L), "too_large", "higher_orders")
})
