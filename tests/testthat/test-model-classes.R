children <- as_children(simulated_externalizing)
set.seed(1)
m1 <- sogmm(ext, children, classes = 2)

test_that("lsay gives Mplus's likelihood, sandwich errors, entropy and tables", {
  lsay <- read_reference("mplus/lsay.csv")
  set.seed(1)
  fits <- lapply(1:3, function(k) quietly(fit_sem(lsay_model, lsay, classes = k)))
  expect_within(lapply(fits, logLik), c(-63865.663, -63370.056, -63254.481), 2e-3)
  two <- fits[[2L]]
  names <- c(
    "i~1",
    "s~1",
    "i~~s",
    "vi",
    "vs",
    "sci7~~sci7",
    "i~1.g2",
    "sci12~~sci12.g2",
    ".class~1"
  )
  expect_within(
    coef(two)[names],
    c(59.599, 2.831, -1.138, 38.799, 1.720, 21.937, 45.420, 24.637, -0.391),
    3e-3
  )
  expect_within(
    sqrt(diag(vcov(two)))[names],
    c(0.296, 0.056, 0.465, 1.986, 0.119, 2.666, 0.292, 2.160, 0.069),
    1e-3
  )
  found <- classification(two)
  expect_within(
    found[c("entropy", "average_posteriors", "probabilities")],
    c(0.528, 0.819, 0.124, 0.181, 0.876, 0.815, 0.122, 0.185, 0.878),
    6e-4
  )
  expect_within(found[c("counts", "assigned")], c(2366.25, 3499.75, 2356, 3510), 0.05)
})

test_that("pisa gives Mplus's profiles from any seed, in one order", {
  # bench/optima.R runs 20 seeds, and four classes of lsay.
  pisa <- read_reference("mplus/pisa.csv")
  for (seed in 1:3) {
    set.seed(seed)
    fits <- lapply(2:4, function(k) quietly(fit_sem(pisa_model, pisa, classes = k)))
    expect_within(lapply(fits, logLik), c(-1996.513, -1952.978, -1889.426), 2e-3)
    expect_within(classification(fits[[2L]])$counts, c(81.977, 90.679, 315.344), 0.01)
  }
})

test_that("a seed gives one result on any number of threads", {
  fits <- lapply(1:2, function(threads) {
    withr::local_options(longfactor.threads = threads)
    set.seed(7)
    fit <- sogmm(ext, children, classes = 2)
    list(fit, blrt(fit, draws = 3))
  })
  expect_identical(fits[[1L]], fits[[2L]])
  expect_within(coef(fits[[1L]][[1L]]), coef(m1), 1e-4)
})

test_that("classes are in order of size, on a boundary too", {
  for (seed in 1:2) {
    set.seed(seed)
    fit <- quietly(suppressWarnings(sogmm(
      ext,
      children,
      classes = 3,
      vary = c("means", "covariances"),
      starts = 20
    )))
    expect_true(glance(fit)$boundary)
    expect_false(is.unsorted(classification(fit)$counts))
  }
})

test_that("a mixture does not depend on the units", {
  rescaled <- simulated_externalizing
  teachers <- paste0("teacher", c(1L, 3L, 4L, 5L))
  rescaled[teachers] <- rescaled[teachers] * 1e6
  set.seed(2)
  fit <- sogmm(
    ext,
    panel(rescaled, id = "id", times = 365 * c(2000, 2002, 2003, 2004)),
    classes = 2
  )
  expect_within(predict(fit)$posterior_1, predict(m1)$posterior_1, 1e-4)
})

test_that("classes that the data do not hold are flagged, and a few outliers are no class", {
  set.seed(3)
  data <- data.frame(a = c(rnorm(200L), 9, 9.01), b = c(rnorm(200L), 9, 9.02))
  data$a[1:60] <- data$a[1:60] + 3
  fit <- suppressWarnings(fit_sem("a ~~ a; b ~~ b", data, classes = 2))
  expect_gte(min(classification(fit)$counts), 9)
  expect_match(printed(fit), "higher likelihood was passed over")
  data <- data.frame(a = c(rnorm(100L), 50, 51))
  expect_warning(
    fit <- fit_sem("a ~~ v*a", data, classes = 2),
    class = "longfactor_too_many_classes"
  )
  expect_match(printed(fit), "do not hold 2 classes")
  expect_false(glance(fit)$converged)
  expect_identical(c(lmr_test(fit)$p.value, blrt(fit, draws = 5)$p.value), c(1, 1, 1))
})

