test_that("Grimm and Ram's Table 1 gives lavaan's fits, and the paper's ranges", {
  # lavaan 0.7-2 on the same table.
  configural <- longitudinal_cfa(ext, seccyd_externalizing)
  expect_within(glance(configural)[c("chisq", "df")], c(136.727, 30), 1e-3)
  terms <- tidy(configural)
  between <- terms$op == "~~" & terms$lhs != terms$rhs
  factors <- startsWith(terms$lhs, "ext")
  ranges <- lapply(list(terms$op == "=~", between & factors, between & !factors), function(keep) {
    range(terms$std.all[keep])
  })
  expect_within(ranges, c(0.43, 0.82, 0.85, 0.93, 0.38, 0.64), 0.005)
  strong <- longitudinal_cfa(ext, seccyd_externalizing, invariance = "strong")
  expect_within(glance(strong)[c("chisq", "df", "npar")], c(243.372, 42, 48), 1e-3)
})

# The strong model with a marker, written out for lavaan; `free` items keep their own intercepts.
lavaan_strong <- function(free = character()) {
  waves <- c(1L, 3L, 4L, 5L)
  grid <- expand.grid(item = ext$externalizing, wave = waves, stringsAsFactors = FALSE)
  names <- paste0(grid$item, grid$wave)
  pairs <- utils::combn(names, 2L)
  pairs <- pairs[, sub("[0-9]", "", pairs[1L, ]) == sub("[0-9]", "", pairs[2L, ])]
  lavaan::sem(
    c(
      paste0("f", grid$wave, " =~ l_", grid$item, "*", names),
      paste(pairs[1L, ], "~~", pairs[2L, ]),
      paste0(names, " ~ i_", ifelse(grid$item %in% free, names, grid$item), "*1"),
      paste0("f", waves[-1L], " ~ 1")
    ),
    sample.cov = as.matrix(seccyd_externalizing),
    sample.nobs = 1135L,
    sample.mean = seccyd_externalizing$source[[1L]]$means
  )
}

test_that("score tests are lavaan's, and point to the item", {
  ladder <- invariance(ext, seccyd_externalizing)
  expect_identical(tidy(ladder)$step, c("configural", "weak", "strong", "strict"))
  expect_identical(tidy(ladder)$df, c(30, 36, 42, 51))
  theirs <- lavaan_strong()
  table <- lavaan::parTable(theirs)
  constraints <- table[table$op == "==", ]
  teacher <- which(constraints$lhs %in% table$plabel[table$label == "i_teacher"])
  expected <- lavaan::lavTestScore(theirs, release = teacher)$test
  found <- subset(tidy(ladder, details = TRUE), step == "strong")
  expect_identical(found$item[1L], "teacher")
  expect_within(found[1L, c("statistic", "df")], c(expected$X2, expected$df), 0.01)
})

test_that("partial invariance frees what is named", {
  fit <- longitudinal_cfa(
    ext,
    seccyd_externalizing,
    invariance = "strong",
    partial = list(intercepts = "teacher")
  )
  expect_within(
    glance(fit)[c("chisq", "df")],
    lavaan::fitMeasures(lavaan_strong("teacher"), c("chisq", "df")),
    1e-3
  )
  # The first item can be freed like any other, and each model is the same in any item order.
  first <- update(fit, partial = "mother", invariance = "strict")
  expect_identical(glance(first)$df, 51 - 9)
  expect_same_fit(update(first, list(externalizing = c("teacher", "father", "mother"))), first)
  expect_refusal(update(fit, partial = "teachr"), "unknown_name", "Did you mean \"teacher\"")
})

test_that("syntax applies at each wave, and groups are fitted apart", {
  case <- small_panel(missing = 0.03)
  case$wide$sex <- rep(1:2, 100L)
  fit <- function(...) {
    glance(quietly(longitudinal_cfa(..., invariance = "strong", residual_covariances = FALSE)))
  }
  plain <- fit(case$model, case$wide)
  expect_identical(fit("f =~ y1 + y2 + y3 + y4; y1 ~~ y2", case$wide)$df, plain$df - 3)
  expect_within(
    fit("f =~ 1*y2 + y1 + y3 + y4", case$wide)[c("chisq", "df")],
    plain[c("chisq", "df")],
    1e-6
  )
  apart <- do.call(rbind, lapply(split(case$wide, case$wide$sex), fit, model = case$model))
  fields <- c("chisq", "df", "logLik")
  expect_within(fit(case$model, case$wide, group = "sex")[fields], colSums(apart[fields]), 1e-5)
})

test_that("data that cannot show invariance are refused", {
  expect_refusal(invariance(one_factor, nlsy97_depression), "bad_moments", "sds")
  covariances <- moments(as.matrix(seccyd_externalizing), 1135)
  expect_refusal(
    longitudinal_cfa(ext, covariances, invariance = "strong"),
    "bad_moments",
    "no means"
  )
  expect_within(glance(longitudinal_cfa(ext, covariances))$chisq, 136.727, 1e-3)
})
