efa_block <- function(items, factors = c("f1", "f2"), block = "a") {
  paste(
    paste0("efa('", block, "')*", factors, collapse = " + "),
    "=~",
    paste(items, collapse = " + ")
  )
}
y <- function(numbers) paste0("y", numbers)

# The estimates and errors that Mplus printed for the first group's terms under one heading.
mplus_terms <- function(example, heading) {
  lines <- trimws(readLines(reference_file(paste0("mplus/ex5.", example, ".results.txt"))))
  lines <- lines[-seq_len(match(heading, gsub(" +", " ", lines)))]
  utils::read.table(text = lines[seq_len(match("", lines) - 1L)])[2:3]
}

expect_like_mplus <- function(fit, example, loglik, npar) {
  expect_within(glance(fit)[c("logLik", "npar")], c(loglik, npar), 0.01)
  terms <- tidy(fit)
  theirs <- rbind(
    mplus_terms(example, "F1 BY"),
    mplus_terms(example, "F2 BY"),
    mplus_terms(example, "F2 WITH")[1L, ]
  )
  first <- terms[terms$lhs %in% fit$rotation$blocks[[1L]] & (terms[["group"]] %||% "1") == "1", ]
  ours <- first[
    first$op == "=~" | first$op == "~~" & first$lhs != first$rhs & first$rhs %in% first$lhs,
  ]
  expect_within(ours[c("estimate", "std.error")], unlist(theirs), 0.002)
}

test_that("exploratory factors with regressions, and beside a general factor, agree with Mplus", {
  fit <- fit_sem(
    c(efa_block(y(1:8)), "f1 + f2 ~ x1 + x2; y1 ~ x1; y8 ~ x2"),
    read_reference("mplus/ex5.24.csv")
  )
  expect_like_mplus(fit, "24", -4630.127, 37)
  expect_within(
    subset(tidy(fit), lhs == "f2" & op == "~")[c("estimate", "std.error")],
    unlist(mplus_terms("24", "F2 ON")),
    0.002
  )
  general <- c(paste("g =~ NA*", paste(y(1:10), collapse = " + ")), "g ~~ 1*g + 0*f1 + 0*f2")
  expect_like_mplus(
    fit_sem(c(efa_block(y(1:8)), general), read_reference("mplus/ex5.30.csv")),
    "30",
    -5741.460,
    45
  )
})

test_that("exploratory factors over waves and groups agree with Mplus", {
  wide <- read_reference("mplus/ex5.26.csv")
  waves <- panel(wide, columns = split(y(1:12), y(1:6)))
  fit <- longitudinal_cfa(efa_block(y(1:6)), waves, invariance = "weak")
  expect_like_mplus(fit, "26", -9396.403, 48)
  expect_within(
    subset(tidy(fit), op == "~~" & lhs %in% c("f1_1", "f2_1") & rhs == "f1_2")[c(
      "estimate",
      "std.error"
    )],
    unlist(mplus_terms("26", "F3 WITH")),
    0.002
  )
  labelled <- function(block, factor, labels, items) {
    efa_block(paste0(labels, "*", y(items)), factor, block)
  }
  syntax <- c(
    labelled("t1", "f1", letters[1:6], 1:6),
    labelled("t1", "f2", LETTERS[1:6], 1:6),
    labelled("t2", "f3", letters[1:6], 7:12),
    labelled("t2", "f4", LETTERS[1:6], 7:12),
    paste(y(1:6), "~~", y(7:12))
  )
  expect_like_mplus(fit_sem(syntax, wide), "26", -9396.403, 48)

  groups <- read_reference("mplus/ex5.27.csv")
  fits <- attr(invariance(efa_block(y(1:10)), groups, group = "group"), "fits")
  expect_like_mplus(fits$weak, "27b", -17307.524, 62)
  expect_like_mplus(fits$strong, "27c", -17309.844, 54)
  tiny <- update(fits$strong, data = transform(groups, y1 = y1 / 1e4, y7 = 100 * y7))
  expect_within(tidy(tiny)$std.all, tidy(fits$strong)$std.all, 1e-4)
})

test_that("a rotation leaves the implied moments alone, and its errors match finite differences", {
  syntax <- c(
    efa_block(paste0("x", 1:6)),
    "speed =~ x7 + x8 + x9; speed ~ f1 + f2; f1 + f2 ~ ageyr"
  )
  fit <- quietly(fit_sem(
    syntax,
    pupils,
    group = "school",
    group_equal = c("loadings", "intercepts")
  ))
  expect_within(
    unlist(node_covariances(fit)[[2L]][1:9, 1:9]),
    fitted(fit)[[2L]]$cov[1:9, 1:9],
    1e-8
  )
  rotated <- function(theta) {
    with_rotation(replace(
      fit,
      "results",
      list(replace(fit$results, "theta", list(theta)))
    ))$rotation$values
  }
  set.seed(1602L)
  step <- 1e-5 * stats::rnorm(length(fit$results$theta))
  change <- (rotated(fit$results$theta + step) - rotated(fit$results$theta - step)) / 2
  expect_within(1e5 * crossprod(fit$rotation$jacobian, step), 1e5 * change, 2e-3)
})

