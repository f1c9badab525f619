# Shared by the benchmarks, which run from the repository's root.
library(longfactor, warn.conflicts = FALSE)
source("tests/testthat/helper-data.R")
source("tests/testthat/helper-growth.R")
source("tests/testthat/helper-simulate.R")

# The median seconds of a call, repeated for about `budget` seconds, and its result.
# A first call that is quick is a warm-up and does not count.
time_call <- function(call, budget = 2) {
  times <- numeric()
  while (sum(times) < budget) {
    began <- Sys.time()
    result <- suppressMessages(call())
    times <- c(times, as.numeric(Sys.time() - began, units = "secs"))
  }
  list(seconds = stats::median(if (length(times) > 1L) times[-1L] else times), result = result)
}

describe_machine <- function(packages) {
  versions <- vapply(packages, function(name) format(utils::packageVersion(name)), "")
  cat(R.version.string, ";", paste(packages, versions), ";", parallel::detectCores(), "cores\n")
}

# The seconds that a call goes on for after Ctrl-C, which comes `after` so many.
interrupt_delay <- function(call, after) {
  parent <- Sys.getpid()
  sender <- parallel::mcparallel({
    Sys.sleep(after)
    tools::pskill(parent, tools::SIGINT)
    Sys.time()
  })
  stopped <- tryCatch(call(), interrupt = function(i) Sys.time())
  as.numeric(stopped - parallel::mccollect(sender)[[1L]], units = "secs")
}

# This process's memory on Linux: its peak, or another field of its status.
resident_bytes <- function(field = "VmHWM") {
  line <- grep(paste0("^", field), readLines("/proc/self/status"), value = TRUE)
  1024 * as.numeric(gsub("[^0-9]", "", line))
}
