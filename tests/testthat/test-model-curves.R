mixed <- function(fixed, data, random, ...) {
  nlme::lme(fixed, data, random, method = "ML", control = list(msMaxIter = 200L), ...)
}

lmer_loglik <- function(formula, data) {
  control <- lme4::lmerControl("bobyqa", calc.derivs = FALSE, check.conv.singular = "ignore")
  c(logLik(lme4::lmer(formula, data, REML = FALSE, control = control)))
}

test_that("changing predictors and autoregression at own times agree with nlme", {
  skip_if_not_installed("nlme")
  set.seed(1502L)
  visits <- simulate_visits(200L, 8L, straight, rho = 0.5)
  visits$x[sample.int(nrow(visits), 30L)] <- NA
  visits$kind <- sample(c("home", "phone", "clinic"), nrow(visits), TRUE)
  expect_message(
    fit <- sogmm(
      list(y = "y"),
      by_visit(visits),
      origin = 0,
      growth_predictors = list(slope = ~z),
      wave_predictors = ~ x + kind,
      residual_covariances = "autoregressive"
    ),
    "30 scores that lack a predictor"
  )
  peer <- mixed(
    y ~ time + time:z + x + kind,
    stats::na.omit(visits),
    ~ time | id,
    correlation = nlme::corCAR1(form = ~ time | id)
  )
  expect_within(logLik(fit), logLik(peer), 1e-4)
  ours <- c(
    "y_intercept~1",
    "y_slope~1",
    paste("effect:y ~", c("x", "kindhome", "kindphone")),
    "y_slope~z"
  )
  expect_within(coef(fit)[ours], nlme::fixef(peer), 1e-3)
  expect_within(
    coef(fit)[["y:autocorrelation"]],
    coef(peer$modelStruct$corStruct, FALSE)^fit$design$lag,
    2e-3
  )
})

test_that("autoregression at waves agrees with nlme, also when negative and with free variances", {
  skip_if_not_installed("nlme")
  set.seed(1503L)
  long <- data.frame(
    id = rep(1:200, each = 6L),
    time = 1:6,
    y = c(stats::arima.sim(list(ar = -0.4), 1200L))
  )
  long <- transform(long, y = y * (1 + time / 5) + stats::rnorm(200L)[id])[
    long$time != 3L & stats::runif(1200L) > 0.1,
  ]
  fit <- grow(
    panel(long, id = "id", wave = "time"),
    random = "intercept",
    residual_covariances = "autoregressive",
    residuals = "free"
  )
  peer <- mixed(
    y ~ time,
    long,
    ~ 1 | id,
    correlation = nlme::corAR1(-0.2, ~ time | id),
    weights = nlme::varIdent(form = ~ 1 | time)
  )
  expect_within(logLik(fit), logLik(peer), 1e-3)
  expect_no_match(printed(anova(fit, update(fit, residual_covariances = FALSE))), "boundary")
})

test_that("thirty persons with up to 200 visits agree with lme4", {
  skip_if_not_installed("lme4")
  set.seed(1504L)
  diary <- simulate_visits(30L, 200L, straight)
  expect_within(
    logLik(grow(diary, wave_predictors = ~x)),
    lmer_loglik(y ~ time + x + (time | id), diary),
    1e-4
  )
})

test_that("a rate and a knot are the maxima of lme4's profiles, in any unit of time", {
  skip_if_not_installed("lme4")
  set.seed(1505L)
  visits <- simulate_visits(150L, 7L, levelling)
  fit <- grow(visits, shape = "exponential", origin = 0)
  profile <- function(rate) {
    lmer_loglik(y ~ way + (way | id), transform(visits, way = 1 - exp(-rate * time)))
  }
  best <- stats::optimize(profile, c(0.2, 1), maximum = TRUE, tol = 1e-3)
  expect_within(c(coef(fit)[["y:rate"]], logLik(fit)), unlist(best), 1e-3)
  days <- grow(transform(visits, time = 25000 + 365 * time, y = y / 1000), shape = "exponential")
  expect_within(365 * coef(days)[["y:rate"]], best$maximum, 1e-3)

  visits <- simulate_visits(150L, 7L, bent)
  fit <- grow(visits, shape = "piecewise", knots = NA, random = c("intercept", "slope2"))
  knot <- coef(fit)[["y:knot"]]
  profile <- function(knot) {
    lmer_loglik(y ~ time + after + (after | id), transform(visits, after = pmax(time - knot, 0)))
  }
  fit <- update(fit, origin = 0)
  expect_within(logLik(fit), profile(coef(fit)[["y:knot"]]), 1e-3)
  expect_lt(max(vapply(knot + c(-1, -0.3, -0.1, 0.1, 0.3, 1), profile, 0)), logLik(fit))
  limits <- confint(fit, "y:knot", method = "profile")
  expect_within(logLik(fit) - vapply(limits, profile, 0), stats::qchisq(0.95, 1) / 2, 0.02)
})

