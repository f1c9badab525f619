# The data that users bring, through every fitting function.
case <- small_panel(missing = 0.03)
wide <- cbind(pid = 1:200, case$wide, zygosity = 1:2)
items <- paste0("y", 1:4)

# Each takes data and the items' names. Those without waves use the first.
fitters <- local({
  first <- function(items) paste0(items, "_1")
  list(
    mmod = function(data, items) mmod(list(f = items), data),
    longitudinal_cfa = function(data, items) longitudinal_cfa(list(f = items), data),
    sogmm = function(data, items) sogmm(list(f = items), data),
    fit_sem = function(data, items) {
      fit_sem(paste("f =~", paste0("`", first(items), "`", collapse = "+")), data)
    },
    fit_efa = function(data, items) fit_efa(data, 1L, items = first(items)),
    fit_twin = function(data, items) {
      if (inherits(data, "longfactor_panel")) {
        data <- list2DF(data$source$columns)
      }
      pair <- data[, !grepl("_3$", colnames(data))]
      fit_twin(items, pair, pathway = "common", components = "AE", mz = 1, dz = 2)
    }
  )
})

clean <- lapply(fitters, function(fit) quietly(fit(wide, items)))

expect_all_same <- function(data, names = items) {
  for (name in names(fitters)) {
    fit <- quietly(fitters[[name]](data, names))
    expect_within(
      glance(fit)[c("nobs", "chisq", "df")],
      glance(clean[[name]])[c("nobs", "chisq", "df")],
      1e-4
    )
  }
}

# What the user reads, without the bullets and wrapping that differ between versions of cli.
said <- function(code) {
  condition <- tryCatch(
    code,
    longfactor_error = identity,
    longfactor_warning = identity,
    longfactor_message = identity
  )
  text <- if (inherits(condition, "rlang_error")) {
    c(condition$message, condition$body)
  } else {
    conditionMessage(condition)
  }
  paste0(
    "<",
    class(condition)[1L],
    "> ",
    trimws(gsub("\\s+", " ", cli::ansi_strip(paste(text, collapse = " "))))
  )
}

# One line for each different thing that the fitting functions say.
all_say <- function(data, names = items) {
  texts <- vapply(fitters, function(fit) said(fit(data, names)), "")
  for (text in unique(texts)) {
    writeLines(c(paste0(toString(names(texts)[texts == text]), ":"), paste(" ", text)))
  }
}

test_that("every kind of table, label, order, name and unit gives the same fit", {
  expect_all_same(tibble::as_tibble(wide))
  expect_all_same(dplyr::group_by(wide, zygosity))
  expect_all_same(as.matrix(wide))
  expect_all_same(cbind(note = "a", wide[200:1, rev(names(wide))], income = 1))
  expect_all_same(rbind(wide, NA))
  spss <- function(x) {
    haven::labelled_spss(replace(x, is.na(x), 99), c(refused = 99), na_values = 99)
  }
  expect_all_same(list2DF(lapply(wide, spss)))
  set.seed(1)
  long <- cbind(case$long, zygosity = 1:2)[sample(600L), ]
  expect_all_same(panel(data.table::as.data.table(long), id = "pid", wave = "wave"))
  expect_all_same(panel(wide, times = c(2000, 2002, 2004)))
  expect_all_same(panel(wide, times = c(0, 730, 1460)))
  expect_all_same(transform(wide, y2_1 = 1e6 * y2_1, y2_2 = 1e6 * y2_2, y2_3 = 1e6 * y2_3))
  odd <- c("50% %s", "\u00e9t\u00e9 <b>", "sad", "sad2")
  expect_all_same(
    stats::setNames(wide, c("pid", paste0(odd, "_", rep(1:3, each = 4L)), "zygosity")),
    odd
  )
})

