ext <- list(ext = c("mother", "father", "teacher"))
children <- panel(simulated_externalizing[1:500, ], id = "id", times = c(0, 2, 3, 4))

test_that("the main tables print in one block of 80 columns, with the answer first", {
  withr::local_options(width = 80L)
  classes <- quietly(compare_classes(ext, children, classes = 1:2, seed = 1L))
  fits <- attr(classes, "fits")
  ladder <- invariance(ext, children)
  tables <- list(
    classes,
    ladder,
    do.call(anova, attr(ladder, "fits")[1:2] |> unname()),
    relate_classes(fits[[2L]], ~sex, draws = 20L)
  )
  for (table in tables) {
    lines <- utils::capture.output(write_results(printed_columns(table)))
    expect_length(lines, nrow(table) + 1L)
    expect_lte(max(nchar(lines)), 80L)
  }
  expect_match(printed(classes), "^ ?classes best BIC")
  expect_match(printed(classes[c("classes", "AIC")]), "classes AIC")
})

test_that("a parameter on a boundary has one note, and a variance of 0 has no correlation", {
  set.seed(1810L)
  level <- stats::rnorm(300L)
  noise <- matrix(stats::rnorm(1200L), 300L)
  # The residuals are made to run against the slope, so that its variance would be negative.
  noise <- noise - 0.5 * tcrossprod(noise %*% c(-3, -1, 1, 3), c(-3, -1, 1, 3)) / 20
  fit <- quietly(sogmm(list(y = "y"), data.frame(y = level + noise), residuals = "equal"))
  expect_length(describe_boundaries(fit), 1L)
  reduced <- quietly(mmod(
    two_factors,
    nlsy97_depression,
    max_order = 1L,
    higher_orders = "residual"
  ))
  expect_match(describe_boundaries(reduced), "7 variances are 0")
  twins <- quietly(fit_twin(
    c("ht", "bmi"),
    data.frame(
      zygosity = c("MZ", "DZ"),
      ht1 = level,
      ht2 = -level + noise[, 1L],
      bmi1 = noise[, 2L],
      bmi2 = noise[, 3L] - noise[, 2L]
    ),
    components = "AE"
  ))
  terms <- tidy(twins)
  expect_true(all(is.na(terms[terms$label == "A(ht, bmi)", c("std.all", "p.value")])))
  expect_true(is.na(terms$p.value[terms$label == "a2(ht)"]))
})

test_that("lavaan's arguments are answered with ours", {
  expect_refusal(fit_sem("f =~ x1 + x2 + x3", pupils, std.lv = TRUE), "bad_argument", "scaling")
  expect_refusal(fit_sem("f =~ x1 + x2 + x3", pupils, missing = "ml"), "bad_argument", "fiml")
})

test_that("the methods paragraph is prose for every builder", {
  visits <- panel(simulated_ageing, id = "id", own_times = "age")
  fits <- quietly(list(
    sogmm(list(recall = "recall"), visits, shape = "quadratic", wave_predictors = ~ill),
    longitudinal_cfa(ext, children, invariance = "strong", partial = "teacher"),
    mmod(ext, children, equal_loadings = 0:1),
    cross_lagged(ext, children, group = "sex"),
    change_scores(ext, children),
    fit_efa(pupils[7:15], 3L),
    fit_twin("happy", simulated_twins, sex = "sex")
  ))
  for (fit in fits) {
    expect_no_match(methods_paragraph(fit), ":|[0-9][.][0-9]{3}[1-9]?,|  |NA|character[(]| [.,]")
  }
})

test_that("a report takes further results, and text stays text in Word", {
  skip_if_not(rlang::is_installed("rmarkdown") && rmarkdown::pandoc_available())
  fit <- quietly(sogmm(list(mother = "mother"), children, classes = 2L, seed = 1L))
  text <- "<b>&amp; *x* $y$ `z`</b>"
  results <- stats::setNames(
    list(relate_classes(fit, ~sex, draws = 20L), confint(fit, 1:2)),
    c(text, "")
  )
  folder <- withr::local_tempdir()
  write_report(fit, file.path(folder, "report.docx"), title = text, results = results)
  rmarkdown::pandoc_convert(
    "report.docx",
    "plain",
    output = "report.txt",
    options = "--wrap=none",
    wd = folder
  )
  written <- readLines(file.path(folder, "report.txt"))
  expect_identical(written[1L], text)
  expect_match(paste(written, collapse = " "), "Confidence limits.*After the mixture")
  expect_refusal(write_report(fit, tempfile(), results = list(1)), "bad_argument", "results")
})