test_that("Mplus's examples 6.10 and 6.17 are each one call", {
  fit <- sogmm(
    list(y = "y1"),
    read_reference("mplus/ex6.10.csv"),
    growth_predictors = ~ x1 + x2,
    wave_predictors = ~a3,
    wave_effects = "free"
  )
  expect_within(glance(fit)[c("logLik", "df")], c(-3070.619, 21), 1e-3)
  fit <- sogmm(
    list(y = "y"),
    read_reference("mplus/ex6.17.csv"),
    residual_covariances = "autoregressive"
  )
  expect_within(
    c(logLik(fit), glance(fit)$npar, coef(fit)[["y:autocorrelation"]]),
    c(-6593.460, 7, 0.502),
    1e-3
  )
})

test_that("a predictor may be missing where the score is, and then gives the same estimates", {
  set.seed(1506L)
  long <- transform(simulate_visits(200L, 4L, straight, fewest = 4L), wave = 1:4)
  long$y <- long$y + stats::rnorm(200L, sd = 0.5)[long$id] * long$wave
  long$y[long$wave == 4L & long$id %% 2L == 0L] <- NA
  at_waves <- function(data) grow(panel(data, id = "id", wave = "wave"), wave_predictors = ~x)
  whole <- at_waves(long)
  gaps <- expect_silent(at_waves(transform(long, x = replace(x, is.na(y), NA))))
  expect_within(tidy(gaps)[c("estimate")], tidy(whole)[c("estimate")], 1e-5)
  expect_identical(tidy(gaps)$term, tidy(whole)$term)
  expect_within(sqrt(diag(vcov(gaps)) / diag(vcov(whole))), 1, 1e-4)
})

test_that("a weak rate gets a profile interval, and one without enough times is refused", {
  set.seed(1507L)
  visits <- simulate_visits(150L, 6L, straight)
  expect_warning(fit <- grow(visits, shape = "exponential"), class = "longfactor_weak_shape")
  limits <- confint(fit, "y:rate")
  expect_identical(limits, confint(fit, "y:rate", method = "profile"))
  terms <- tidy(fit, conf.int = TRUE)
  expect_within(terms[terms$term == "y:rate", c("conf.low", "conf.high")], limits, 1e-8)
  # Each limit is where the likelihood ratio with the rate fixed reaches its critical value.
  for (limit in limits) {
    fixed <- suppressWarnings(update(fit, constraints = paste("`y:rate` ==", limit)))
    expect_within(2 * (logLik(fit) - logLik(fixed)), stats::qchisq(0.95, 1L), 0.02)
  }
  expect_warning(grow(visits, shape = "piecewise", knots = NA), class = "longfactor_weak_shape")
  three <- data.frame(y = matrix(stats::rnorm(300L), 100L))
  expect_refusal(
    sogmm(list(y = "y"), three, shape = "piecewise", knots = NA),
    "unplaced",
    "3 times"
  )
})

