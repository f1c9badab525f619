test_that("Table A1 gives lavaan's and OpenMx's tests and indices", {
  # lavaan 0.7-2 and OpenMx 2.22 on the transformed table: chi-square, df, CFI, RMSEA.
  check <- function(expected, ...) {
    found <- glance(mmod(data = nlsy97_depression, ...))
    expect_within(found[c("chisq", "df", "cfi", "rmsea")], expected, 6e-4)
  }
  check(c(1113.913, 87, 0.857, 0.092), one_factor)
  check(
    c(515.487, 84, 0.940, 0.061),
    "dep =~ nervous + down + depressed + calm + happy \n calm ~~ happy"
  )
  check(c(494.281, 75, 0.942, 0.063), two_factors)
  check(c(794.173, 80, 0.901, 0.080), one_factor, change = two_factors)
  check(c(544.452, 81, 0.936, 0.064), two_factors, equal_loadings = 0:2)
  check(c(501.133, 78, 0.941, 0.062), two_factors, equal_loadings = 1:2)
  expect_within(logLik(mmod(two_factors, nlsy97_depression)), -24531.989, 1e-3)
})

test_that("both of the appendix's OpenMx models give our estimates and errors", {
  skip_if_not_installed("OpenMx")
  observed <- as.matrix(nlsy97_depression)
  items <- rownames(nlsy97_depression$columns)
  scores <- paste0(items, "_", rep(c("level", "slope", "curvature"), each = 5L))
  factors <- c("dep_level", "dep_slope", "dep_curvature")
  # Equation 9.
  weights <- kronecker(cbind(1 / 3, c(-0.5, 0, 0.5), c(0.5, -1, 0.5)), diag(5L))
  dimnames(weights) <- list(rownames(observed), scores)
  transformed <- t(weights) %*% observed %*% weights
  common <- list(
    OpenMx::mxPath(rep(factors, each = 5L), scores, values = c(0.5, -0.5, 0.5, -0.5, 0.5)),
    OpenMx::mxPath(factors, arrows = 2L, values = 1, free = FALSE),
    OpenMx::mxPath(factors, arrows = 2L, connect = "unique.bivariate"),
    OpenMx::mxPath(scores, arrows = 2L, values = 1)
  )
  manifest <- OpenMx::mxModel(
    "manifest",
    common,
    OpenMx::mxData((transformed + t(transformed)) / 2, "cov", numObs = 1397L),
    type = "RAM",
    manifestVars = scores,
    latentVars = factors
  )
  latent <- OpenMx::mxModel(
    "latent",
    common,
    OpenMx::mxPath(
      scores,
      rownames(observed),
      "all.pairs",
      free = FALSE,
      values = c(t(solve(weights)))
    ),
    OpenMx::mxData(observed, "cov", numObs = 1397L),
    type = "RAM",
    manifestVars = rownames(observed),
    latentVars = c(factors, scores)
  )
  ours <- tidy(mmod(one_factor, nlsy97_depression))
  for (model in list(manifest, latent)) {
    theirs <- summary(OpenMx::mxRun(model, silent = TRUE))$parameters
    at <- match(paste(theirs$col, theirs$row), paste(ours$lhs, ours$rhs))
    at[is.na(at)] <- match(paste(theirs$row, theirs$col), paste(ours$lhs, ours$rhs))[is.na(at)]
    expect_length(at, 33L)
    expect_within(ours$estimate[at], theirs$Estimate, 5e-5)
    expect_within(ours$std.error[at], theirs$Std.Error, 5e-5)
  }
})

test_that("the NLSY97 responses give lavaan's fits", {
  # lavaan 0.7-2 on the same file.
  responses <- read_reference("nlsy97_extract.csv")
  expect_message(everyone <- mmod(two_factors, nlsy97_panel(responses)), "Dropped 444 persons")
  expect_within(
    glance(everyone)[c("nobs", "logLik", "chisq", "df")],
    c(8540, -105128.901, 962.549, 75),
    1e-3
  )
  cohort <- nlsy97_panel(responses[responses[[4L]] == 1983, ])
  complete <- quietly(mmod(two_factors, cohort, missing = "listwise"))
  expect_within(glance(complete)[c("nobs", "chisq", "df")], c(1397, 257.517, 75), 1e-3)
})