test_that("bi-geomin is GPArotation's optimum, with the general factor first", {
  skip_if_not_installed("GPArotation")
  # Bi-geomin is geomin without the first column. GPArotation's own, since 2024, is the same.
  geomin <- utils::getFromNamespace("vgQ.geomin", "GPArotation")
  withr::defer(rm("vgQ.general", envir = globalenv()))
  assign("vgQ.general", envir = globalenv(), function(loadings) {
    found <- geomin(loadings[, -1L], delta = 0.01)
    replace(found, "Gq", list(cbind(0, found$Gq)))
  })
  items <- paste0("x", 1:9)
  start <- unclass(fit_efa(pupils, 3L, items = items, rotation = "none")$loadings)
  set.seed(1603L)
  for (oblique in c(TRUE, FALSE)) {
    fit <- fit_efa(
      pupils,
      3L,
      items = items,
      rotation = "bigeomin",
      oblique = oblique,
      epsilon = 0.01
    )
    rotate <- if (oblique) GPArotation::GPFoblq else GPArotation::GPForth
    runs <- lapply(1:10, function(run) {
      rotate(start, GPArotation::Random.Start(3L), eps = 1e-6, maxit = 5000L, method = "general")
    })
    best <- runs[[which.min(vapply(runs, function(run) min(run$Table[, 2L]), 0))]]$loadings
    expect_within(abs(fit$loadings[, 1L]), abs(best[, 1L]), 1e-3)
    expect_within(sort(abs(fit$loadings[, -1L])), sort(abs(best[, -1L])), 1e-3)
  }
})

test_that("exploratory derivatives agree with lavaan's fit to the derivatives themselves", {
  set.seed(1604L)
  loadings <- cbind(c(0.8, 0.7, 0.6, 0.2, 0, 0.1), c(0, 0.1, 0.2, 0.6, 0.7, 0.8))
  waves <- replicate(
    2L,
    matrix(stats::rnorm(1000L), 500L) %*% t(loadings) + stats::rnorm(3000L, sd = 0.6)
  )
  data <- stats::setNames(data.frame(matrix(waves, 500L)), paste0(y(1:6), "_", rep(1:2, each = 6L)))
  fit <- mmod(efa_block(y(1:6)), data)
  block <- function(order) efa_block(paste0(y(1:6), "_", order), paste0(c("f", "g"), order), order)
  syntax <- gsub("'", "\"", c(block("level"), block("slope")))
  peer <- lavaan::sem(syntax, derivatives(data), rotation.args = list(geomin.epsilon = 1e-4))
  theirs <- lavaan::lavInspect(peer, "est")$lambda
  expect_within(subset(tidy(fit), op == "=~")$estimate, theirs[theirs != 0], 2e-3)
  expect_within(glance(fit)[c("chisq", "df")], lavaan::fitMeasures(peer, c("chisq", "df")), 0.01)
  equal <- quietly(update(fit, equal_loadings = 0:1))
  expect_identical(anova(fit, equal)$df.diff[2L], 8)
  expect_within(tidy(compare_orders(equal), details = TRUE)$congruence, 1, 1e-8)
})

test_that("what a rotation would undo is refused", {
  block <- efa_block(paste0("x", 1:6))
  for (more in c("f1 ~ ageyr", "f1 ~~ 0*f2", "f1 ~ f2", "f1 ~ b*ageyr; f2 ~ b*ageyr", "f1 =~ x7")) {
    expect_refusal(fit_sem(c(block, more), pupils), "bad_model", "rotation would undo")
  }
  expect_refusal(
    fit_sem(c(block, "f1 + f2 ~ ageyr"), pupils, group = "school", group_equal = "regressions"),
    "bad_model",
    "undo"
  )
  expect_refusal(fit_sem(c(block, "f1 ~ b*ageyr; f2 ~ ageyr; b > 0"), pupils), "bad_syntax", "undo")
  expect_refusal(
    sogmm(efa_block(c("mother", "father", "teacher")), simulated_externalizing),
    "bad_model",
    "curve"
  )
  expect_refusal(fit_sem(block, pupils, rotation = list(angle = 1)), "bad_argument", "oblique")
})