# A mixture of one item in OpenMx's matrices, with the times and the predictor as definition
# variables.
openmx_visits <- function(fit, loadings) {
  data <- as.data.frame(fit$data$source$columns)
  waves <- length(fit$design$times)
  filled <- c(outer(c("time_", "x_"), seq_len(waves), paste0))
  data[filled] <- Map(
    function(own, k) replace(own, is.na(own), 100 * k),
    data[filled],
    seq_along(filled)
  )
  terms <- tidy(fit)
  class <- function(k) {
    own <- terms[terms$class == k & terms$lhs != ".class", ]
    free <- function(name, rows, shared, type = "Full", size = c(sum(rows), 1L)) {
      labels <- paste0(name, seq_len(sum(rows)), if (!shared) paste0("_", k))
      OpenMx::mxMatrix(type, size[1L], size[2L], TRUE, own$estimate[rows], labels, name = name)
    }
    given <- function(name) {
      OpenMx::mxMatrix(
        "Full",
        waves,
        1L,
        labels = paste0("data.", name, "_", seq_len(waves)),
        name = name
      )
    }
    factors <- own$lhs[own$op == "~1"]
    among <- which(own$op == "~~" & own$lhs %in% factors)
    among <- among[order(match(own$lhs[among], factors), match(own$rhs[among], factors))]
    own[sort(among), ] <- own[among, ]
    OpenMx::mxModel(
      paste0("c", k),
      OpenMx::mxData(data, "raw"),
      given("time"),
      given("x"),
      OpenMx::mxMatrix("Unit", waves, 1L, name = "unit"),
      free("mu", own$op == "~1", FALSE),
      free("psi", own$op == "~~" & own$lhs %in% factors, TRUE, "Symm", rep(length(factors), 2L)),
      free("bend", own$rhs %in% c("rate", "knot"), FALSE),
      free("effect", own$rhs == "x_1", TRUE),
      free("rho", own$rhs == "autocorrelation", TRUE),
      free("noise", own$lhs == "y_serial_1", TRUE),
      OpenMx::mxAlgebraFromString(loadings, name = "L"),
      OpenMx::mxAlgebraFromString("t(L %*% mu + x %*% effect)", name = "M"),
      OpenMx::mxAlgebraFromString(
        paste0(
          "L %*% psi %*% t(L) + ",
          "noise %x% exp(log(rho) %x% abs(time %*% t(unit) - unit %*% t(time)) / ",
          fit$design$lag,
          ")"
        ),
        name = "S"
      ),
      OpenMx::mxExpectationNormal("S", "M", paste0("y_", seq_len(waves))),
      OpenMx::mxFitFunctionML(vector = TRUE)
    )
  }
  OpenMx::mxModel(
    "mixture",
    class(1L),
    class(2L),
    OpenMx::mxData(data, "raw"),
    OpenMx::mxMatrix("Full", 1L, 2L, c(TRUE, FALSE), c(coef(fit)[[".class~1"]], 0), name = "odds"),
    OpenMx::mxExpectationMixture(c("c1", "c2"), "odds", scale = "softmax"),
    OpenMx::mxFitFunctionML(),
    OpenMx::mxComputeGradientDescent()
  )
}

test_that("OpenMx stays at our mixtures with rates or knots, a predictor and autoregression", {
  skip_if_not_installed("OpenMx")
  cases <- list(
    list(levelling, list(shape = "exponential"), "cbind(unit, unit - exp(-time %*% bend))"),
    list(
      bent,
      list(shape = "piecewise", knots = NA),
      paste(
        "cbind(unit, (time + unit %*% bend - abs(time - unit %*% bend)) / 2,",
        "(time - unit %*% bend + abs(time - unit %*% bend)) / 2)"
      )
    )
  )
  set.seed(1508L)
  for (case in cases) {
    visits <- simulate_visits(200L, 6L, case[[1L]], rho = 0.4, share = 0.4, fewest = 4L)
    shared <- list(
      classes = 2L,
      vary = c("means", "shape"),
      origin = 0,
      wave_predictors = ~x,
      residual_covariances = "autoregressive",
      bounds = FALSE
    )
    fit <- do.call(grow, c(list(visits), shared, case[[2L]]))
    peer <- suppressWarnings(OpenMx::mxRun(openmx_visits(fit, case[[3L]]), silent = TRUE))
    expect_within(-peer$output$fit / 2, logLik(fit), 0.01)
  }
})