# The latent form of an MMOD of small_panel(), written out for lavaan.
latent_form <- function(loadings) {
  orders <- seq_len(ncol(loadings))
  grid <- expand.grid(item = 1:4, order = orders)
  scores <- paste0("d", grid$item, "_", grid$order)
  waves <- Map(
    function(item, order) {
      paste0(sprintf("%.15f", loadings[, order]), "*y", item, "_", 1:3, collapse = " + ")
    },
    grid$item,
    grid$order
  )
  observed <- paste0("y", 1:4, "_", rep(1:3, each = 4L))
  c(
    paste(scores, "=~", waves),
    paste(scores, "~~", scores),
    paste(observed, "~ 1"),
    paste0("f", grid$order, " =~ start(0.3)*", scores),
    paste0("f", orders, " ~~ 1*f", orders),
    if (length(orders) < 3L) paste0(observed, " ~~ e", 1:4, "*", observed)
  )
}

test_that("every method, at full and reduced order, is lavaan's latent form", {
  case <- small_panel(missing = 0.03)
  data <- panel(case$wide, times = c(0, 1, 3))
  for (method in c("gold", "glla", "focus")) {
    for (order in 1:2) {
      ours <- quietly(mmod(
        case$model,
        data,
        method = method,
        max_order = order,
        higher_orders = "residual",
        bounds = FALSE
      ))
      theirs <- suppressWarnings(lavaan::lavaan(
        latent_form(contrasts(c(0, 1, 3), order, method)),
        case$wide,
        missing = "ml",
        auto.cov.lv.x = TRUE,
        se = "none",
        baseline = FALSE
      ))
      test <- lavaan::lavInspect(theirs, "test")[[1L]]
      expect_within(glance(ours)[c("chisq", "df")], c(test$stat, test$df), 0.01)
    }
  }
})

test_that("with missing data, CFI's baseline is independent GOLD derivatives", {
  case <- small_panel(missing = 0.05)
  syntax <- grep("^f", latent_form(contrasts(1:3)), invert = TRUE, value = TRUE)
  baseline <- lavaan::lavaan(syntax, case$wide, missing = "ml", se = "none", baseline = FALSE)
  test <- lavaan::lavInspect(baseline, "test")[[1L]]
  found <- mmod(case$model, case$wide)$results$indices
  expect_within(found[c("baseline_chisq", "baseline_df")], c(test$stat, test$df), 0.01)
})

test_that("no test changes with the unit of time or of an item", {
  case <- small_panel(missing = 0.05)
  rescaled <- case$wide
  rescaled[paste0("y1_", 1:3)] <- rescaled[paste0("y1_", 1:3)] * 1e6 + 5e7
  rescaled[paste0("y3_", 1:3)] <- rescaled[paste0("y3_", 1:3)] * -1e-6
  variants <- list(
    list(),
    list(equal_loadings = 0:2),
    list(equal_loadings = 1:2),
    list(max_order = 1),
    list(max_order = 1, higher_orders = "residual"),
    list(method = "glla"),
    list(method = "focus", max_order = 1),
    list(model = "f =~ 1*y2 + y1 + y3 + y4")
  )
  for (variant in variants) {
    fit <- function(data) {
      arguments <- utils::modifyList(list(model = case$model, data = data), variant)
      glance(quietly(do.call(mmod, arguments)))[c("chisq", "df", "cfi", "srmr")]
    }
    plain <- fit(panel(case$wide, times = c(0, 1, 3)))
    expect_within(fit(panel(rescaled, times = c(2000, 2002, 2006))), plain, 1e-4)
    expect_within(fit(panel(case$wide, times = c(0, 1, 3) * 86400 * 365)), plain, 1e-4)
    expect_within(fit(panel(case$wide, times = c(0, 1, 3) * 1e-4)), plain, 1e-4)
  }
})

