children <- as_children(simulated_externalizing)

test_that("linear growth on Table 1 is lavaan's", {
  # lavaan 0.7-2 on the same table.
  fit <- sogmm(ext, seccyd_externalizing, classes = 1)
  expect_within(glance(fit)[c("chisq", "df", "npar")], c(271.729, 50, 40), 1e-3)
  names <- paste0(
    "externalizing_",
    c("slope~1", "intercept~~externalizing_intercept", "slope~~externalizing_slope")
  )
  expect_within(coef(fit)[names], c(-0.432, 17.856, 0.221), 1e-3)
  for (change in list(
    list(anchor = "marker"),
    list(origin = 4),
    list(shape = c(0, 2, 3, 4) / 4),
    list(model = list(e = rev(ext[[1L]])))
  )) {
    expect_same_fit(do.call(update, c(list(fit), change)), fit)
  }
})

test_that("Mplus's examples 6.14 and 6.8 give its printed figures", {
  second_order <- sogmm(
    list(y = c("ya", "yb", "yc")),
    read_reference("mplus/ex6.14.csv"),
    disturbances = "free",
    residual_covariances = FALSE
  )
  expect_within(
    glance(second_order)[c("logLik", "chisq", "df", "npar")],
    c(-6357.999, 36.949, 33, 21),
    2e-3
  )
  basis <- sogmm(list(y = "y"), read_reference("mplus/ex6.8.csv"), shape = "basis")
  expect_within(logLik(basis), -3016.249, 2e-3)
  expect_same_fit(update(basis, shape = c(0, 1, NA, NA)), basis)
})

test_that("ECLS-K gives OpenMx's one and two classes", {
  data <- panel(read_reference("eclsk2011.csv"), waves = 6:9)
  set.seed(1)
  fits <- lapply(1:2, function(k) glance(sogmm(list(f = c("R", "M", "S")), data, classes = k)))
  expect_within(lapply(fits, `[`, c("logLik", "npar")), c(-20740.036, 40, -20716.258, 43), 2e-3)
})

test_that("each shape, with predictors and a second construct, is lavaan's growth model", {
  data <- with_holes(lavaan::Demo.growth, c("t2", "t4"), 0.1)
  loadings <- list(
    level = list(),
    linear = list(0:3),
    quadratic = list(0:3, (0:3)^2),
    piecewise = list(c(0, 1, 1, 1), c(0, 0, 1, 2))
  )
  curve <- function(stem, loadings) {
    terms <- vapply(
      c(list(rep(1, 4L)), loadings),
      function(x) paste0(x, "*", stem, 1:4, collapse = " + "),
      ""
    )
    paste0(stem, "_", seq_along(terms), " =~ ", terms)
  }
  for (shape in names(loadings)) {
    ours <- quietly(sogmm(
      list(t = "t"),
      data,
      shape = shape,
      knots = if (shape == "piecewise") 2,
      residuals = "equal",
      growth_predictors = ~ x1 + x2,
      bounds = FALSE
    ))
    syntax <- c(
      curve("t", loadings[[shape]]),
      paste0("t", 1:4, " ~~ e*t", 1:4),
      paste0("t_", 0:length(loadings[[shape]]) + 1L, " ~ x1 + x2")
    )
    theirs <- suppressWarnings(lavaan::growth(syntax, data, missing = "ml"))
    expect_within(
      glance(ours)[c("logLik", "chisq", "df")],
      lavaan::fitMeasures(theirs, c("logl", "chisq", "df")),
      2e-3
    )
  }
  ours <- quietly(sogmm(
    list(t = "t", c = "c"),
    data,
    shape = list(c = "level", t = "linear"),
    bounds = FALSE
  ))
  theirs <- suppressWarnings(lavaan::growth(
    c(curve("t", list(0:3)), curve("c", list()), paste0("t", 1:4, " ~~ c", 1:4)),
    data,
    missing = "ml"
  ))
  expect_within(glance(ours)[c("logLik", "df")], lavaan::fitMeasures(theirs, c("logl", "df")), 2e-3)
})

test_that("every default can be changed", {
  count <- function(...) glance(quietly(sogmm(ext, seccyd_externalizing, ...)))$npar
  expect_identical(
    c(
      count(residuals = "equal"),
      count(residual_covariances = FALSE),
      count(disturbances = "free"),
      count(disturbances = "none"),
      count(invariance = "weak"),
      count(invariance = "configural"),
      count(partial = "mother"),
      count(random = "intercept"),
      count(random = FALSE)
    ),
    40L + c(-9L, -18L, 3L, -1L, 8L, 14L, 6L, -2L, -3L)
  )
})

test_that("the mixtures have the paper's numbers of parameters", {
  count <- function(...) {
    glance(quietly(suppressWarnings(sogmm(ext, children, starts = 2, ...))))$npar
  }
  both <- c("means", "covariances")
  set.seed(1)
  # Its Table 3, and M1 with two free loadings in one class.
  expect_identical(
    c(
      count(classes = 2),
      count(classes = 2, vary = both),
      count(classes = 2, vary = both, shape = c("level", "linear")),
      count(classes = 2, shape = c("linear", "basis")),
      count(classes = 3),
      count(classes = 3, vary = both)
    ),
    c(43L, 46L, 43L, 43L + 2L, 46L, 52L)
  )
})