test_that("files read by the usual readers give the same fit", {
  file <- withr::local_tempfile()
  through <- function(write, read, ...) {
    function(data) {
      write(data, file, ...)
      read(file)
    }
  }
  readers <- list(
    through(utils::write.csv, utils::read.csv),
    through(utils::write.csv2, utils::read.csv2, na = "", eol = "\r\n"),
    through(data.table::fwrite, data.table::fread),
    through(haven::write_sav, haven::read_sav),
    through(haven::write_dta, haven::read_dta)
  )
  for (read in readers) {
    expect_same_fit(mmod(case$model, read(wide)), clean$mmod)
    expect_same_fit(mmod(case$model, panel(read(case$long), id = "pid", wave = "wave")), clean$mmod)
  }
})

test_that("results by person come back under their ids", {
  ids <- 1e15 + 200:1
  data <- panel(transform(wide, pid = ids), id = "pid")
  for (fit in fitters[1:5]) {
    expect_identical(predict(quietly(fit(data, items)))$pid, ids)
  }
  twins <- transform(simulated_twins, family = paste0("f", family))
  fit <- quietly(fit_twin(
    c("happy", "content", "calm"),
    twins,
    pathway = "common",
    family = "family"
  ))
  expect_identical(predict(fit)$family, twins$family)
})

test_that("faulty data are refused with the cause and the mend", {
  summary <- stats::cov(stats::na.omit(case$wide))
  from_long <- function(long) panel(long, id = "pid", wave = "wave")
  expect_snapshot({
    all_say(wide, c("y1", "y2", "y3", "yy4"))
    all_say(transform(wide, y2_1 = replace(y2_1, 3L, "n/a")))
    all_say(transform(wide, y2_1 = 1))
    all_say(transform(wide, y2_1 = replace(y2_1, 3L, Inf)))
    all_say(transform(wide, y2_1 = y1_1))
    all_say(transform(wide, y2_1 = replace(y2_1, 3L, -999)))
    all_say(wide[1:4, ])
    said(from_long(case$long[c(1:600, 7L), ]))
    said(panel(stats::setNames(case$wide, paste0(items, "_", rep(c("98", "00", "02"), each = 4L)))))
    said(from_long(transform(case$long, wave = wave + pid / 1000)))
    said(mmod(case$model, panel(cbind(wide, T1 = 1, T2 = 2, T3 = 3), own_times = "T")))
    said(sogmm(case$model, moments(stats::cov2cor(summary), 200L)))
    said(invariance(case$model, moments(stats::cov2cor(summary), 200L)))
    said(moments(replace(summary, 2L, 0.01), 200L))
    said(moments(replace(summary, c(2L, 13L), 5), 200L))
    said(sogmm(case$model, moments(summary, 200L), classes = 2L))
    said(fit_efa(moments(summary, 200L), 1L, missing = "fiml"))
    said(fit_sem("f =~ y1_1 + y2_1", wide))
    said(anova(clean$mmod, update(clean$mmod, data = wide[-1L, ])))
    said(sogmm(case$model, wide, classes = 21L))
    said(fit_sem("y1_1 ~ y2_1", wide, group = "pid"))
  })
})

test_that("doubtful data are fitted, with a plain statement", {
  answers <- data.frame(lapply(case$wide, findInterval, c(-0.5, 0.5)))
  answers$y1_2[answers$y1_2 == 1L] <- 0L
  answers$y2_3[1:2] <- 3L
  set.seed(1)
  pairwise <- function(using, model) {
    quietly(using(model, answers, ordered = TRUE, missing = "pairwise"))
  }
  equal <- data.frame(y = c(stats::rnorm(100L), rep(3, 20L)))
  expect_snapshot({
    all_say(rbind(wide, replace(wide[1L, ], 2:13, NA)))
    fit_notes(mmod(two_factors, nlsy97_depression))
    writeLines(describe_data(pairwise(fit_sem, "f =~ y1_2 + y2_3 + y3_1")))
    writeLines(describe_data(pairwise(mmod, list(f = items[-2L]))))
    said(fit_sem("y ~~ y", equal, classes = 3L, seed = 1L))
  })
})
