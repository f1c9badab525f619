# Simulated: one factor holds between and within clusters, with an intraclass correlation of 0.2.
in_clusters <- function(sizes, items = 5L, misfit = 0) {
  school <- rep(seq_along(sizes), sizes)
  draw <- function(...) sqrt(0.2) * rnorm(length(sizes))[school] + sqrt(0.8) * rnorm(sum(sizes))
  scores <- draw() + vapply(seq_len(items), draw, numeric(sum(sizes)))
  scores[, 2:3] <- scores[, 2:3] + misfit * draw()
  data.frame(y = scores, school, half = school %% 2L)
}

one_factor <- function(data, ..., labels = "") {
  items <- paste0(labels, grep("^y", names(data), value = TRUE), collapse = " + ")
  quietly(fit_sem(paste("f =~", items), data, cluster = "school", ...))
}

as_ratings <- function(data) {
  items <- grep("^y", names(data))
  replace(data, items, lapply(data[items], cut, c(-Inf, -0.7, 0.7, Inf), ordered_result = TRUE))
}

uneven <- rep(c(4L, 8L, 16L, 40L), 8L)

test_that("with clusters inside groups, the scaled test and the errors are lavaan's", {
  set.seed(1)
  data <- transform(in_clusters(rep(12L, 27L)), third = findInterval(school, c(6, 15)))
  fit <- one_factor(data, group = "third")
  theirs <- suppressWarnings(do.call(lavaan::lavaan, as_lavaan(fit)))
  expect_within(glance(fit)$chisq / lavaan::fitMeasures(theirs, "chisq.scaled"), 1, 1e-4)
  expect_within(sort(diag(vcov(fit))) / sort(diag(lavaan::vcov(theirs))), 1, 1e-3)
  data$third[data$school == 1L] <- 3L
  expect_refusal(one_factor(data, group = "third"), "bad_variable", "within one cluster")
})

test_that("the sign-flip statistic is the one formed by hand, with missing values too", {
  set.seed(2)
  data <- in_clusters(rep(c(6L, 14L), 10L), 4L)
  for (gaps in c(0L, 60L)) {
    data$y.2[seq_len(gaps) * 3L] <- NA
    fit <- one_factor(data)
    scores <- as.matrix(data[1:4])
    lower <- lower.tri(diag(4L), diag = TRUE)
    moments <- function(theta) {
      fit$results$theta <- theta
      rows <- split(row_values(fit), fit$table$op)
      variances <- rows[["~~"]][match(
        c(colnames(scores), "f"),
        fit$table$lhs[fit$table$op == "~~"]
      )]
      c(rows[["~1"]][1:4], (diag(variances[1:4]) + variances[5L] * tcrossprod(rows[["=~"]]))[lower])
    }
    theta <- fit$results$theta
    slopes <- apply(1e-5 * diag(length(theta)), 2L, \(h) moments(theta + h) - moments(theta - h))
    symmetric <- function(entries) {
      half <- replace(diag(4L), lower, entries)
      half + t(half) - diag(diag(half))
    }
    duplication <- apply(diag(10L), 2L, symmetric)
    information <- matrix(0, 14L, 14L)
    own <- matrix(0, nrow(scores), 14L)
    for (i in seq_len(nrow(scores))) {
      seen <- !is.na(scores[i, ])
      inverse <- matrix(0, 4L, 4L)
      inverse[seen, seen] <- solve(symmetric(moments(theta)[-(1:4)])[seen, seen])
      z <- inverse %*% replace(scores[i, ] - moments(theta)[1:4], !seen, 0)
      own[i, ] <- c(z, crossprod(duplication, c(tcrossprod(z) - inverse)) / 2)
      information[1:4, 1:4] <- information[1:4, 1:4] + inverse
      information[-(1:4), -(1:4)] <- information[-(1:4), -(1:4)] +
        crossprod(duplication, (inverse %x% inverse) %*% duplication) / 2
    }
    whitened <- solve(t(chol(information)), t(rowsum(own, data$school)))
    gram <- crossprod(qr.resid(qr(chol(information) %*% slopes), whitened))
    off <- gram - diag(diag(gram))
    moved <- (1.6 - 1.3 * 14 / sum(whitened^2)) * sum(diag(gram) * table(data$school) / 200)
    mean <- sum(diag(gram)) + moved
    expect_within(
      glance(fit)$p.value,
      compute_pearson_tail(sum(gram), mean, 2 * sum(off^2), 8 * sum(off * (off %*% off))),
      1e-5
    )
  }
})

test_that("true models are rejected at about the nominal rate, and false ones more often", {
  set.seed(3)
  rate <- function(samples, fit) mean(replicate(samples, glance(fit())$p.value) < 0.05)
  # The chi-square distribution rejects over a third of these.
  expect_within(rate(150L, \() one_factor(in_clusters(uneven, 10L))), 0.055, 0.045)
  expect_within(rate(100L, \() one_factor(in_clusters(uneven), group = "half")), 0.055, 0.046)
  expect_within(rate(250L, \() one_factor(as_ratings(in_clusters(uneven, 8L)))), 0.055, 0.035)
  expect_gt(rate(20L, \() one_factor(in_clusters(uneven, misfit = 0.8))), 0.7)
  expect_gt(rate(20L, \() one_factor(as_ratings(in_clusters(uneven, misfit = 1)))), 0.7)
})

test_that("the test ignores the order of rows, the clusters' names and the units", {
  set.seed(4)
  data <- in_clusters(uneven)
  gappy <- replace(data, "y.3", list(replace(data$y.3, 1:60 * 7L, NA)))
  for (own in list(data, gappy, as_ratings(gappy))) {
    other <- transform(own[sample(nrow(own)), ], school = paste("school", 99L - school))
    if (is.numeric(own$y.2)) {
      other$y.2 <- 1e4 * (other$y.2 + 50)
    }
    fits <- lapply(list(own, other), one_factor, group = "half")
    expect_within(glance(fits[[1L]])$p.value, glance(fits[[2L]])$p.value, 1e-4)
  }
  expect_match(printed(fits[[1L]]), "sign-flip test over 32 clusters")
  expect_identical(glance(one_factor(data))$p.value.swain, NA_real_)
})

test_that("nested models are compared at about the nominal rate", {
  set.seed(5)
  equal <- c("", sprintf("c(l%d, l%1$d)*", 2:8))
  compare <- function(data) {
    fits <- lapply(list("", equal), \(labels) one_factor(data, group = "half", labels = labels))
    anova(fits[[1L]], fits[[2L]])$p.value[2L]
  }
  # The scaled difference test rejects about a third of these.
  expect_within(mean(replicate(100L, compare(in_clusters(uneven, 8L))) < 0.05), 0.055, 0.046)
  data <- transform(in_clusters(uneven, 8L), y.2 = y.2 * (1 - 2 * half))
  expect_lt(compare(data), 0.05)
  expect_lt(compare(as_ratings(data)), 0.05)

  # Against a saturated model, it is the test of fit but for its estimate of the design effect.
  data <- in_clusters(rep(5L, 200L), 3L)
  narrow <- one_factor(data, labels = "1*")
  expect_within(anova(one_factor(data), narrow)$p.value[2L], glance(narrow)$p.value, 1e-3)
  other <- one_factor(data, labels = c("1*", "2*", ""))
  expect_null(sign_flip_test(other, narrow, list(p.value = 0.25)))
})
