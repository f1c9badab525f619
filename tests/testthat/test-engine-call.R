set.seed(1)
case <- simulate_panel(1500L, 6L, 3L, 2L, missing = 0.1)

test_that("results do not depend on the threads", {
  fits <- lapply(1:2, function(threads) {
    withr::with_options(list(longfactor.threads = threads), mmod(case$model, case$data))
  })
  expect_identical(fits[[1L]], fits[[2L]])
})

test_that("a forked child can fit after its parent has", {
  skip_on_os("windows")
  expected <- logLik(mmod(case$model, case$data))
  found <- parallel::mclapply(1:2, function(k) logLik(mmod(case$model, case$data)), mc.cores = 2L)
  expect_identical(found, list(expected, expected))
})

test_that("an interrupt stops a long fit and leaves R usable", {
  skip_on_os("windows")
  skip_on_cran()
  parent <- Sys.getpid()
  heard <- tryCatch(
    tools::pskill(parent, tools::SIGINT) && !is.null(Sys.sleep(1)),
    interrupt = function(i) TRUE
  )
  skip_if_not(heard, "This process ignores interrupts, as a shell's background job does.")
  sender <- parallel::mcparallel({
    Sys.sleep(0.5)
    tools::pskill(parent, tools::SIGINT)
  })
  outcome <- tryCatch(mmod(case$model, case$data, starts = 1e5), interrupt = function(i) "stopped")
  parallel::mccollect(sender)
  expect_identical(outcome, "stopped")
  expect_true(glance(mmod(case$model, case$data))$converged)
})

test_that("a broken request is an error, never a crash", {
  fit <- fit_sem(abilities, pupils)
  data <- model_data(fit)
  problem <- engine_problem(fit)
  expect_refusal(call_engine("fit", list(problem = problem[-1L])), "internal", "model")
  expect_refusal(call_engine("fit", list(problem = problem, more = 1)), "internal", "more")
  mistyped <- c(data, list(weights = rep(1L, 301L)))
  expect_refusal(call_engine("fit", list(problem = problem), fit, mistyped), "internal", "weights")
  request <- list(estimates = replace(engine_estimates(fit), "theta", 1), latents = 12L)
  expect_refusal(call_engine("score", request, fit, data), "internal", "panic")
})