test_that("the manifest form is the same fit, from two waves up", {
  for (waves in c(2L, 6L)) {
    set.seed(waves)
    case <- simulate_panel(600L, 4L, waves, 1L, loading = 0.8)
    ours <- mmod(case$model, case$data)
    loadings <- tidy(ours)[tidy(ours)$op == "=~", ]
    theirs <- lavaan::cfa(
      paste(loadings$lhs, "=~", loadings$rhs),
      derivatives(case$data),
      std.lv = TRUE,
      meanstructure = TRUE
    )
    measures <- c("chisq", "df", "cfi", "tli", "srmr")
    expect_within(glance(ours)[measures], lavaan::fitMeasures(theirs, measures), 1e-3)
  }
})

test_that("orthogonal factors still covary with their own derivatives", {
  terms <- tidy(quietly(mmod(two_factors, nlsy97_depression, orthogonal = TRUE)))
  pairs <- terms[terms$op == "~~" & terms$lhs != terms$rhs, ]
  expect_identical(nrow(pairs), 6L)
  expect_identical(sub("_.*", "", pairs$lhs), sub("_.*", "", pairs$rhs))
})

test_that("each order may have its own structure", {
  fit <- mmod(one_factor, nlsy97_depression, change = list(two_factors, one_factor))
  expect_identical(
    fit$design$factors,
    c("dep_level", "negative_slope", "positive_slope", "dep_curvature")
  )
  same <- mmod(one_factor, nlsy97_depression, change = list(two_factors, two_factors))
  expect_within(glance(same)$chisq, 794.173, 1e-3)
  expect_refusal(
    mmod(one_factor, nlsy97_depression, change = list(one_factor)),
    "bad_model",
    "1 order"
  )
})

test_that("groups are fitted apart unless labels join them", {
  case <- small_panel()
  case$wide$sex <- rep(c("f", "m"), 100L)
  for (variant in list(list(), list(equal_loadings = 0:1), list(max_order = 1))) {
    fit <- function(data, ...) {
      glance(quietly(do.call(mmod, c(list(case$model, data, ...), variant))))
    }
    apart <- do.call(rbind, lapply(split(case$wide, case$wide$sex), fit))
    fields <- c("logLik", "npar", "chisq", "df")
    expect_within(fit(case$wide, group = "sex")[fields], colSums(apart[fields]), 1e-4)
  }
  joined <- mmod("f =~ c(a, a)*y1 + y2 + y3 + y4", case$wide, group = "sex")
  expect_identical(glance(joined)$df, glance(mmod(case$model, case$wide, group = "sex"))$df + 3)
})

test_that("a faulty model is refused by its cause", {
  data <- nlsy97_depression
  expect_refusal(
    mmod(list(f = c("nervus", "down", "calm")), data),
    "unknown_name",
    "Did you mean \"nervous\""
  )
  expect_refusal(mmod(c("calm", "down"), data), "bad_model", "list of items named by factor")
  expect_refusal(mmod(list(calm = c("calm", "down")), data), "bad_model", "\"calm\"")
  expect_refusal(
    mmod("f =~ calm + down + happy; f ~ nervous", data),
    "unsupported_syntax",
    "operator ~"
  )
  expect_refusal(mmod(one_factor, data, equal_loadings = 2:3), "bad_argument", "from 0 to 2")
  expect_refusal(
    mmod(one_factor, data, change = two_factors, equal_loadings = 0:1),
    "bad_model",
    "same factors"
  )
  expect_refusal(mmod(one_factor, data, max_order = 3), "bad_argument", "max_order")
  expect_refusal(mmod(one_factor, data, mimic = "w"), "bad_argument", "no argument `mimic`")
  expect_refusal(mmod(one_factor, data, missing = "fiml"), "bad_argument", "needs raw data")
})
