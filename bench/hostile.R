# Makes 10,000 seeded hostile calls, and lists any that ends in an unclassed or internal error.
# Arguments give another range of seeds.
source("bench/common.R")
source("tests/testthat/helper-hostile.R")
source("tests/testthat/helper-visits.R")

range <- as.integer(c(commandArgs(trailingOnly = TRUE), 1L, 10000L)[1:2])
cases <- hostile_cases()
faults <- 0L
slowest <- 0
for (seed in range[1L]:range[2L]) {
  began <- proc.time()[["elapsed"]]
  outcome <- hostile_outcome(hostile_call(cases, seed))
  slowest <- max(slowest, proc.time()[["elapsed"]] - began)
  if (!outcome %in% c("result", "refusal")) {
    faults <- faults + 1L
    cat(seed, substring(gsub("\\s+", " ", outcome), 1L, 200L), "\n")
  }
}
cat(faults, "faults in", diff(range) + 1L, "calls; the slowest took", slowest, "seconds\n")
quit(status = faults > 0L)
