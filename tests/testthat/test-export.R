ext <- list(externalizing = c("mother", "father", "teacher"))
children <- panel(simulated_externalizing[1:400, ], id = "id", times = c(0, 2, 3, 4))
moods <- c("happy", "satisfied", "content")
some_twins <- simulated_twins[301:700, ]
odd <- c("<script>", "50% %s", "a ~~ b", "x\n# `y`; {z}")
odd_data <- stats::setNames(pupils[c("x4", "x5", "x6", "x1")], odd)
thirds <- function(x) ordered(findInterval(x, stats::quantile(x, 1:2 / 3, na.rm = TRUE)))
answers <- data.frame(lapply(pupils[paste0("x", 1:9)], thirds), pupils[c("school", "ageyr")])
rated <- data.frame(lapply(data.frame(as.matrix(children)), thirds))
surveyed <- transform(pupils, weight = id / 100 + 1, class = id %/% 8L)

continuous <- quietly(list(
  mmod = mmod(two_factors, nlsy97_depression, equal_loadings = 1:2),
  reduced = mmod(ext, children, max_order = 1L),
  strong = longitudinal_cfa(ext, seccyd_externalizing, invariance = "strong"),
  growth = sogmm(ext, children, growth_predictors = ~sex),
  groups = fit_sem(
    paste(abilities, "; visual ~ ageyr"),
    with_holes(pupils, "x1", 0.1),
    group = "school"
  ),
  weighted = fit_sem(abilities, surveyed, weights = "weight"),
  efa = fit_efa(pupils[paste0("x", 1:9)], 4L),
  common = fit_twin(moods, some_twins, pathway = "common", covariates = ~sex),
  independent = fit_twin(moods, some_twins, pathway = "independent", components = "AE"),
  cholesky = fit_twin(moods, some_twins),
  odd = fit_efa(odd_data, 1L)
))

run_lavaan <- function(fit) suppressWarnings(do.call(lavaan::lavaan, as_lavaan(fit)))
run_openmx <- function(fit) suppressWarnings(OpenMx::mxRun(as_openmx(fit), silent = TRUE))

test_that("lavaan finds our likelihood in every continuous family", {
  for (name in names(continuous)) {
    fit <- continuous[[name]]
    found <- lavaan::fitMeasures(run_lavaan(fit), c("logl", "npar"))
    expect_equal(found[["logl"]], c(logLik(fit)), tolerance = 1e-7, label = name)
  }
})

test_that("lavaan finds our scaled tests", {
  centred <- transform(answers, ageyr = ageyr - stats::ave(ageyr, school))
  fits <- quietly(list(
    delta = fit_sem(paste(abilities, "; visual ~ ageyr"), centred, group = "school"),
    theta = fit_sem(abilities, answers, parameterization = "theta"),
    efa = fit_efa(answers[1:9], 2L),
    mmod = mmod(ext, panel(rated, waves = c(1, 5)), bounds = FALSE, missing = "pairwise"),
    strong = longitudinal_cfa(
      ext,
      panel(rated, waves = c(1, 5)),
      missing = "pairwise",
      invariance = "strong",
      bounds = FALSE
    ),
    growth = sogmm(list(y = "teacher"), rated, bounds = FALSE, missing = "pairwise"),
    twin = fit_twin(
      "happy",
      transform(some_twins, happy_T1 = happy_T1 > 20, happy_T2 = happy_T2 > 20),
      ordered = TRUE,
      components = "AE",
      estimator = "WLSMV"
    ),
    clustered = fit_sem(abilities, surveyed, cluster = "class")
  ))
  for (name in names(fits)) {
    found <- lavaan::fitMeasures(run_lavaan(fits[[name]]), c("chisq.scaled", "df"))
    expect_equal(
      unname(c(found)),
      unname(unlist(glance(fits[[name]])[c("chisq", "df")])),
      tolerance = 1e-3,
      label = name
    )
  }
})

test_that("OpenMx finds our likelihood, with classes, own times and ordinal items too", {
  set.seed(1)
  timed <- cbind(
    simulated_externalizing[1:150, ],
    age = t(replicate(150L, c(0, 2, 3, 4) + stats::runif(4L)))
  )
  names(timed)[ncol(timed) - 3:0] <- paste0("age", c(1, 3, 4, 5))
  fits <- c(
    continuous[!names(continuous) %in% c("mmod", "strong")],
    quietly(list(
      mixture = sogmm(list(y = "teacher"), children, classes = 2L, class_predictors = ~sex),
      own = sogmm(list(y = "mother"), panel(timed, own_times = "age")),
      probit = fit_sem("f =~ x4 + x5 + x6", answers, estimator = "ML")
    ))
  )
  for (name in names(fits)) {
    expect_equal(
      run_openmx(fits[[name]])$output$fit,
      -2 * c(logLik(fits[[name]])),
      tolerance = 1e-5,
      label = name
    )
  }
  for (fit in continuous[c("mmod", "strong")]) {
    expect_within(summary(run_openmx(fit))$Chi, glance(fit)$chisq, 1e-2)
  }
})

