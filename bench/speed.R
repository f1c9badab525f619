# Times mmod() beside lavaan and OpenMx, and checks that their answers agree.
# Arguments select cases by number.
source("bench/common.R")
source("bench/peers.R")

simulated <- function(seed, ...) {
  set.seed(seed)
  simulate_panel(...)
}

cases <- list(
  list(name = "Table A1, with moments()", target = 50, make = function() {
    table <- utils::read.csv(system.file("extdata/nlsy97_table_a1.csv", package = "longfactor"))
    correlations <- as.matrix(moments(table, n = 1397L))
    list(model = two_factors, read = function() moments(correlations, n = 1397L))
  }),
  list(name = "20 items x 5 waves, N = 1,000", target = 100, make = function() {
    simulated(2701L, 1000L, 20L, 5L, 3L)
  }),
  list(name = "All NLSY97 respondents, FIML", target = 500, make = function() {
    list(model = two_factors, data = nlsy97_panel(read_reference("nlsy97_extract.csv")))
  }),
  list(name = "10 items x 4 waves, 10% missing", target = 300, make = function() {
    simulated(2702L, 1000L, 10L, 4L, 2L, missing = 0.1)
  })
)

# OpenMx runs in a child process, and is stopped once it is clearly the slower peer.
time_openmx <- function(call, limit) {
  child <- parallel::mcparallel({
    suppressMessages(library(OpenMx))
    mxOption(NULL, "Number of Threads", 2L)
    time_call(call)
  })
  found <- parallel::mccollect(child, wait = FALSE, timeout = limit)
  if (is.null(found)) {
    tools::pskill(child$pid, tools::SIGKILL)
    suppressWarnings(parallel::mccollect(child))
  }
  found[[1L]]
}

chosen <- as.integer(commandArgs(trailingOnly = TRUE))
describe_machine(c("longfactor", "lavaan", "OpenMx"))
for (case in if (length(chosen) > 0L) cases[chosen] else cases) {
  input <- case$make()
  read <- if (is.null(input$read)) function() input$data else input$read
  ours <- time_call(function() mmod(input$model, read()))
  fit <- ours$result
  job <- list(input$model, fit$data, nobs(fit), !fit$results$counts$complete)
  peers <- list(lavaan = time_call(do.call(lavaan_mmod, job)))
  limit <- max(20, peers$lavaan$seconds)
  peers$OpenMx <- time_openmx(do.call(openmx_mmod, job), limit)
  seconds <- vapply(peers, `[[`, 0, "seconds")
  deviance <- if (job[[4L]]) -2 * c(logLik(fit)) else glance(fit)$chisq
  expected <- c(lavaan = glance(fit)$chisq, OpenMx = deviance)
  gaps <- abs(vapply(peers, `[[`, 0, "result") - expected[names(peers)])
  writeLines(c(
    sprintf("%s: %.2f ms", case$name, 1000 * ours$seconds),
    sprintf("  %s %.1f ms, gap %.4f", names(peers), 1000 * seconds, gaps),
    if (is.null(peers$OpenMx)) sprintf("  OpenMx stopped after %.0f s", limit),
    sprintf("  ratio %.0f (target %d)", min(seconds) / ours$seconds, case$target)
  ))
  stopifnot(gaps < 0.01)
}
