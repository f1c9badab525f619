# Simulated answers to items p to s of one factor, in regions that differ in its mean and variance.
simulate_regions <- function(cuts, seed, person_count = 900L) {
  withr::local_seed(seed)
  index <- rep_len(1:3, person_count)
  factor <- rnorm(person_count, c(0, 0.4, -0.3)[index], c(1, 1.2, 0.9)[index])
  answers <- lapply(c(p = -0.7, q = -0.2, r = 0.3, s = 0.8), function(shift) {
    findInterval(1.1 * factor + rnorm(person_count), cuts + shift)
  })
  data.frame(answers, region = c("east", "north", "west")[index])
}

# Simulated answers to items p to s at three waves.
simulate_answer_waves <- function(cuts, seed, person_count = 350L) {
  withr::local_seed(seed)
  level <- rnorm(person_count)
  slope <- rnorm(person_count, 0.2, 0.35)
  waves <- lapply(1:3, function(wave) {
    factor <- level + slope * (wave - 2) + rnorm(person_count, sd = 0.5)
    shifts <- stats::setNames(c(-0.7, -0.2, 0.3, 0.8), paste0(c("p", "q", "r", "s"), "_", wave))
    lapply(shifts, function(shift) findInterval(factor + rnorm(person_count), cuts + shift))
  })
  data.frame(waves)
}

reverse_regions <- function(data) {
  replace(data, "region", list(factor(data$region, c("west", "north", "east"))))
}

reverse_waves <- function(data) {
  stats::setNames(data, chartr("13", "31", names(data)))
}

scale_items <- list(f = c("p", "q", "r", "s"))

test_that("groups that share nothing add up, whichever item one of them lacks", {
  # The reference is the separate fits, none of which has an absent item.
  for (cuts in list(0, c(-0.6, 0.6))) {
    for (absent in c("p", "s")) {
      data <- simulate_regions(cuts, 2501L)
      data[data$region == "east", absent] <- NA
      joint <- quietly(fit_sem(scale_items, data, ordered = TRUE, group = "region"))
      separate <- vapply(split(data, data$region), FUN.VALUE = numeric(3L), function(region) {
        items <- scale_items$f[!is.na(region[1L, 1:4])]
        fit <- fit_sem(list(f = items), region, ordered = TRUE, estimator = "ML")
        unlist(glance(fit)[c("npar", "df", "logLik")])
      })
      expect_within(glance(joint)[c("npar", "df", "logLik")], rowSums(separate), 0.02)
    }
  }
})

test_that("a continuous marker that a group lacks passes to the next item", {
  data <- lavaan::HolzingerSwineford1939
  is_first <- data$school == "Grant-White"
  data$x4[is_first] <- NA
  joint <- quietly(fit_sem("f =~ x4 + x5 + x6 + x9", data, group = "school"))
  references <- list(
    lavaan::cfa("f =~ x5 + x6 + x9", data[is_first, ]),
    lavaan::cfa("f =~ x4 + x5 + x6 + x9", data[!is_first, ])
  )
  expected <- rowSums(vapply(references, lavaan::fitMeasures, numeric(2L), c("logl", "df")))
  expect_within(glance(joint)[c("logLik", "df")], expected, 1e-3)
  # A factor that has no scale in complete data is still an error.
  expect_error(
    fit_sem("f =~ NA*x4 + x5 + x6 + x9", data, group = "school"),
    class = "longfactor_unidentified"
  )
})

test_that("invariance does not depend on which group lacks an item", {
  for (cuts in list(0, c(-0.6, 0.6))) {
    data <- simulate_regions(cuts, 2502L)
    data$q[data$region == "east"] <- NA
    tables <- lapply(list(data, reverse_regions(data)), function(data) {
      quietly(invariance(scale_items, data, ordered = TRUE, group = "region"))
    })
    expect_within(tables[[1L]][c("npar", "df", "AIC")], tables[[2L]][c("npar", "df", "AIC")], 0.05)
  }
  # Each step equates 7 of the 11 items' parameters; loadings and intercepts free 2 of the factor's.
  expect_equal(tables[[1L]]$df.diff, c(NA, 5, 5, 7))
})

test_that("invariance does not depend on which group lacks categories", {
  data <- simulate_regions(c(-0.8, 0, 0.8), 2503L)
  data$r[data$region == "east"] <- pmin(data$r[data$region == "east"], 1L)
  for (estimator in c("WLSMV", "ML")) {
    fits <- lapply(list(data, reverse_regions(data)), function(data) {
      fit_sem(
        scale_items,
        data,
        ordered = TRUE,
        group = "region",
        group_equal = "thresholds",
        estimator = estimator
      )
    })
    # 2 df in each region, and 1 for each further region in which an item has three thresholds.
    expect_equal(glance(fits[[1L]])$df, 3 * 2 + 3 * 2 + 1)
    expect_within(glance(fits[[1L]])[c("df", "chisq")], glance(fits[[2L]])[c("df", "chisq")], 0.02)
  }
})

test_that("every model over waves is the same with an item absent at the first wave or the last", {
  # These models are the same when time runs backwards.
  builders <- list(
    function(data) longitudinal_cfa(scale_items, data, ordered = TRUE, invariance = "weak"),
    function(data) sogmm(scale_items, data, ordered = TRUE, residual_covariances = FALSE),
    function(data) {
      cross_lagged(scale_items, data, ordered = TRUE, residual_covariances = FALSE)
    },
    function(data) {
      change_scores(
        scale_items,
        data,
        ordered = TRUE,
        proportional = FALSE,
        residual_covariances = FALSE
      )
    }
  )
  data <- simulate_answer_waves(c(-0.6, 0.6), 2504L)
  data$p_1 <- NA
  for (builder in builders) {
    fits <- lapply(list(data, reverse_waves(data)), function(data) glance(quietly(builder(data))))
    expect_true(fits[[1L]]$converged)
    expect_within(
      fits[[1L]][c("npar", "df", "logLik")],
      fits[[2L]][c("npar", "df", "logLik")],
      0.05
    )
  }
})