test_that("exchangeable residuals are lavaan's equal covariances", {
  items <- c("mother", "father", "teacher")
  fit <- quietly(longitudinal_cfa(
    list(f = items),
    simulated_externalizing,
    residual_covariances = "exchangeable"
  ))
  waves <- c(1, 3, 4, 5)
  pairs <- utils::combn(waves, 2L)
  syntax <- c(
    paste0("f", waves, " =~ mother", waves, " + father", waves, " + teacher", waves),
    paste0(
      rep(items, each = 6L),
      pairs[1L, ],
      " ~~ ",
      rep(letters[1:3], each = 6L),
      "*",
      rep(items, each = 6L),
      pairs[2L, ]
    )
  )
  peer <- lavaan::cfa(syntax, simulated_externalizing, missing = "ml")
  expect_within(glance(fit)[c("logLik", "df")], lavaan::fitMeasures(peer, c("logl", "df")), 1e-3)
})

test_that("an auxiliary variable is lavaan's saturated correlate, and is idle in complete data", {
  set.seed(1509L)
  wide <- data.frame(
    y = outer(stats::rnorm(400L), rep(1, 4L)) +
      outer(stats::rnorm(400L, 0.5, 0.4), 0:3) +
      stats::rnorm(1600L)
  )
  wide$why <- wide$y.4 + stats::rnorm(400L, sd = 0.5)
  plain <- sogmm(list(y = "y"), wide)
  expect_within(tidy(update(plain, auxiliary = ~why))$estimate, tidy(plain)$estimate, 1e-5)
  wide$y.4[wide$why > 2] <- NA
  fit <- sogmm(list(y = "y"), wide, auxiliary = ~why)
  syntax <- "i =~ 1*y.1 + 1*y.2 + 1*y.3 + 1*y.4; s =~ 1*y.2 + 2*y.3 + 3*y.4
    why ~~ y.1 + y.2 + y.3 + y.4; why ~ 1"
  peer <- suppressWarnings(lavaan::growth(syntax, wide, missing = "ml"))
  expect_within(
    glance(fit)[c("logLik", "chisq", "df")],
    lavaan::fitMeasures(peer, c("logl", "chisq", "df")),
    1e-3
  )
  expect_within(coef(fit)[["y_slope~1"]], lavaan::coef(peer)[["s~1"]], 1e-4)
  expect_identical(glance(fit)$cfi, NA_real_)
})

test_that("other families recover a rate, a predictor's effect and their errors at own times", {
  set.seed(1510L)
  visits <- simulate_visits(300L, 6L, levelling)
  counts <- transform(visits, y = stats::rpois(length(y), exp(0.3 * true - 1)))
  ceiling <- transform(visits, y = pmin(y, 10))
  answers <- transform(visits, y = findInterval(y, c(7.5, 9, 10.5)))
  fits <- list(
    grow(counts, shape = "exponential", wave_predictors = ~x, family = "poisson"),
    grow(
      ceiling,
      shape = "exponential",
      wave_predictors = ~x,
      family = "censored",
      limits = c(NA, 10)
    ),
    grow(answers, shape = "exponential", wave_predictors = ~x, ordered = TRUE)
  )
  truths <- list(c(0.5, 0.15), c(0.5, 0.5), c(0.5, 0.5 / 0.7))
  for (k in seq_along(fits)) {
    terms <- c("y:rate", "effect:y ~ x")
    expect_within((coef(fits[[k]])[terms] - truths[[k]]) / sqrt(diag(vcov(fits[[k]]))[terms]), 0, 3)
  }
})

test_that("growth factors on a boundary keep the other errors under quadrature", {
  set.seed(1511L)
  level <- stats::rnorm(400L)
  counts <- data.frame(
    y = sapply(0:4, function(time) {
      stats::rpois(400L, exp(level * (0.6 + 0.05 * time) + 0.1 * time))
    })
  )
  fit <- quietly(sogmm(list(y = "y"), counts, shape = "quadratic", family = "poisson"))
  expect_true(glance(fit)$boundary)
  limits <- confint(fit, "y_slope~1", method = "profile")
  expect_within(diff(c(confint(fit, "y_slope~1"))) / diff(c(limits)), 1, 0.05)
})
