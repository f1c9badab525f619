abilities <- list(visual = paste0("x", 1:3), verbal = paste0("x", 4:6), speed = paste0("x", 7:9))
as_syntax <- function(model) paste(names(model), "=~", vapply(model, paste, "", collapse = " + "))

test_that("a ladder over groups is lavaan's group.equal, and its item tests are lavTestScore()'s", {
  ladder <- invariance(abilities, pupils, group = "school")
  kinds <- c("loadings", "intercepts", "residuals")
  peers <- lapply(0:3, function(k) {
    lavaan::cfa(
      as_syntax(abilities),
      pupils,
      group = "school",
      std.lv = TRUE,
      group.equal = c("none", kinds)[if (k == 0L) 1L else 1L + 1:k]
    )
  })
  expect_within(
    ladder[c("chisq", "df", "cfi")],
    t(vapply(peers, lavaan::fitMeasures, numeric(3L), c("chisq", "df", "cfi"))),
    1e-3
  )
  tests <- tidy(ladder, details = TRUE)
  for (k in 1:3) {
    ours <- tests[tests$step == ladder$step[k + 1L], ]
    theirs <- utils::tail(
      lavaan::lavTestScore(peers[[k + 1L]])$uni$X2[order(rep(
        c(1, 3, 2)[if (k == 2L) c(1, 3) else seq_len(k)],
        each = 9L
      ))],
      9L
    )
    expect_within(ours$statistic[order(ours$item)], theirs, 0.01)
  }
})

test_that("group_equal frees what lavaan frees, under either scaling and with exemptions", {
  syntax <- c(as_syntax(abilities[1:2]), "verbal ~ visual; x1 ~~ x4")
  sets <- list(
    c("loadings", "regressions"),
    c("loadings", "intercepts", "means"),
    c("loadings", "lv.variances", "residual.covariances")
  )
  for (equal in sets) {
    fit <- fit_sem(syntax, pupils, group = "school", group_equal = equal)
    peer <- lavaan::sem(syntax, pupils, group = "school", group.equal = equal)
    expect_within(glance(fit)[c("chisq", "df")], lavaan::fitMeasures(peer, c("chisq", "df")), 1e-3)
  }
  equal <- c("loadings", "intercepts")
  peer <- lavaan::sem(
    syntax,
    pupils,
    group = "school",
    group.equal = equal,
    group.partial = "x3 ~ 1"
  )
  for (scaling in c("marker", "variance")) {
    fit <- fit_sem(
      syntax,
      pupils,
      group = "school",
      group_equal = equal,
      partial = list(intercepts = "x3"),
      scaling = scaling
    )
    expect_within(glance(fit)[c("chisq", "df")], lavaan::fitMeasures(peer, c("chisq", "df")), 1e-3)
  }
  expect_refusal(
    fit_sem(syntax, pupils, group = "school", group_equal = "slopes"),
    "bad_argument",
    "regressions"
  )
})

test_that("ordinal ladders over groups, and over groups and waves, are semTools'", {
  skip_if_not_installed("semTools")
  set.seed(1610L)
  data <- simulate_bias(600L, "waves")[c(1:4, 9:12, 25L)]
  data[1:8] <- lapply(data[1:8], findInterval, c(-0.7, 0.2, 1))
  kinds <- c("thresholds", "loadings", "intercepts", "residuals")
  peer <- function(k, syntax, items, ...) {
    equal <- c("", kinds)[0:k + 1L]
    written <- semTools::measEq.syntax(
      syntax,
      data = data,
      ordered = items,
      parameterization = "theta",
      group = "group",
      group.equal = equal,
      long.equal = equal,
      ...
    )
    fit <- lavaan::cfa(
      as.character(written),
      data,
      ordered = items,
      parameterization = "theta",
      group = "group"
    )
    lavaan::fitMeasures(fit, c("chisq.scaled", "df"))
  }
  once <- list(f = names(data)[1:4])
  ladder <- invariance(once, data, group = "group", ordered = TRUE)
  expect_within(
    ladder[c("chisq", "df")],
    t(vapply(0:4, peer, numeric(2L), as_syntax(once), once$f)),
    0.02
  )
  ladder <- invariance(list(f = paste0("y", 1:4)), data, group = "group", ordered = TRUE)
  twice <- as_syntax(list(f1 = names(data)[1:4], f2 = names(data)[5:8]))
  theirs <- vapply(
    0:4,
    peer,
    numeric(2L),
    twice,
    names(data)[1:8],
    longFacNames = list(f = c("f1", "f2")),
    longIndNames = split(names(data)[1:8], paste0("y", 1:4))
  )
  expect_within(ladder[c("chisq", "df")], t(theirs), 0.05)
})

