scale <- list(mood = c("nervous", "down", "depressed"))
tests <- pupils[paste0("x", 1:6)]
mediated <- fit_sem("x4 ~ a*x1; x6 ~ b*x4 + 0.1*x1; x5 ~ b*x4; ab := a*b", pupils)
truth <- population("f =~ 1*y1 + 1*y2 + 1*y3")

test_that("every function and method with dots refuses an unknown argument by name", {
  set.seed(1)
  waves <- panel(simulated_externalizing[1:100, ], id = "id")
  ext <- list(externalizing = c("mother", "father", "teacher"))
  objects <- list(
    longfactor_fit = mediated,
    longfactor_summary = summary(mediated),
    longfactor_report = anova(mediated),
    longfactor_panel = waves,
    longfactor_moments = sample_moments(tests),
    longfactor_description = describe_panel(waves),
    longfactor_exploration = explore_mmod(nlsy97_depression, draws = 20L),
    longfactor_population = truth,
    longfactor_lavaan = as_lavaan(mediated),
    numeric = 1:3,
    Date = as.Date("2020-01-01") + 1:3,
    default = factor(1:3)
  )
  # What each function needs besides; a new argument without a default needs a value here.
  required <- list(
    x = mediated,
    fit = mediated,
    model = ext,
    data = waves,
    factors = 1L,
    predictors = ~sex,
    design = data.frame(n = 1),
    generate = identity,
    analyse = identity,
    replications = 1L,
    population = truth,
    test = identity,
    n = 20L,
    file = withr::local_tempfile()
  )
  home <- asNamespace("longfactor")
  methods <- getNamespaceInfo(home, "S3methods")
  methods <- methods[
    !methods[, 1L] %in%
      c(setdiff(ls(home), getNamespaceExports(home)), "makeContent", "dplyr_reconstruct"),
  ]
  exports <- setdiff(getNamespaceExports(home), methods[, 1L])
  names <- c(exports, paste(methods[, 1L], methods[, 2L], sep = "."))
  expect_true(all(methods[, 2L] %in% names(objects)))
  first <- c(vector("list", length(exports)), objects[unlist(methods[, 2L])])
  dotted <- which(vapply(names, function(name) "..." %in% names(formals(home[[name]])), NA))
  expect_gt(length(dotted), 50L)
  for (k in dotted) {
    wanted <- Filter(rlang::is_missing, formals(home[[names[k]]]))
    arguments <- if (is.null(first[[k]])) {
      required[setdiff(names(wanted), "...")]
    } else {
      unname(first[k])
    }
    expect_error(
      do.call(home[[names[k]]], c(arguments, no_such_option = TRUE), quote = TRUE),
      "no_such_option",
      class = "longfactor_bad_argument",
      label = names[k]
    )
  }
})

test_that("what R and other packages pass to any model is still taken", {
  expect_identical(stats::nobs(mediated, use.fallback = TRUE), stats::nobs(mediated))
  expect_identical(vcov(mediated, complete = FALSE), vcov(mediated))
  expect_identical(coef(mediated, complete = FALSE), coef(mediated))
  expect_equal(stats::AIC(mediated, k = log(301)), stats::BIC(mediated))
  expect_output(print(list(mediated, truth), digits = 2L, quote = FALSE), "301")
  expect_identical(tidy(mediated, conf.int = FALSE, conf.level = 0.9), tidy(mediated))
  table <- anova(mediated)
  expect_output(print(table, digits = 5L, row.names = FALSE), sprintf("%.5f", table$chisq[2L]))
})

test_that("tidy() gives the intervals of confint() on the rows that they belong to", {
  for (method in c("profile", "bootstrap")) {
    draws <- if (method == "bootstrap") list(draws = 50L)
    set.seed(1)
    limits <- do.call(confint, c(list(mediated, level = 0.9, method = method), draws))
    set.seed(1)
    terms <- do.call(tidy, c(list(mediated, TRUE, 0.9, method = method), draws))
    labelled <- nzchar(terms$label)
    expect_within(
      terms[labelled, c("conf.low", "conf.high")],
      c(limits[terms$label[labelled], ]),
      0
    )
    expect_identical(is.na(terms$conf.low), is.na(terms$std.error))
  }
})

test_that("an argument with no effect is refused by name", {
  idle <- function(code, name) {
    expect_refusal(code, "idle_argument", paste0("`", name, "` has no effect"))
  }
  idle(tidy(mediated, conf.level = 0.9), "conf.level")
  idle(tidy(mediated, method = "profile"), "method")
  idle(tidy(mediated, conf.int = TRUE, draws = 50L), "draws")
  idle(fit_efa(tests, 2L, rotation = "varimax", epsilon = 0.01), "epsilon")
  waves <- small_panel()
  for (builder in list(sogmm, cross_lagged, change_scores)) {
    idle(builder(waves$model, waves$wide, vary = "covariances"), "vary")
  }
  idle(fit_efa(tests, 2L, gamma = 0.5), "gamma")
  idle(fit_efa(tests, 2L, rotation = "none", normalise = TRUE), "normalise")
  idle(fit_efa(tests, 2L, rotation = "none", rotation_starts = 5L), "rotation_starts")
  idle(fit_sem(abilities, pupils, parameterization = "theta"), "parameterization")
  idle(longitudinal_cfa(scale, nlsy97_depression, link = "probit"), "link")
  idle(longitudinal_cfa(scale, nlsy97_depression, partial = "down"), "partial")
  idle(sum_scores(list(all = names(tests)), tests, range = c(0, 10)), "range")
  idle(simulate(truth, n = 20L, selection = 1), "selection")
  idle(power_analysis(truth, identity, 20L, selection = 1), "selection")
  idle(population(nlsy97_depression, times = 1:3), "times")
  expect_refusal(detect_mmod(scale, null = list(equal = 0:1)), "bad_argument", "`equal`")
  expect_refusal(detect_noninvariance(scale, invariance = "weak"), "bad_argument", "`invariance`")
})

test_that("update() drops an old argument that has lost its effect, and refuses a new one", {
  geomin <- fit_efa(tests, 2L, epsilon = 0.05)
  varimax <- update(geomin, rotation = "varimax")
  expect_identical(varimax, fit_efa(tests, 2L, rotation = "varimax"))
  expect_refusal(update(varimax, epsilon = 0.05), "idle_argument", "`epsilon`")
})
