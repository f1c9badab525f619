table_a1 <- as.matrix(nlsy97_depression)

test_that("the packaged table is the printed one", {
  expect_equal(unname(table_a1), unname(as.matrix(read_reference("nlsy97_table_a1.csv")[-1L])))
})

test_that("a matrix is read however it is kept", {
  file <- withr::local_tempfile()
  write.table(table_a1, file)
  lower <- replace(table_a1, upper.tri(table_a1), NA)
  forms <- list(
    lower,
    t(lower),
    replace(table_a1, upper.tri(table_a1), 0),
    read.table(file),
    table_a1[15:1, ],
    data.frame(variable = rownames(lower), lower, row.names = NULL),
    `rownames<-`(table_a1, NULL),
    data.frame(unname(table_a1), row.names = rownames(table_a1))
  )
  for (form in forms) {
    expect_identical(as.matrix(moments(form, n = 1397)), table_a1)
  }
  spaced <- matrix(c(1, 0.2, 0.2, 1), 2L, dimnames = rep(list(c("a b", "c")), 2L))
  expect_identical(as.matrix(moments(data.frame(spaced), n = 50)), spaced)
})

test_that("means and standard deviations are matched by name", {
  scores <- pupils[paste0("x", 1:4)]
  given <- moments(cor(scores), 301, means = rev(colMeans(scores)), sds = rev(sapply(scores, sd)))
  expect_same_fit(
    fit_sem("f =~ x1 + x2 + x3 + x4", given),
    fit_sem("f =~ x1 + x2 + x3 + x4", scores)
  )
})

test_that("a faulty matrix is refused by its cause", {
  faulty <- function(value, both = TRUE) {
    table_a1["calm00", "happy00"] <- value
    if (both) {
      table_a1["happy00", "calm00"] <- value
    }
    moments(table_a1, n = 1397)
  }
  expect_refusal(faulty(-0.9), "not_positive_definite", "\"calm00\"")
  expect_refusal(faulty(0.5, both = FALSE), "bad_moments", "not symmetric")
  expect_refusal(faulty(NA), "bad_moments", "\"calm00\" and \"happy00\"")
  expect_refusal(moments(table_a1), "bad_argument", "sample size")
  expect_refusal(moments(unname(table_a1), 100), "bad_moments", "name")
  expect_refusal(moments(cbind(table_a1, sd = 1), 100), "bad_moments", "\"sd\"")
  expect_refusal(moments(2 * table_a1, 100, sds = rep(1, 15L)), "bad_argument", "correlation")
  expect_refusal(
    mmod(two_factors, moments(table_a1, 15)),
    "too_few_persons",
    "more persons than variables"
  )
  expect_refusal(mmod(two_factors, table_a1), "bad_data", "moments(data, n = )")
  expect_refusal(fit_sem("calm00 ~ 1", nlsy97_depression), "bad_moments", "no means")
})

test_that("a fit to correlations says what that changes", {
  expect_match(printed(mmod(two_factors, nlsy97_depression)), "standardised within each wave")
})