test_that("Mplus input gives our likelihood through lavaan's reader", {
  for (fit in continuous[c("reduced", "growth", "odd")]) {
    folder <- withr::local_tempdir()
    lines <- as_mplus(fit, folder)
    expect_lte(max(nchar(lines)), 90L)
    expect_refusal(as_mplus(fit, folder), "bad_file", "exists")
    # lavaan 0.7 has another name for this, and warns.
    syntax <- suppressWarnings(lavaan::mplus2lavaan.modelSyntax(paste(
      lines[-seq_len(match("MODEL:", lines))],
      collapse = "\n"
    )))
    names <- strsplit(
      sub(".*?NAMES = (.*?);.*", "\\1", paste(lines, collapse = " "), perl = TRUE),
      " +"
    )[[1L]]
    data <- utils::read.table(file.path(folder, "data.dat"), col.names = names, na.strings = ".")
    theirs <- suppressWarnings(lavaan::lavaan(syntax, data, missing = "ml"))
    expect_within(lavaan::logLik(theirs), logLik(fit), 1e-3)
  }
  set.seed(1)
  mixture <- fit_sem("x4 ~~ v*x4; x5 ~~ w*x5", pupils, classes = 2L, class_predictors = ~sex)
  expect_snapshot(writeLines(gsub("[*][-0-9.]+", "*", as_mplus(mixture))))
  weak <- as_mplus(quietly(longitudinal_cfa(ext, rated, invariance = "weak", missing = "pairwise")))
  expect_match(paste(weak, collapse = ""), "(t[0-9]+) BY mother3@1;.*\\[\\1[*]", perl = TRUE)
  expect_refusal(as_lavaan(mixture), "not_exportable", "classes")
})

test_that("odd names stay text in messages and syntax", {
  expect_match(as_lavaan(continuous$odd)$model, "# v3 is \"a ~~ b\"", fixed = TRUE)
  expect_match(printed(summary(continuous$odd)), "<script>.*50% %s.*a ~~ b")
  for (name in odd[1:3]) {
    expect_refusal(fit_efa(replace(odd_data, name, 1), 1L), "bad_variable", name)
  }
})

test_that("a report is whole, escapes names, and overwrites only when told to", {
  file <- withr::local_tempfile(fileext = ".html")
  page <- function() paste(readLines(file), collapse = "\n")
  write_report(continuous$odd, file, title = "```\n<script>alert(1)</script>")
  expect_false(grepl("<script>alert|~ <script>|src=\"(http|figure)", page()))
  expect_match(page(), "=~ (&#60;|&lt;)script(&#62;|&gt;).*50% %s.*a ~~ b")
  expect_match(page(), "src=\"data:image/png")
  expect_refusal(write_report(continuous$mmod, file), "bad_file", "exists")
  set.seed(1)
  table <- compare_classes(ext, children, classes = 1:2)
  fit <- attr(table, "fits")[[2L]]
  write_report(fit, file, comparison = table, overwrite = TRUE)
  expect_match(page(), "GRoLTS.*14c.*For the author to answer.*3a")
  data <- children
  expect_identical(coef(quietly(eval(str2lang(describe_call(fit))))), coef(fit))
})

test_that("every plot of every family builds", {
  set.seed(1)
  table <- compare_classes(ext, children, classes = 1:2)
  mixture <- attr(table, "fits")[[2L]]
  for (fit in c(
    continuous,
    list(mixture, fit_sem(abilities, answers), fit_sem("x1 ~ x2; x4 ~ x1", pupils))
  )) {
    for (type in names(fit_plots(fit))) {
      expect_gt(length(ggplot2::ggplot_build(ggplot2::autoplot(fit, type = type))$data), 0L)
    }
  }
  tables <- list(
    table,
    invariance(ext, children),
    describe_panel(children),
    relate_classes(mixture, ~sex),
    relate_classes(mixture, outcomes = ~ grade + sex),
    mediation_test(abilities, pupils, ~school)
  )
  for (table in tables) {
    for (type in names(report_plots(table))) {
      expect_gt(nrow(ggplot2::ggplot_build(ggplot2::autoplot(table, type = type))$data[[1L]]), 0L)
    }
  }
})

test_that("many groups share a panel, and the residuals show those that fit worst", {
  set.seed(1)
  many <- simulate_panel(2400L, 5L, 1L, 1L, loading = 0.7)$data
  many$g <- rep(1:12, 200L)
  many$y2_1[many$g == 12L] <- many$y2_1[many$g == 12L] - many$y1_1[many$g == 12L] / 2
  fit <- quietly(fit_sem(
    paste("f =~", paste(names(many)[1:5], collapse = " + ")),
    many,
    group = "g"
  ))
  drawn <- ggplot2::ggplot_build(ggplot2::autoplot(fit))
  expect_identical(nrow(drawn$layout$layout), 1L)
  terms <- tidy(fit)
  expect_within(sort(drawn$data[[2L]]$x), sort(terms$std.all[terms$op == "=~"]), 1e-12)
  shown <- unique(ggplot2::autoplot(fit, type = "residuals")$data$group)
  expect_length(shown, 9L)
  expect_true("Group 12" %in% shown)
})

test_that("the plot of estimates leaves out a curve's fixed loadings", {
  set.seed(2)
  visits <- simulate_visits(150L, 12L, straight)
  fit <- grow(visits)
  drawn <- ggplot2::autoplot(fit, type = "estimates")$data
  terms <- tidy(fit)
  growth <- terms$op == "~1" & grepl("intercept|slope", terms$lhs)
  expect_setequal(drawn$value, terms$std.all[growth | terms$op == "~~" & terms$lhs != terms$rhs])

  fixed <- grow(visits, random = FALSE)
  drawn <- ggplot2::ggplot_build(ggplot2::autoplot(fixed, type = "estimates"))$data[[2L]]
  expect_within(drawn$x, unname(coef(fixed)[c("y_intercept~1", "y_slope~1")]), 1e-12)
})