test_that("a factor that nobody has at the first wave takes its scale from the second", {
  data <- simulate_answer_waves(c(-0.6, 0.6), 2505L)
  later <- data[-(1:4)]
  data[1:4] <- NA
  fits <- lapply(list(data, later), function(data) {
    fit <- longitudinal_cfa(
      scale_items,
      data,
      ordered = TRUE,
      invariance = "strong",
      missing = "fiml"
    )
    glance(fit)[c("npar", "df", "logLik")]
  }) |>
    quietly()
  expect_within(fits[[1L]], fits[[2L]], 0.05)
})

test_that("a cross-lagged model of lone ordinal items is lavaan's", {
  for (cuts in list(0, c(-0.6, 0.6), c(-1, 0, 1))) {
    data <- simulate_answer_waves(cuts, 2506L, 800L)[c("q_1", "q_2", "r_1", "r_2")]
    ours <- cross_lagged(list(q = "q", r = "r"), data, ordered = TRUE, parameterization = "theta")
    count <- length(cuts)
    thresholds <- outer(
      c("q", "r"),
      1:2,
      Vectorize(function(item, wave) {
        paste0(item, "_", wave, " | ", paste0(item, 1:count, "*t", 1:count, collapse = " + "))
      })
    )
    syntax <- c(
      "q_2 + r_2 ~ q_1 + r_1; q_1 ~~ r_1; q_2 ~~ r_2; q_2 + r_2 ~ NA*1",
      if (count > 1L) "q_2 ~~ NA*q_2; r_2 ~~ NA*r_2",
      thresholds
    )
    theirs <- lavaan::sem(syntax, data, ordered = names(data), parameterization = "theta")
    expect_equal(glance(ours)$df, lavaan::fitMeasures(theirs, "df")[[1L]])
    terms <- c("q_2~r_1", "r_2~q_1", "q_2~1")
    estimates <- tidy(ours)$estimate[match(terms, tidy(ours)$term)]
    expect_within(estimates, lavaan::coef(theirs)[terms], 2e-3)
  }
})

test_that("a twin model sets an item's scale in a twin who has it", {
  withr::local_seed(2507L)
  zygosity <- rep(c("MZ", "DZ"), 500L)
  draw_pairs <- function() {
    share <- ifelse(zygosity == "MZ", 0.6, 0.35)
    sqrt(share) * rnorm(1000L) + sqrt(1 - share) * matrix(rnorm(2000L), 1000L)
  }
  common <- draw_pairs()
  scores <- cbind(common, 0.5 * common + draw_pairs())
  data <- data.frame(zygosity, apply(scores, 2L, findInterval, c(-0.5, 0.5)))
  names(data)[-1L] <- c("u_T1", "u_T2", "v_T1", "v_T2")
  data$v_T1[zygosity == "MZ"] <- NA
  fits <- lapply(
    list(data, stats::setNames(data, chartr("12", "21", names(data)))),
    function(data) {
      fit <- quietly(fit_twin(c("u", "v"), data, ordered = TRUE, components = "AE"))
      glance(fit)[c("npar", "logLik")]
    }
  )
  # 4 thresholds and 2 covariance matrices, less 2 scales.
  expect_equal(fits[[1L]]$npar, 4 + 6 - 2)
  expect_within(fits[[1L]], fits[[2L]], 0.02)
})

test_that("a binary MMOD lets level and slope correlate", {
  withr::local_seed(2508L)
  level <- rnorm(3000L)
  slope <- 0.5 * level + rnorm(3000L, sd = sqrt(0.75))
  levels <- level + matrix(rnorm(15000L, sd = 0.6), 3000L)
  slopes <- slope + matrix(rnorm(15000L, sd = 0.6), 3000L)
  data <- data.frame((cbind(levels - slopes / 2, levels + slopes / 2) > 0.2) + 0)
  names(data) <- outer(letters[16:20], 1:2, paste, sep = "_")
  fit <- mmod(list(f = letters[16:20]), data)
  # 45 correlations, against 10 loadings, 10 variances and 1 covariance, less 5 scales.
  expect_equal(glance(fit)$df, 45 - 16)
  correlation <- subset(tidy(fit), term == "f_level~~f_slope")
  expect_within((correlation$estimate - 0.5) / correlation$std.error, 0, 3)
})

test_that("a group that lacks an item has the exploratory factors of its other items", {
  data <- lavaan::HolzingerSwineford1939
  is_first <- data$school == "Grant-White"
  data$x1[is_first] <- NA
  items <- paste0("x", 1:9)
  fit <- quietly(fit_efa(data, 3L, items = items, group = "school", rotation = "varimax"))
  reference <- stats::factanal(data[is_first, items[-1L]], 3L)
  expect_within(fit$communalities[["Grant-White"]], 1 - reference$uniquenesses, 1e-3)
  expect_within(fit$loadings[["Grant-White"]], c(reference$loadings), 2e-3)
  expect_equal(glance(fit)$df, reference$dof + 12)
  data[is_first, items[1:6]] <- NA
  expect_refusal(update(fit, data = data), "unidentified", "3 observed items")
})
