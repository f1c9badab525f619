# Simulated: one score at four visits, in two classes whose shares differ between three sites.
set.seed(21)
visits <- local({
  n <- 600L
  site <- rep(c("east", "north", "west"), c(150L, 200L, 250L))
  rising <- stats::runif(n) < c(east = 0.15, north = 0.3, west = 0.5)[site]
  ages <- matrix(rep(0:3, each = n) + stats::runif(4L * n, -0.3, 0.3), n)
  scores <- stats::rnorm(n, 2 * rising, 0.8) + stats::rnorm(n, 1.2 * rising, 0.2) * ages
  data.frame(
    y = scores + stats::rnorm(4L * n, sd = 0.7),
    age = ages,
    site,
    x = stats::rnorm(n, rising),
    w = stats::runif(n, 0.5, 2),
    school = seq_len(n) %% 60L
  )
})
names(visits)[1:8] <- c(paste0("y_", 1:4), paste0("age_", 1:4))
waves <- function(data = visits, ...) {
  panel(data, times = 0:3, ...)
}
growth <- function(data = waves(), ...) {
  quietly(sogmm(list(y = "y"), data, classes = 2L, seed = 1L, ...))
}
plain <- growth()
gaps <- with_holes(visits, 2:4, 0.15)

test_that("classes in known groups agree with OpenMx, and with the group as a predictor", {
  fit <- growth(waves(gaps), group = "site", class_predictors = ~x)
  predicted <- growth(waves(gaps), class_predictors = ~ site + x)
  expect_within(
    glance(fit)[c("logLik", "npar", "entropy")],
    glance(predicted)[c("logLik", "npar", "entropy")],
    1e-5
  )
  expect_within(predict(fit), predict(predicted), 1e-4)
  terms <- tidy(fit)
  expect_identical(terms$group[terms$lhs == ".class"], c("east", NA, "north", "west"))
  posteriors <- predict(fit)$posterior_1
  expect_within(
    classification(fit)$proportions_by_group[, 1L],
    tapply(posteriors, visits$site, mean),
    1e-8
  )
  expect_match(printed(summary(fit)), "Shares of the classes in each group", fixed = TRUE)
  expect_within(lmr_test(fit)$statistic[1L], lmr_test(predicted)$statistic[1L], 1e-4)
  expect_within(blrt(fit, draws = 9L)$p.value, 0.1, 1e-12)
  expect_within(
    residuals(fit),
    residuals(predicted)[c("1", "2")] |>
      lapply(function(own) {
        list(cov = own$cov[c(1:4, 7L), c(1:4, 7L)], means = own$means[c(1:4, 7L)])
      }),
    1e-3
  )
  skip_if_not_installed("OpenMx")
  theirs <- run_openmx(as_openmx(fit))
  expect_within(-theirs$output$fit / 2, logLik(fit), 1e-4)
  found <- OpenMx::omxGetParameters(theirs)
  expect_within(found[paste0("p", seq_along(found))], coef(fit), 2e-3)
})

test_that("a class's residuals are its posterior-weighted moments less the model's", {
  posteriors <- predict(plain)
  for (class in 1:2) {
    own <- stats::cov.wt(visits[1:4], posteriors[[paste0("posterior_", class)]], method = "ML")
    expect_within(residuals(plain)[[class]]$cov, own$cov - fitted(plain)[[class]]$cov, 1e-8)
    expect_within(residuals(plain)[[class]]$means, own$center - fitted(plain)[[class]]$means, 1e-8)
  }
  expect_s3_class(ggplot2::autoplot(plain, type = "residuals"), "ggplot")
})

test_that("own times that everyone shares give the common times' residuals and indices", {
  alike <- replace(visits, 5:8, as.list(0:3))
  own <- quietly(sogmm(list(y = "y"), waves(alike, own_times = "age")))
  common <- quietly(sogmm(list(y = "y"), waves()))
  expect_within(residuals(own), residuals(common), 1e-6)
  shared <- merge(modification_indices(own), modification_indices(common), c("lhs", "op", "rhs"))
  expect_gt(nrow(shared), 6L)
  expect_within(shared$statistic.x, shared$statistic.y, 1e-3)
})

