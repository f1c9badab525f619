big_five <- stats::na.omit(psych::bfi[1:25])
tests <- paste0("x", 1:9)

# Another program's matrix, with its columns in our order and direction.
matched <- function(theirs, ours) {
  likeness <- congruences(unclass(theirs), unclass(ours))
  best <- apply(abs(likeness), 2L, which.max)
  list(order = best, sign = sign(likeness[cbind(best, seq_along(best))]))
}

expect_same_pattern <- function(fit, theirs, by, correlations = NULL) {
  turn <- matched(theirs, fit$loadings)
  expect_within(c(fit$loadings), c(t(t(unclass(theirs)[, turn$order]) * turn$sign)), by)
  if (!is.null(correlations)) {
    expect_within(
      fit$correlations,
      correlations[turn$order, turn$order] * tcrossprod(turn$sign),
      by
    )
  }
}

test_that("four geomin factors agree with Mplus's ex4.1 and ex4.2", {
  cases <- list(
    list(file = "ex4.1", chisq = 25.799, criterion = 0.33660, first = c(0.637, 0.038)),
    list(file = "ex4.2", chisq = 22.796, criterion = 0.38499, first = c(0.628, 0.057))
  )
  for (case in cases) {
    data <- read_reference(paste0("mplus/", case$file, ".csv"))
    ordinal <- case$file == "ex4.2"
    fit <- fit_efa(data, factors = 4, epsilon = 0.01, ordered = ordinal)
    # Mplus's WLSMV has N where ours has N - 1.
    expect_within(glance(fit)$chisq * if (ordinal) 500 / 499 else 1, case$chisq, 0.002)
    expect_identical(glance(fit)$df, 24)
    expect_within(fit$rotation$criterion, case$criterion, 2e-5)
    terms <- tidy(fit)
    first <- terms[terms$op == "=~" & terms$rhs == names(data)[1L], ]
    expect_within(first[which.max(first$std.all), c("std.all", "std.all.error")], case$first, 6e-4)
  }
})

test_that("rotations agree with factanal()", {
  for (rotation in c("none", "varimax", "promax")) {
    theirs <- stats::factanal(big_five, 5L, rotation = rotation)
    fit <- fit_efa(big_five, 5L, rotation = rotation)
    # stats::varimax() stops when its criterion changes by 1e-5.
    expect_same_pattern(fit, theirs$loadings, if (rotation == "none") 1e-4 else 2e-3)
    expect_within(1 - fit$communalities, theirs$uniquenesses, 1e-4)
  }
})

test_that("rotations agree with GPArotation", {
  start <- unclass(fit_efa(big_five, 5L, rotation = "varimax")$loadings)
  target <- matrix(0, 25L, 5L)
  target[cbind(1:25, rep(1:5, each = 5L))] <- NA
  aim <- list(Target = replace(target, is.na(target), 0), W = 1 * !is.na(target))
  cases <- list(
    list(ours = list(rotation = "quartimin"), method = "quartimin"),
    list(ours = list(rotation = "oblimin", gamma = -0.5), method = "oblimin", list(gam = -0.5)),
    list(ours = list(rotation = "oblimin", normalise = TRUE), method = "oblimin"),
    list(ours = list(rotation = "varimax", normalise = FALSE), method = "varimax"),
    list(ours = list(epsilon = 0.001), method = "geomin", list(delta = 0.001)),
    list(ours = list(oblique = FALSE, epsilon = 0.01), method = "geomin", list(delta = 0.01)),
    list(ours = list(rotation = "target", target = target), method = "pst", aim)
  )
  set.seed(4)
  for (case in cases) {
    fit <- do.call(fit_efa, c(list(big_five, 5L), case$ours))
    settings <- fit$rotation$sets[[1L]]$settings
    rotate <- if (settings$oblique) GPArotation::GPFoblq else GPArotation::GPForth
    runs <- lapply(1:8, function(run) {
      rotate(
        start,
        GPArotation::Random.Start(5L),
        settings$normalise,
        1e-6,
        5000L,
        case$method,
        case[3L][[1L]]
      )
    })
    best <- runs[[which.min(vapply(runs, function(run) min(run$Table[, 2L]), 0))]]
    expect_same_pattern(fit, best$loadings, 1e-4, best$Phi)
  }
})

test_that("rotated standard errors agree with lavaan's", {
  # lavaan 0.7-2's efa() with observed information and no row weights: the errors of the first item
  # in rising order, and the mean of all. Its oblique errors, and all of version 0.6-14's,
  # standardise by other variances, and so differ from Mplus's and from simulation.
  theirs <- list(
    geomin = c(0.021677, 0.023346, 0.023939, 0.025778, 0.028589, 0.022062),
    varimax = c(0.020649, 0.022458, 0.023231, 0.023447, 0.026096, 0.020397)
  )
  for (rotation in names(theirs)) {
    settings <- list(rotation = rotation, oblique = FALSE, normalise = FALSE)
    settings$epsilon <- if (rotation == "geomin") 0.001
    terms <- tidy(do.call(fit_efa, c(list(big_five, 5L), settings)))
    errors <- matrix(terms$std.all.error[terms$op == "=~"], 25L)
    expect_within(c(sort(errors[1L, ]), mean(errors)) / theirs[[rotation]], 1, 1e-3)
  }
})