test_that("class predictors are a logit, and persons who lack one are counted", {
  # With classes this far apart, membership is known.
  set.seed(4)
  data <- data.frame(x = rnorm(400L), g = sample(c("a", "b", "c"), 400L, TRUE))
  data$high <- runif(400L) < plogis(-1.5 + data$x + (data$g == "b"))
  data$y <- 30 * data$high + rnorm(400L)
  data$x[1:3] <- NA
  expect_message(
    fit <- fit_sem("y ~~ v*y", data, classes = 2, class_predictors = ~ x + g),
    "3 persons with a missing covariate"
  )
  odds <- subset(tidy(fit), lhs == ".class")
  theirs <- glm(high ~ x + g, binomial, data)
  expect_identical(odds$rhs, c("", "x", "gb", "gc"))
  expect_within(odds$estimate, coef(theirs), 1e-5)
  expect_within(odds$odds.ratio[-1L], exp(coef(theirs))[-1L], 1e-4)
  expect_identical(predict(fit, data[10L, ]), predict(fit)[10L, ], ignore_attr = TRUE)
  expect_match(printed(summary(fit)), "Odds ratio")
  expect_warning(fit <- update(fit, class_predictors = ~high), class = "longfactor_undetermined")
  expect_true(is.na(vcov(fit)[".class~highTRUE", ".class~highTRUE"]))
})

test_that("standardised values belong to their own rows in every class", {
  terms <- subset(tidy(m1), op == "~~" & startsWith(lhs, "father"))
  variance <- function(names) {
    terms$estimate[match(paste(names, names), paste(terms$lhs, terms$rhs))]
  }
  between <- terms$lhs != terms$rhs
  expect_within(
    terms$std.all[between],
    (terms$estimate / sqrt(variance(terms$lhs) * variance(terms$rhs)))[between],
    1e-10
  )
})

test_that("posteriors and scores come by id, for new persons too", {
  scores <- predict(m1)
  expect_identical(scores$id, simulated_externalizing$id)
  expect_gt(mean((scores$class == 1L) == (simulated_externalizing$true_class == "high")), 0.94)
  expect_equal(
    predict(m1, simulated_externalizing[c(9L, 4L), ]),
    scores[c(9L, 4L), ],
    ignore_attr = TRUE
  )
  # At the optimum, the persons' expected growth averages to the model's.
  means <- subset(tidy(m1), lhs == "externalizing_slope" & op == "~1")$estimate
  expect_within(mean(scores$externalizing_slope), sum(means * classification(m1)$proportions), 1e-6)
})

test_that("simulated data give the model back", {
  drawn <- do.call(rbind, simulate(m1, 20L, seed = 1))
  expect_within(mean(drawn$.class == 1L), classification(m1)$proportions[1L], 0.01)
  set.seed(1)
  refit <- update(m1, data = drawn[-1L])
  expect_within((coef(refit) - coef(m1)) / sqrt(diag(vcov(refit))), 0, 4)
})

test_that("what has no meaning for a mixture is NA or refused", {
  expect_true(all(is.na(glance(m1)[c("chisq", "df", "cfi", "tli", "rmsea", "srmr")])))
  expect_refusal(anova(m1, update(m1, classes = 1)), "bad_argument", "blrt")
  expect_refusal(anova(m1), "bad_argument", "no saturated model")
  expect_identical(anova(m1, quietly(update(m1, residuals = "equal")))$df.diff[2L], 9L)
})

test_that("the summary and the plots show each class", {
  expect_snapshot(summary(m1), transform = function(lines) {
    sub("reached .* starts", "reached", lines)
  })
  withr::local_pdf(NULL)
  band <- ggplot2::layer_data(plot(m1), 1L)
  first <- band[band$x == 0, ]
  growth <- coef(m1)[c("externalizing_intercept~1", "covariance:externalizing_intercept")]
  expect_within(first$ymax, c(growth[1L], 0) + qnorm(0.975) * sqrt(growth[2L]), 1e-8)
  expect_identical(nrow(ggplot2::layer_data(plot(m1, individuals = 5), 2L)), 2L * 5L * 4L)
})
