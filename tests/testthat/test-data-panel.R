case <- small_panel(missing = 0.03)
clean <- mmod(case$model, case$wide)
from_long <- function(long, ...) panel(long, id = "pid", wave = "wave", ...)
renamed <- function(items, waves, between = "") {
  stats::setNames(case$wide, paste0(items, between, rep(waves, each = 4L)))
}

test_that("every kind of table gives the same fit", {
  skip_if_not_installed("dplyr")
  skip_if_not_installed("data.table")
  tables <- list(
    tibble::as_tibble,
    function(x) dplyr::group_by(x, x[[1L]] > 0),
    data.table::as.data.table,
    as.matrix
  )
  for (as_table in tables) {
    expect_same_fit(mmod(case$model, as_table(case$wide)), clean)
    expect_same_fit(mmod(case$model, from_long(as_table(case$long))), clean)
  }
})

test_that("order and unrelated columns do not matter", {
  set.seed(2)
  wide <- cbind(case$wide, note = "a", q1 = 1, q2 = 2, q7 = 3, income2019 = 4)
  wide$nested <- as.list(1:200)
  expect_same_fit(mmod(case$model, wide[sample(200L), sample(ncol(wide))]), clean)
  expect_same_fit(mmod(case$model, panel(wide)), clean)
  long <- cbind(case$long, note = letters[1:3], sex = case$long$pid %% 2L)
  expect_same_fit(mmod(case$model, from_long(long[sample(600L), ])), clean)
  expect_same_fit(mmod(case$model, from_long(rbind(long, NA))), clean)
})

test_that("wide names are read in every usual style", {
  styles <- list(
    list(c("y1", "y10", "sad", "sad2"), 1:3),
    list(c("y1", "y10", "sad", "sad2"), 1:3, "_"),
    list(c("y1", "y2", "y3", "y4"), 1:3),
    list(c("a b", "50%", "\u00e9t\u00e9", "x.y"), 9:11, "."),
    list(letters[1:4], c("T9", "T10", "T11"), "_"),
    list(letters[1:4], c(2000, 2002, 2004)),
    list(letters[1:4], c("00", "02", "04")),
    list(letters[1:4], c("0", "0.5", "1"), "_"),
    list(c("r", "rt", "w", "t"), 1:3)
  )
  for (style in styles) {
    wide <- do.call(renamed, style)[12:1]
    expect_same_fit(mmod(list(f = style[[1L]]), wide), clean)
    expect_same_fit(mmod(list(f = style[[1L]]), panel(wide, times = 1:3)), clean)
    expect_setequal(rownames(panel(wide)$columns), style[[1L]])
  }
  mixed <- stats::setNames(case$wide, paste0(letters[1:4], rep(c("0", "_1", "_2"), each = 4L)))
  expect_same_fit(mmod(list(f = letters[1:4]), mixed), clean)
  siblings <- cbind(renamed(letters[1:4], 1:3), a21 = 1, a22 = 2, a23 = 3)
  expect_same_fit(mmod(list(f = letters[1:4]), siblings), clean)
})

test_that("waves are numbers, dates, labels or ordered factors", {
  with_waves <- function(values, ...) {
    from_long(transform(case$long, wave = values[wave])[600:1, ], ...)$times
  }
  expect_identical(with_waves(c(2000, 2002, 2010)), c(2000, 2002, 2010))
  expect_identical(with_waves(c(0, 30, 90)), c(0, 30, 90))
  expect_identical(with_waves(c("T9", "T10", "T12")), c(9, 10, 12))
  expect_identical(with_waves(factor(c("T9", "T10", "T12"))), c(9, 10, 12))
  expect_identical(with_waves(as.Date("2020-01-01") + c(0, 7, 35)), c(0, 7, 35))
  expect_identical(with_waves(c("2020-01-01", "2020-01-08", "2020-02-05")), c(0, 7, 35))
  words <- c("pre", "post", "follow-up")
  expect_identical(with_waves(ordered(words, words)), c(1, 2, 3))
  expect_identical(with_waves(words, times = c(post = 1, pre = 0, `follow-up` = 6)), c(0, 1, 6))
  expect_identical(with_waves(1:3, waves = c(3, 1)), c(1, 3))
  expect_refusal(with_waves(words), "wave_order", "times")
  expect_refusal(with_waves(c("6 weeks", "3 months", "1 year")), "wave_order", "times")
  expect_refusal(with_waves(c(98, 0, 2)), "wave_order", "times")
  expect_refusal(with_waves(1:3, times = 1:4), "bad_times", "one time for each")
  expect_refusal(with_waves(1:3, times = c(3, 1, 2)), "bad_times", "increase")
})