test_that("M1, M2, M3 and own times are OpenMx's, started from our solution", {
  skip_if_not_installed("OpenMx")
  set.seed(5)
  data <- simulate_m1(300L, spread = 0.4)
  both <- c("means", "covariances")
  cases <- list(
    list(),
    list(vary = both),
    list(vary = both, shapes = c("level", "linear")),
    list(own_times = TRUE)
  )
  for (case in cases) {
    layout <- panel(
      data,
      id = "id",
      times = c(0, 2, 3, 4),
      own_times = if (isTRUE(case$own_times)) "age"
    )
    fit <- quietly(sogmm(
      ext,
      layout,
      classes = 2,
      vary = case$vary %||% "means",
      shape = case$shapes %||% "linear",
      bounds = FALSE
    ))
    start <- do.call(openmx_sogmm, c(list(fit, data), case))
    theirs <- run_openmx(start)
    expect_length(coef(theirs), glance(fit)$npar)
    expect_within(-theirs$output$fit / 2, logLik(fit), 1e-3)
    expect_within(coef(theirs), coef(start), 0.02)
  }
})

test_that("own times give nlme's mixed model, at any ages", {
  skip_if_not_installed("nlme")
  set.seed(2)
  long <- data.frame(id = rep(1:150, 3L), wave = rep(1:3, each = 150L))
  long$age <- runif(150L, 20, 60) + 2 * long$wave + runif(450L)
  long$y <- rnorm(150L, 10, 2) + rnorm(150L, 0.2, 0.1) * (long$age - 40) + rnorm(450L)
  long$age[c(3L, 200L)] <- NA
  data <- panel(long, id = "id", wave = "wave", own_times = "age")
  expect_message(
    fit <- sogmm(list(y = "y"), data, residuals = "equal", origin = 40),
    "2 scores that have no time"
  )
  theirs <- nlme::lme(y ~ I(age - 40), long, ~ I(age - 40) | id, method = "ML", na.action = na.omit)
  expect_within(logLik(fit), logLik(theirs), 1e-4)
  expect_within(coef(fit)[c("y_intercept~1", "y_slope~1")], nlme::fixef(theirs), 1e-4)
  expect_within(predict(fit)[-1L], coef(theirs), 1e-3)
  expect_true(all(is.na(glance(fit)[c("chisq", "cfi", "rmsea", "srmr")])))
  expect_identical(nrow(predict(quietly(update(fit, shape = "level")))), 150L)
  expect_refusal(update(fit, shape = "basis"), "own_times", "polynomial")
  # Two waves identify a random slope only through the spread of the times.
  two <- panel(long, id = "id", wave = "wave", waves = 1:2, own_times = "age")
  expect_true(glance(quietly(update(fit, data = two)))$converged)
})

test_that("latent class growth is a mixture of regressions", {
  set.seed(1)
  fit <- quietly(sogmm(
    list(y = "mother"),
    children,
    classes = 3,
    shape = "cubic",
    random = FALSE,
    residuals = "equal"
  ))
  expect_identical(glance(fit)$npar, 3L * 4L + 1L + 2L)
  scores <- t(as.matrix(children)[, paste0("mother", c(1L, 3L, 4L, 5L))])
  scores <- scores[, colSums(!is.na(scores)) > 0L]
  densities <- vapply(
    fitted(fit),
    function(class) {
      exp(colSums(dnorm(scores, class$means, sqrt(class$cov[1L]), log = TRUE), na.rm = TRUE))
    },
    scores[1L, ]
  )
  expect_within(logLik(fit), sum(log(densities %*% classification(fit)$proportions)), 1e-5)
})

test_that("groups are known classes", {
  everything <- c("means", "covariances", "disturbances", "residuals", "loadings", "intercepts")
  apart <- lapply(split(simulated_externalizing, simulated_externalizing$sex), function(data) {
    logLik(quietly(sogmm(ext, as_children(data))))
  })
  expect_within(
    logLik(quietly(sogmm(ext, children, group = "sex", vary = everything))),
    sum(unlist(apart)),
    1e-4
  )
  expect_match(printed(summary(sogmm(ext, children, group = "sex"))), "Free in each: growth means")
})

test_that("faulty requests are refused by their cause", {
  expect_refusal(sogmm(ext, seccyd_externalizing, classes = 2), "bad_data", "needs raw data")
  expect_refusal(sogmm(ext, children, classes = 200), "too_many_classes", "200 classes")
  expect_refusal(sogmm(ext, children, shape = "piecewise"), "bad_argument", "knots")
  expect_refusal(sogmm(ext, children, random = "slop"), "unknown_name", "\"slop\"")
  expect_refusal(sogmm(list(y = "mother"), children, shape = "cubic"), "unidentified", "y_cubic")
  expect_refusal(
    sogmm(ext, children, classes = 2, class_predictors = ~sx),
    "unknown_name",
    "\"sex\""
  )
  expect_refusal(sogmm(one_factor, nlsy97_depression), "bad_moments", "sds")
})