test_that("oblique errors match central differences of whole refits", {
  implied <- fitted(fit_efa(pupils[tests], 3L))$cov
  at <- which(lower.tri(implied, TRUE), arr.ind = TRUE)
  i <- at[, 1L]
  j <- at[, 2L]
  spread <- (implied[i, i] * implied[j, j] + implied[i, j] * implied[j, i]) / 301
  for (rotation in c("promax", "geomin", "oblimin", "none")) {
    refit <- function(cov) fit_efa(moments(cov, 301L), 3L, rotation = rotation)
    slopes <- apply(at, 1L, function(pair) {
      step <- replace(0 * implied, rbind(pair, rev(pair)), 1e-3)
      c(refit(implied + step)$loadings - refit(implied - step)$loadings) / 2e-3
    })
    errors <- sqrt(diag(slopes %*% spread %*% t(slopes)))
    expect_within(tidy(refit(implied))$std.all.error[1:27], errors, 2e-4)
  }
})

test_that("a rotation changes neither the fit nor with the units, order or seed", {
  data <- with_holes(pupils[tests], tests, 0.1)
  fit <- fit_efa(data, 3L)
  expect_same_fit(update(fit, rotation = "varimax"), fit)
  expect_within(fitted(update(fit, rotation = "promax"))$cov, fitted(fit)$cov, 1e-8)
  theirs <- lavaan::efa(data, 3L, missing = "ml", se = "none")[[1L]]
  expect_within(logLik(fit), lavaan::logLik(theirs), 1e-3)
  data$x2 <- data$x2 * 1e6
  expect_within(fit_efa(rev(data), 3L)$loadings[tests, ], c(fit$loadings), 1e-5)
  expect_identical(dim(predict(fit)), c(301L, 3L))
  expect_gt(nrow(modification_indices(fit)), 0L)
  expect_identical(dim(simulate(fit)[[1L]]), c(301L, 9L))
})

test_that("groups are fitted and rotated apart", {
  fit <- fit_efa(pupils, 2L, items = tests, group = "school")
  alone <- fit_efa(pupils[pupils$school == "Grant-White", tests], 2L)
  expect_within(c(fit$loadings$`Grant-White`), c(alone$loadings), 1e-5)
  terms <- tidy(fit)
  own <- terms[terms$group == "Grant-White", ]
  expect_within(stats::na.omit(own$std.error - tidy(alone)$std.error), 0, 1e-5)
})

test_that("too many factors, ids and flat targets are refused, and a Heywood case is named", {
  expect_refusal(fit_efa(pupils[tests], 6L), "unidentified", "They allow at most 5")
  expect_refusal(quietly(fit_efa(pupils, 2L)), "bad_variable", "like an id")
  flat <- replace(matrix(NA_real_, 9L, 3L), 1L, 0)
  expect_refusal(
    fit_efa(pupils[tests], 3L, rotation = "target", target = flat),
    "not_converged",
    "unique"
  )
  expect_message(
    fit <- fit_efa(pupils[tests], 4L),
    "On the boundary: the residual variance of x[57]"
  )
  expect_true(glance(fit)$boundary)
  expect_match(printed(summary(fit)), "1.000 (bound)", fixed = TRUE)
})

test_that("the slides' neuroticism scales fit one factor", {
  # Dolan, Neale and Nivard print 1.36.
  expect_within(glance(fit_efa(neuroticism, 1L))[c("chisq", "df")], c(1.366, 2), 1e-3)
})

test_that("a surplus factor reaches at least the optimum of factanal()'s ten starts", {
  set.seed(7)
  for (case in 1:25) {
    scores <- stats::rnorm(200L) %o% stats::runif(12L, 0.5, 1) + stats::rnorm(2400L)
    colnames(scores) <- letters[1:12]
    theirs <- stats::factanal(scores, 3L, rotation = "none", control = list(nstart = 10L))
    expect_lt(glance(quietly(fit_efa(scores, 3L)))$chisq, 200 * theirs$criteria[[1L]] + 1e-3)
  }
})

test_that("geomin's epsilon follows Mplus's rule, unless it is given", {
  # Mplus uses these for two, three, four and five factors.
  epsilons <- c(1e-4, 1e-3, 1e-2, 1e-2)
  data <- moments(datasets::Harman74.cor$cov, 145L)
  fits <- attr(quietly(compare_factors(data, 2:5)), "fits")
  for (k in 1:4) {
    expect_equal(fits[[k]]$loadings, quietly(fit_efa(data, k + 1L, epsilon = epsilons[k]))$loadings)
  }
  expect_equal(quietly(update(fits[[1L]], factors = 4L))$loadings, fits[[3L]]$loadings)
  expect_match(printed(fit_efa(data, 4L, epsilon = 0.001)), "epsilon 0.001", fixed = TRUE)
})
