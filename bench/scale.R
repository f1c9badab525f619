# Time and peak extra memory from 100,000 to 1,000,000 persons, and how soon Ctrl-C lands.
# Linux only.
source("bench/common.R")

# Each size is read into a new R, so that memory freed by the simulation cannot hide the fit's own.
measure <- function(file) {
  case <- readRDS(file)
  invisible(gc())
  before <- resident_bytes("VmRSS")
  fit <- function() do.call(if (is.null(case$classes)) mmod else sogmm, case)
  suppressMessages(fit())
  peak <- resident_bytes()
  cat(time_call(fit)$seconds, (peak - before) / as.numeric(utils::object.size(case$data)), peak)
}

grow <- function(name, ..., integers = FALSE) {
  found <- vapply(
    c(1e5, 1e6),
    function(n) {
      set.seed(1L)
      case <- simulate_panel(n, ...)
      if (integers) {
        case$data[] <- lapply(case$data, function(x) as.integer(round(x + 9)))
      }
      file <- withr::local_tempfile()
      saveRDS(case, file, compress = FALSE)
      scan(text = system2("Rscript", c("bench/scale.R", file), stdout = TRUE), quiet = TRUE)
    },
    numeric(3L)
  )
  cat(sprintf(
    "%-44s %7.3f s to %7.3f s (%4.1f times); extra memory %.2f and %.2f times the data\n",
    name,
    found[1L, 1L],
    found[1L, 2L],
    found[1L, 2L] / found[1L, 1L],
    found[2L, 1L],
    found[2L, 2L]
  ))
}

file <- commandArgs(trailingOnly = TRUE)
if (length(file) > 0L) {
  measure(file)
} else {
  grow("5 items x 3 waves, complete", 5L, 3L, 1L)
  grow("5 items x 3 waves, integers, 10% missing", 5L, 3L, 1L, missing = 0.1, integers = TRUE)
  grow("20 items x 5 waves, complete", 20L, 5L, 3L)
  grow("10 items x 4 waves, 10% missing", 10L, 4L, 2L, missing = 0.1)
  long_fits <- list(
    "100 variables, 20,000 patterns" = simulate_panel(2e4, 20L, 5L, 3L, missing = 0.1),
    "500 variables, 2,700 parameters" = simulate_panel(2000L, 50L, 10L, 5L)
  )
  for (name in names(long_fits)) {
    delays <- vapply(c(0.5, 1.3, 2.1, 3.4, 4.7), interrupt_delay, 0, call = function() {
      do.call(mmod, c(long_fits[[name]], starts = 1e4))
    })
    cat(sprintf("Ctrl-C, %s: at most %.2f s\n", name, max(delays)))
  }
}
