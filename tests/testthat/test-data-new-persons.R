# A new person's reference is their own row among everyone's scores, from the fit's data.
visits <- withr::with_seed(7L, {
  n <- 160L
  long <- data.frame(who = rep(paste0("p", seq_len(n)), each = 4L), visit = paste0("T", 1:4))
  person <- rep(seq_len(n), each = 4L)
  long$age <- 10 + rep(0:3, n) + runif(4L * n, -0.3, 0.3)
  long$arm <- rep(c("diet", "sport", "none"), length.out = n)[person]
  level <- (rnorm(n) + 2.5 * (seq_len(n) %% 2L))[person] + rnorm(n, 0.3, 0.3)[person] * long$age
  level <- level - mean(level) + rnorm(4L * n, 0, 0.5)
  for (item in c("sad", "low", "flat")) {
    long[[item]] <- findInterval(level + rnorm(4L * n, 0, 1.5), c(-2, 0, 2))
  }
  # The first has gaps in items that never change, the second two visits, and the third one.
  long[1:4, c("sad", "low")] <- list(c(1L, NA, 1L, 1L), c(NA, 2L, 2L, NA))
  long[-c(7:8, 10:12, 13L), ]
})
mood <- list(mood = c("sad", "low", "flat"))
by_visit <- function(data, ...) panel(data, id = "who", wave = "visit", ...)
widened <- function(data) {
  reshape(data, direction = "wide", idvar = c("who", "arm"), timevar = "visit", sep = "_")
}

test_that("one person gets their score from a panel, a long data frame or a wide one", {
  timed <- by_visit(visits, own_times = "age")
  fits <- quietly(list(
    sogmm(mood, by_visit(visits), growth_predictors = ~arm),
    sogmm(mood, timed),
    sogmm(list(sad = "sad"), timed, classes = 2L, random = FALSE, seed = 1L),
    longitudinal_cfa(
      mood,
      by_visit(visits, waves = 1:3),
      ordered = TRUE,
      residual_covariances = FALSE
    ),
    mmod(mood, by_visit(visits), max_order = 1L),
    fit_sem("f =~ sad_T1 + sad_T2 + sad_T3 + low_T1 + low_T4; f ~ arm", by_visit(visits))
  ))
  for (fit in fits) {
    all <- predict(fit)
    own <- if (!is.null(fit$data$own_times)) "age"
    waves <- colnames(fit$data$columns)
    for (k in 1:4) {
      rows <- visits[visits$who == all$who[k], ]
      wide <- widened(rows)
      alone <- by_visit(rows[rows$visit %in% waves, ], own_times = own)
      for (form in list(rows, rows[rev(seq_len(nrow(rows))), ], wide, alone)) {
        expect_equal(quietly(predict(fit, form)), all[k, ], ignore_attr = TRUE)
      }
    }
    expect_equal(quietly(predict(fit, visits)), all)
    scores <- quietly(augment(fit, visits[visits$who == "p3", ]))
    expect_equal(scores[paste0(".", names(all)[-1L])], all[3L, ][-1L], ignore_attr = TRUE)
  }
})

test_that("a fit to wide data scores a row that lacks columns as if they were missing", {
  wide <- widened(visits)
  fit <- quietly(sogmm(mood, panel(wide, id = "who")))
  lacking <- c("low_T2", "sad_T4", "low_T4", "flat_T4")
  expected <- predict(fit, replace(wide, lacking, NA))[9L, ]
  short <- wide[9L, setdiff(names(wide), lacking)]
  expect_message(found <- predict(fit, short), "them: low_T2.", class = "longfactor_absent_columns")
  expect_equal(found, expected, ignore_attr = TRUE)
  expect_equal(quietly(predict(fit, panel(short, id = "who"))), expected, ignore_attr = TRUE)
  early <- panel(wide[2L, !grepl("T[34]", names(wide))], id = "who")
  expect_equal(expect_silent(predict(fit, early)), predict(fit)[2L, ], ignore_attr = TRUE)
  expect_equal(predict(fit, by_visit(visits[1:4, ])), predict(fit)[1L, ])

  plain <- quietly(fit_sem("f =~ sad_T1 + low_T1 + flat_T1", wide, ordered = TRUE, group = "arm"))
  expect_equal(
    quietly(predict(plain, wide[9L, c("sad_T1", "flat_T1", "arm")]))$f,
    predict(plain, replace(wide, "low_T1", NA))$f[9L]
  )
})

test_that("a long data frame gets the fit's times and missing codes", {
  fit <- quietly(sogmm(mood, by_visit(visits, times = c(0, 1, 3, 7), na = -9)))
  rows <- visits[1:4, ]
  rows[is.na(rows)] <- -9
  expect_equal(predict(fit, rows), predict(fit)[1L, ])
  later <- visits[visits$who == "p4", ]
  expect_equal(predict(fit, later), predict(fit)[4L, ], ignore_attr = TRUE)
  expect_refusal(predict(fit, by_visit(later)), "bad_times", "the fit at 0, 1, 3, and 7")
  expect_refusal(
    predict(fit, transform(later, visit = toupper(letters[1:3]))),
    "bad_times",
    "none of"
  )
})

test_that("new data that cannot be scored are refused", {
  fit <- quietly(sogmm(mood, by_visit(visits, own_times = "age"), growth_predictors = ~arm))
  rows <- visits[1:4, ]
  expect_refusal(predict(fit, by_visit(rows)), "own_times", "each wave that has scores")
  expect_refusal(predict(fit, rows[names(rows) != "age"]), "unknown_name", "age")
  expect_refusal(predict(fit, rows[names(rows) != "arm"]), "unknown_name", "arm")
  expect_refusal(predict(fit, rows[1:4]), "unknown_name", "sad")
  expect_refusal(predict(fit, rows[c(1L, 1L), ]), "duplicate_rows", "two rows")
  expect_refusal(sogmm(mood, by_visit(visits, waves = 1)), "bad_data", "two waves")
})

test_that("a predictor that changes within persons is named with its columns", {
  data <- by_visit(visits)
  text <- "age_T1, age_T2, age_T3, age_T4"
  expect_refusal(sogmm(mood, data, growth_predictors = ~age), "bad_variable", text)
  expect_refusal(sogmm(mood, data, weights = "age"), "bad_variable", text)
  expect_refusal(sogmm(mood, data, group = "age"), "bad_variable", "changes within persons")
  blank <- by_visit(transform(visits, arm = NA))
  expect_refusal(sogmm(mood, blank, growth_predictors = ~arm), "bad_variable", "Every value")
  expect_refusal(fit_sem("sad_T4 ~ age", data), "bad_variable", text)
})

test_that("dates as text are own times", {
  days <- round(365 * visits$age)
  days[20L] <- NA
  growth <- function(when) {
    coef(quietly(sogmm(list(sad = "sad"), by_visit(cbind(visits, when), own_times = "when"))))
  }
  expected <- growth(days)
  text <- replace(format(as.Date("2001-03-01") + days), 20L, "")
  expect_equal(growth(text), expected, tolerance = 1e-5)
  expect_equal(growth(factor(sub("(.)$", "\\1T09:30", text))), expected, tolerance = 1e-5)
  expect_equal(growth(as.difftime(days, units = "days")), expected, tolerance = 1e-5)
  expect_refusal(growth(replace(text, 1L, "2011-02-30")), "own_times", "2011-02-30")
  expect_refusal(growth(format(as.Date(text), "%d/%m/%Y")), "own_times", "as.Date")
})
