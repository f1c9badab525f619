# Times every function, and the other benchmarks' own cases, beside another version of longfactor.
# The arguments are the library that holds that version, and a regular expression to select cases.
arguments <- c(commandArgs(trailingOnly = TRUE), ".")
workers <- parallel::makeCluster(2L)
invisible(parallel::clusterCall(workers[2L], function(path) .libPaths(path), arguments[1L]))
names <- parallel::clusterEvalQ(workers, {
  source("bench/common.R")
  source("bench/cases.R")
  source("bench/headlines.R")
  jobs <- lapply(headlines, list, globalenv())
  for (size in names(sizes)) {
    jobs[paste0(names(cases), ", ", size)] <- lapply(cases, function(one) c(one[1L], sizes[[size]]))
  }
  names(jobs)
})[[1L]]

time_job <- function(name) {
  job <- jobs[[name]]
  mget(intersect(all.vars(job[[1L]]), ls(globalenv())), globalenv())
  set.seed(1L)
  time_call(function() suppressWarnings(eval(job[[1L]], job[[2L]])), 0.1)$seconds
}
cat("| Case | This version, ms | The other, ms | Times as fast |\n|---|---|---|---|\n")
for (name in grep(arguments[2L], names, value = TRUE)) {
  # The versions take turns, so that both meet the same machine. A long call has one turn.
  best <- c(Inf, Inf)
  for (turn in 1:3) {
    if (turn == 1L || max(best) < 5000) {
      took <- vapply(1:2, function(k) parallel::clusterCall(workers[k], time_job, name)[[1L]], 0)
      best <- pmin(best, 1000 * took)
    }
  }
  cat(sprintf("| %s | %.3g | %.3g | %.2f |\n", name, best[1L], best[2L], best[2L] / best[1L]))
}
peaks <- unlist(parallel::clusterEvalQ(workers, resident_bytes()))
cat("Peak memory, MB:", round(peaks / 2^20), "\n")
parallel::stopCluster(workers)