test_that("years without a century are never guessed", {
  wide <- renamed(paste0("y", 1:4), c("98", "00", "02"), "_")
  expect_refusal(panel(wide), "wave_order", "times")
  expect_refusal(mmod(case$model, wide), "wave_order", "times")
  sorted <- wide[order(names(wide))]
  for (times in list(c(1998, 2000, 2002), c(0, 2, 4), c("00" = 2, "02" = 4, "98" = 0))) {
    expect_identical(colnames(panel(sorted, times = times)$columns), c("98", "00", "02"))
  }
  expect_refusal(panel(sorted, times = c(0, 1, 5)), "wave_order", "in doubt")
})

test_that("a wave that one item lacks is never dropped unasked", {
  expect_refusal(
    mmod(case$model, case$wide[-12L]),
    "bad_data",
    "\"y4\" has no column like \"y1_3\""
  )
  expect_identical(mmod(case$model, panel(case$wide[-12L], waves = 1:2))$design$times, c(1, 2))
})

test_that("ids come back unchanged", {
  for (ids in list(paste0("p", 200:1), factor(200:1), 1e15 + 1:200)) {
    fit <- mmod(case$model, from_long(transform(case$long, pid = ids[pid])))
    expect_identical(predict(fit)$pid, ids)
    expect_equal(predict(fit)[-1L], predict(clean))
  }
})

test_that("missing codes are recoded only when declared", {
  coded <- replace(case$wide, is.na(case$wide), -99)
  expect_same_fit(mmod(case$model, panel(coded, na = -99)), clean)
  expect_refusal(mmod(case$model, coded), "missing_codes", "-99")
  likert <- round(pmin(pmax(case$wide + 3, 1), 5))
  expect_refusal(derivatives(replace(likert, is.na(likert), -1)), "missing_codes", "`na`")
  expect_silent(derivatives(likert - 3))
})

test_that("a row of totals and a wrong separator are named", {
  totals <- rbind(case$wide + 5, round(colSums(case$wide + 5, na.rm = TRUE), 1L))
  expect_refusal(mmod(case$model, totals), "bad_data", "totals")
  expect_refusal(mmod(case$model, read.csv(text = "y1_1;y1_2\n1;2")), "bad_data", "separator")
})

test_that("SPSS's labels and user-missing values are honoured", {
  skip_if_not_installed("haven")
  labelled <- function(x) {
    haven::labelled_spss(replace(x, is.na(x), 99), c(refused = 99), na_values = 99)
  }
  expect_same_fit(mmod(case$model, list2DF(lapply(case$wide, labelled))), clean)
  expect_same_fit(
    mmod(case$model, from_long(list2DF(c(case$long[1:2], lapply(case$long[-1:-2], labelled))))),
    clean
  )
})

test_that("explicit columns take any names", {
  opaque <- stats::setNames(case$wide, paste0("R", 912:901))
  columns <- split(names(opaque), paste0("y", 1:4))
  expect_same_fit(mmod(case$model, panel(opaque, columns = columns)), clean)
  expect_refusal(panel(opaque, columns = list(a = c("R901", "R92"))), "unknown_name", "\"R92\"")
})

test_that("faulty long data are refused by their cause", {
  expect_refusal(
    from_long(case$long[c(1:600, 207L), ]),
    "duplicate_rows",
    "pid \"7\" has two rows for wave \"2\""
  )
  expect_refusal(panel(case$long, id = "pid"), "duplicate_rows", "wave")
  expect_refusal(from_long(transform(case$long, pid = replace(pid, 5L, NA))), "bad_data", "row 5")
  expect_refusal(
    from_long(transform(case$long, wave = wave + pid / 1000)),
    "own_times",
    "own_times"
  )
  expect_refusal(mmod(case$model, case$long), "bad_data", "id = , wave =")
  expect_refusal(
    mmod(case$model, from_long(transform(case$long, y2 = pid))),
    "bad_variable",
    "\"y2\""
  )
})

test_that("persons' own times are kept, and never ignored", {
  long <- from_long(transform(case$long, age = wave + pid / 1000), own_times = "age")
  wide <- panel(cbind(case$wide, T1 = 1, T2 = 2, T3 = 3), waves = 2:3, own_times = "T")
  expect_identical(unname(wide$own_times), c("T2", "T3"))
  expect_refusal(mmod(case$model, long), "own_times", "mmod()")
  expect_refusal(fit_sem("y1_2 ~ y2_2", wide), "own_times", "fit_sem()")
  expect_refusal(derivatives(wide), "own_times", "derivatives()")
})

test_that("a survey's reference numbers are not taken for waves", {
  survey <- stats::setNames(case$wide, paste0("R", 4893600 + 100 * 1:12))
  expect_refusal(panel(survey), "bad_data", "`columns`")
  expect_refusal(mmod(list(f = c("calm", "happy", "down")), survey), "unknown_name", "`columns`")
})

test_that("a panel prints its times", {
  expect_match(printed(panel(case$wide, times = c(0, 2, 3.5))), "200 persons.*y4.*Times: 0, 2, 3.5")
})