test_that("groups are compared over waves too, unless `over` says otherwise", {
  ext <- list(ext = c("mother", "father", "teacher"))
  children <- transform(simulated_externalizing, half = id %% 2L)
  shifted <- children
  fathers <- grep("^father", names(children))
  shifted[fathers] <- children[fathers] + 5 * children$half
  ladder <- function(data, ...) quietly(invariance(ext, data, group = "half", ...))
  expect_lt(ladder(shifted)$p.value[3L], 1e-10)
  expect_lt(ladder(shifted, over = "groups")$p.value[3L], 1e-10)
  expect_within(ladder(shifted, over = "waves")$chisq, ladder(children, over = "waves")$chisq, 1e-3)
  expect_identical(attr(ladder(shifted, search = TRUE), "partial")$intercepts, "father")
  expect_refusal(invariance(abilities, pupils), "bad_data", "group")
  expect_refusal(invariance(ext, children, over = "groups"), "bad_argument", "group")
})

test_that("the search finds the one biased item over waves, groups and orders, and in any family", {
  set.seed(1611L)
  for (over in c("waves", "groups", "orders")) {
    expect_identical(found_items(simulate_bias(800L, over, 0.35, 0.35), over), "y1")
  }
  data <- simulate_bias(600L, "groups", shift = 0.6)
  with_scores <- function(score) replace(data, 1:8, lapply(data[1:8], score))
  expect_identical(
    found_items(with_scores(function(x) x > 0), "groups", ordered = TRUE, link = "logit"),
    "y1"
  )
  expect_identical(
    found_items(
      with_scores(function(x) stats::rpois(600L, exp(0.6 * x))),
      "groups",
      family = "poisson"
    ),
    "y1"
  )
})

test_that("an item's test over orders foretells the fit that frees it", {
  mood <- list(negative = c("nervous", "down", "depressed"), positive = c("calm", "happy"))
  ladder <- invariance(mood, nlsy97_depression, over = "orders")
  equal <- mmod(mood, nlsy97_depression, equal_loadings = 0:2)
  expect_identical(ladder$chisq[2L], glance(equal)$chisq)
  freed <- anova(equal, update(equal, partial = "nervous"))
  expect_within(
    tidy(ladder, details = TRUE)[1L, c("statistic", "df")] / freed[2L, c("statistic", "df.diff")],
    1,
    0.05
  )
  expect_match(
    printed(invariance(mood, nlsy97_depression, over = "orders", search = TRUE)),
    "cannot tell which of (calm|happy)"
  )
})

test_that("dMACS and the factors' means follow from lavaan's partial model", {
  ladder <- invariance(abilities[1L], pupils, group = "school", partial = "x3")
  found <- noninvariance(ladder)
  peer <- function(...) {
    fit <- lavaan::cfa(
      as_syntax(abilities[1L]),
      pupils,
      group = "school",
      group.label = c("Grant-White", "Pasteur"),
      std.lv = TRUE,
      group.equal = c("loadings", "intercepts"),
      ...
    )
    lavaan::lavInspect(fit, "est")
  }
  parts <- peer(group.partial = c("visual =~ x3", "x3 ~ 1"))
  gap <- function(name) parts[[2L]][[name]][3L] - parts[[1L]][[name]][3L]
  change <- gap("nu") + gap("lambda") * parts[[2L]]$alpha[1L]
  sds <- vapply(parts, function(own) sqrt(own$lambda[3L]^2 * own$psi[1L] + own$theta[3L, 3L]), 0)
  # Nye and Drasgow's integral, in closed form.
  dmacs <- sqrt(change^2 + gap("lambda")^2 * parts[[2L]]$psi[1L]) /
    stats::weighted.mean(sds, c(144, 155))
  expect_within(found[found$item == "x3", c("dmacs", "change")], c(dmacs, change), 1e-3)
  expect_within(
    tidy(found, details = TRUE)[1L, c("ignored", "allowed")],
    c(peer()[[2L]]$alpha, parts[[2L]]$alpha),
    1e-3
  )
})

test_that("an ordinal item's change is in its own categories, and a slope shows what bias does", {
  set.seed(1612L)
  sound <- simulate_bias(6000L, "groups")
  cut_up <- function(data) replace(data, 1:8, lapply(data[1:8], findInterval, c(-0.7, 0.2, 1)))
  biased <- cut_up(transform(sound, y1 = y1 + 0.5 * (group - 1L)))
  found <- noninvariance(invariance(
    eight_items,
    biased,
    group = "group",
    ordered = TRUE,
    partial = "y1"
  ))
  expect_within(found$change[1L], 2 * mean(biased$y1 - cut_up(sound)$y1), 0.05)
  ladder <- invariance(eight_items, simulate_bias(3000L, "waves", shift = 1), partial = "y1")
  slope <- subset(tidy(noninvariance(ladder), details = TRUE), term == "slope")
  expect_within(slope$allowed, 0.2, 0.025)
  expect_gt(slope$difference, 0.01)
})
