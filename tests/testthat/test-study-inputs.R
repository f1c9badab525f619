# Code as a user types it at the prompt: its variables are in the workspace until the test ends.
in_workspace <- function(code, frame = parent.frame()) {
  before <- names(globalenv())
  withr::defer(
    rm(list = setdiff(names(globalenv()), c(before, ".Random.seed")), envir = globalenv()),
    frame
  )
  eval(substitute(code), globalenv())
}

test_that("each function sees its own variables on every plan, and the workspace is untouched", {
  skip_on_cran()
  withr::defer(future::plan(future::sequential))
  run <- in_workspace({
    shift <- 100
    cell <- study <- tasks <- 7
    alpha <- 0.9
    dropout <- 2
    analyse <- function(x) sum(x)
    test <- function(x) x + dropout
    shifted <- function(shift) function(cell) rep(shift, cell$size)
    joined <- function(...) function() sum(...)
    tools <- list(twice = function(x) x * dropout)
    total <- joined(shift, 1)
    function() {
      rows <- longfactor::run_study(
        data.frame(size = 2:3),
        shifted(1),
        function(data, row) {
          shift <- shift + 1
          c(a = analyse(data), b = shift, c = cell + study + tasks, d = tools$twice(total()))
        },
        1L
      )
      truth <- longfactor::population("f =~ 1*x + 1*y + 1*z")
      own <- function(data) c(hit = alpha == 0.9 && test(1) == 3)
      c(unlist(rows[1:2, letters[1:4]]), longfactor::power_analysis(truth, own, 20L, 2L)$power)
    }
  })
  workspace <- function() mget(setdiff(ls(globalenv()), ".Random.seed"), globalenv())
  before <- workspace()
  forks <- if (future::supportsMulticore()) "multicore"
  for (plan in c("sequential", forks, "multisession")) {
    if (plan == "sequential") {
      future::plan(plan)
    } else {
      future::plan(plan, workers = 2L)
    }
    expect_equal(unname(run()), c(2, 3, 101, 101, 21, 21, 202, 202, 1), label = plan)
    expect_identical(workspace(), before)
  }
})

test_that("a change anywhere in what a study uses is refused by name", {
  folder <- withr::local_tempdir()
  run <- in_workspace({
    config <- new.env()
    config$inner <- list2env(list(sd = 1, outer = config))
    spread <- 1
    deep <- function(x) x * spread
    steps <- list(first = function(x) deep(x))
    by_name <- function(x) x
    in_cell <- function(x) x
    size <- 5
    offset <- rep(0, 5)
    form <- y ~ offset
    kinds <- factor("a")
    truth <- longfactor::population("f =~ 1*x + 1*y + 1*z")
    function(folder, times) {
      longfactor::run_study(
        data.frame(way = "in_cell"),
        function(cell, n = size) steps$first(stats::rnorm(n, sd = config$inner$sd)),
        function(data, cell) {
          result <- do.call("by_name", list(t(match.fun(cell$way)(data))))
          c(m = mean(result), k = length(c(form, kinds, truth)))
        },
        times,
        seed = 4L,
        checkpoint = folder
      )
    }
  })
  first <- run(folder, 2L)
  changes <- list(
    spread = 2,
    deep = function(x) x,
    by_name = function(x) -x,
    in_cell = function(x) -x,
    size = 6,
    offset = 1:5,
    kinds = factor("b"),
    truth = population("f =~ 1*x + 1*y + 0.9*z")
  )
  for (name in names(changes)) {
    rlang::with_bindings(
      expect_refusal(run(folder, 3L), "bad_checkpoint", name),
      !!!changes[name],
      .env = globalenv()
    )
  }
  in_workspace(config$inner$sd <- 2)
  expect_refusal(run(folder, 3L), "bad_checkpoint", "changed: config.")
  # These share their names with a local variable, a function and a column, and are not used.
  in_workspace(result <- t <- way <- config$inner$sd <- 1)
  longer <- run(folder, 3L)
  expect_identical(longer$m[1:2], first$m)
  expect_identical(longer, run(NULL, 3L))
})

test_that("a study that keeps a cache resumes, here and in a new session", {
  skip_on_cran()
  folder <- withr::local_tempdir()
  script <- function(folder, times) {
    cache <- new.env()
    truth <- longfactor::fit_sem("f =~ x4 + x5 + x6", lavaan::HolzingerSwineford1939)
    peer <- lavaan::cfa("f =~ x4 + x5 + x6", lavaan::HolzingerSwineford1939)
    wide <- stats::reformulate(paste0("x", 1:600))
    test <- function(data) {
      cache$calls <- sum(cache$calls, 1)
      c(high = mean(data$x4) > 3 && length(c(peer, wide)) == 2L)
    }
    for (each in times) {
      found <- longfactor::power_analysis(truth, test, 30L, each, seed = 2L, checkpoint = folder)
    }
    c(found$power, cache$calls)
  }
  expect_identical(script(folder, 2:3)[2L], 3)
  expect_identical(callr::r(script, list(folder, 8L)), c(script(NULL, 8L)[1L], 5))
})

test_that("a file that cannot be renamed into place is an error, and leaves nothing behind", {
  folder <- withr::local_tempdir()
  obstruct <- function(cell) dir.create(file.path(folder, "block-1.rds"))
  expect_refusal(
    run_study(data.frame(n = 1), obstruct, function(data, cell) c(a = 1), 1L, checkpoint = folder),
    "bad_file",
    "block-1.rds"
  )
  expect_setequal(dir(folder, all.files = TRUE, no.. = TRUE), c("block-1.rds", "study.rds"))
})

test_that("a write that is cut short is an error, and spoils no file", {
  skip_on_cran()
  skip_on_os("windows")
  folder <- withr::local_tempdir()
  writeLines("old", file.path(folder, "report.html"))
  script <- withr::local_tempfile(fileext = ".R")
  code <- bquote({
    setwd(.(folder))
    fit <- longfactor::fit_sem("f =~ x4 + x5 + x6", lavaan::HolzingerSwineford1939)
    long <- function(data, cell) list(x = stats::runif(5000L))
    kind <- function(code) cat(class(tryCatch(code, error = identity))[1L], "\n", sep = "")
    kind(longfactor::run_study(data.frame(n = 1), identity, long, 1L, checkpoint = "study"))
    kind(longfactor::as_mplus(fit, "mplus"))
    kind(longfactor::write_report(fit, "report.html", overwrite = TRUE))
  })
  writeLines(deparse(code), script)
  # No file may grow past a few kilobytes.
  command <- paste("trap '' XFSZ; ulimit -f 4;", shQuote(file.path(R.home("bin"), "Rscript")))
  found <- system(paste(command, shQuote(script)), intern = TRUE, ignore.stderr = TRUE)
  expect_identical(found[1:3], rep("longfactor_bad_file", 3L))
  expect_setequal(
    dir(folder, all.files = TRUE, recursive = TRUE),
    c("report.html", "study/study.rds")
  )
  expect_identical(readLines(file.path(folder, "report.html")), "old")
})
