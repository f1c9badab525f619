design <- expand.grid(n = c(40L, 80L), loading = c(0.5, 0.9))
generate <- function(cell) {
  syntax <- paste0("f =~ ", paste0(cell$loading, "*", letters[1:4], collapse = " + "))
  stats::simulate(longfactor::population(syntax), n = cell$n, missing = 0.05)[[1L]]
}
analyse <- function(data, cell) {
  if (stats::runif(1L) < 0.2) {
    stop("50% <unlucky>")
  }
  longfactor::fit_sem("f =~ a + b + c + d", data)
}
environment(generate) <- environment(analyse) <- globalenv()
reference <- run_study(design, generate, analyse, 6L, seed = 1L)

test_that("a failure is a row, and the seed alone decides the results", {
  expect_identical(reference$replication, rep(1:6, 4L))
  expect_identical(reference$n, rep(design$n, each = 6L))
  expect_identical(unique(reference$error[is.na(reference$npar)]), "50% <unlucky>")
  expect_false(anyDuplicated(stats::na.omit(reference$chisq)) > 0L)
  set.seed(3)
  before <- .Random.seed
  expect_identical(run_study(design, generate, analyse, 6L, seed = 1L, block = 0), reference)
  expect_identical(.Random.seed, before)
  expect_false(identical(run_study(design, generate, analyse, 6L)$chisq, reference$chisq))
})

test_that("every plan gives the same results, on one thread a worker", {
  skip_on_cran()
  withr::defer(future::plan(future::sequential))
  threads <- function(data, cell) c(threads = getOption("longfactor.threads"))
  future::plan(future::multisession, workers = 2L)
  expect_identical(run_study(design, generate, analyse, 6L, seed = 1L), reference)
  expect_identical(unique(run_study(design, identity, threads, 1L)$threads), 1L)
  cluster <- parallel::makeCluster(2L)
  withr::defer(parallel::stopCluster(cluster), priority = "last")
  future::plan(future::cluster, workers = cluster)
  expect_identical(run_study(design, generate, analyse, 6L, seed = 1L), reference)
})

test_that("a killed study resumes to the same results, and does no work twice", {
  skip_on_cran()
  folder <- withr::local_tempdir()
  slow <- function(cell) {
    Sys.sleep(as.numeric(Sys.getenv("PAUSE", "0")))
    cat(".\n", file = Sys.getenv("COUNT", nullfile()), append = TRUE)
    generate(cell)
  }
  environment(slow) <- list2env(list(generate = generate), parent = globalenv())
  arguments <- list(design, slow, analyse, 6L, seed = 1L, checkpoint = folder, block = 0)
  child <- callr::r_bg(
    function(all) do.call(longfactor::run_study, all),
    list(arguments),
    env = c(PAUSE = "0.3")
  )
  blocks <- function() length(list.files(folder, "^block"))
  while (child$is_alive() && blocks() < 3L) {
    Sys.sleep(0.05)
  }
  expect_true(child$kill())
  saved <- blocks()
  withr::local_envvar(COUNT = withr::local_tempfile())
  expect_identical(do.call(run_study, arguments), reference)
  expect_length(readLines(Sys.getenv("COUNT")), 24L - saved)
})

test_that("a checkpoint takes more replications, and refuses any other study untouched", {
  folder <- withr::local_tempdir()
  run_study(design, generate, analyse, 2L, seed = 1L, checkpoint = folder)
  expect_identical(run_study(design, generate, analyse, 6L, checkpoint = folder), reference)
  before <- tools::md5sum(list.files(folder, full.names = TRUE))
  resume <- function(...) run_study(..., replications = 6L, checkpoint = folder)
  expect_refusal(resume(design[1:3, ], generate, analyse), "bad_checkpoint", "its design")
  expect_refusal(resume(design, generate, analyse, seed = 2L), "bad_checkpoint", "its seed")
  expect_refusal(resume(design, identity, analyse), "bad_checkpoint", "its code")
  expect_identical(tools::md5sum(list.files(folder, full.names = TRUE)), before)
  shifted <- function(by) function(data, cell) c(mean = data$n + by)
  other <- withr::local_tempdir()
  run_study(design, identity, shifted(1), 1L, checkpoint = other)
  expect_refusal(
    run_study(design, identity, shifted(2), 1L, checkpoint = other),
    "bad_checkpoint",
    "its code"
  )
  file.remove(file.path(other, "study.rds"))
  expect_refusal(
    run_study(design, identity, shifted(1), 1L, checkpoint = other),
    "bad_checkpoint",
    "empty folder"
  )
})

test_that("both studies' populations are what their models say", {
  source(system.file("studies", "common.R", package = "longfactor"), local = TRUE)
  cells <- expand.grid(
    waves = 3:5,
    items = c(10, 20),
    factors = 1:3,
    loading = c(0.4, 0.6, 0.8),
    autocorrelation = c(0.4, 0.8)
  )
  for (cell in split(cells, seq_len(nrow(cells)))) {
    data <- moments(do.call(simulation_1_population, cell), 1e4)
    model <- as_model(even_split(cell$items, cell$factors))
    truth <- longitudinal_cfa(
      model,
      data = moments(data$cov * 2, 1e4),
      residual_covariances = FALSE
    )
    lagged <- coef(truth)[paste0("f1_1~~f", c(1, cell$factors), "_3")]
    expected <- cell$autocorrelation^2 * c(1, if (cell$factors > 1L) 0.5 else 1)
    found <- c(
      glance(truth)$chisq,
      glance(mmod(model, data))$chisq,
      lagged,
      coef(truth)[1L] / sqrt(2)
    )
    expect_within(found, c(0, 0, expected, cell$loading), 1e-4)
  }
  # The higher orders hold the within-person structure alone, whatever the levels hold.
  change <- derivatives(moments(simulation_2_population(2L, 4L, 10L, 0.6, 2), 1e4))
  slopes <- paste0("y", c(1L, 2L, 6L), "_slope")
  expect_within(stats::cov2cor(as.matrix(change))[slopes[1L], slopes], c(1, 0.36, 0.18), 1e-12)
})