test_that("with own times, residuals are taken at each person's", {
  fit <- quietly(sogmm(list(y = "y"), waves(own_times = "age"), origin = 0))
  curve <- coef(fit)[["y_intercept~1"]] + coef(fit)[["y_slope~1"]] * visits[5:8]
  expect_within(residuals(fit)$means, colMeans(visits[1:4] - curve), 1e-8)
})

test_that("a mixture's index is near the gain from freeing its term", {
  syntax <- "y_1 + y_2 + y_3 ~ c(NA, NA)*1; f =~ y_1 + c(a, a)*y_2 + c(b, b)*y_3 + c(c, c)*y_4"
  set.seed(3)
  related <- transform(
    visits,
    y_1 = y_1 + (noise <- stats::rnorm(600L, sd = 0.4)),
    y_4 = y_4 + noise
  )
  fit <- quietly(fit_sem(syntax, related, classes = 2L, seed = 1L))
  index <- modification_indices(fit)
  top <- index[index$op == "~~" & index$class == 2L, ][1L, ]
  freed <- paste0(syntax, "; ", top$lhs, " ~~ c(0, NA)*", top$rhs)
  wider <- quietly(update(fit, freed))
  expect_within(top$statistic / (2 * (logLik(wider) - logLik(fit))), 1, 0.35)
  expect_identical(nrow(equality_tests(fit)), 3L)
})

test_that("a mixture's profile limit is where fixing the parameter costs 3.84", {
  for (fit in list(plain, growth(waves(gaps, own_times = "age")))) {
    limits <- confint(fit, "y_slope~1", method = "profile")
    for (limit in limits) {
      fixed <- quietly(update(fit, constraints = paste("`y_slope~1` ==", limit)))
      expect_within(2 * (logLik(fit) - logLik(fixed)), stats::qchisq(0.95, 1), 5e-3)
      expect_identical(anova(fit, fixed)$df.diff[2L], 1L)
    }
  }
})

test_that("whole weights act in relate_classes() as repeated persons do", {
  counts <- rep_len(1:3, 600L)
  panels <- list(waves(cbind(visits, counts)), waves(visits[rep(1:600, counts), ]))
  fits <- list(growth(panels[[1L]], weights = "counts"), growth(panels[[2L]]))
  for (role in list(list(predictors = ~x), list(outcomes = ~ x + site))) {
    relations <- Map(fits, panels, f = function(fit, data) {
      do.call(relate_classes, c(list(fit, data = data), role))
    })
    expect_within(relations[[1L]]$estimate, relations[[2L]]$estimate, 1e-4)
  }
})

test_that("copies within a cluster add nothing to the tests of relate_classes()", {
  panels <- list(waves(cbind(visits, person = 1:600)[rep(1:600, 2L), ]), waves())
  fits <- list(growth(panels[[1L]], cluster = "person"), plain)
  for (role in list(list(predictors = ~x), list(outcomes = ~x))) {
    relations <- Map(fits, panels, f = function(fit, data) {
      do.call(relate_classes, c(list(fit, data = data), role))
    })
    statistics <- lapply(relations, function(table) tidy(table, details = TRUE)$statistic)
    expect_within(statistics[[1L]] / statistics[[2L]], 599 / 600, 1e-4)
    expect_within(relations[[1L]]$std.error / relations[[2L]]$std.error, sqrt(600 / 599), 1e-3)
  }
})

test_that("ex8.9 has Mplus's two classes of binary growth", {
  data <- read_reference("mplus/ex8.9.csv")[1:4]
  names(data) <- paste0("u_", 1:4)
  fit <- quietly(sogmm(
    list(u = "u"),
    data,
    classes = 2L,
    random = FALSE,
    ordered = TRUE,
    link = "logit",
    residuals = "equal"
  ))
  expect_within(glance(fit)[c("logLik", "npar", "entropy")], c(-1272.307, 5, 0.648), 1e-3)
  slopes <- tidy(fit)[tidy(fit)$lhs == "u_slope" & tidy(fit)$op == "~1", ]
  expect_within(
    slopes[order(slopes$estimate), c("estimate", "std.error")],
    c(-0.068, 1.097, 0.086, 0.200),
    2e-3
  )
})
