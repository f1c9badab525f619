# Times every exported function on a small and a large input, on one thread and two, beside a peer
# where there is one. An argument selects cases by a regular expression.
source("bench/common.R")
describe_machine(c("longfactor", "lavaan", "psych"))
source("bench/cases.R")

milliseconds <- function(call, size, threads) {
  options(longfactor.threads = threads)
  1000 * time_call(function() suppressWarnings(eval(call, sizes[[size]])), 0.4)$seconds
}
cat("| Call | Small | Ratio | Large, one thread | Two | Ratio |\n|---|---|---|---|---|---|\n")
for (name in grep(c(commandArgs(trailingOnly = TRUE), ".")[1L], names(cases), value = TRUE)) {
  calls <- cases[[name]]
  ours <- mapply(milliseconds, calls[1L], c("small", "large", "large"), c(2L, 1L, 2L))
  theirs <- if (length(calls) > 1L) mapply(milliseconds, calls[2L], names(sizes), 2L) else NA
  cells <- signif(c(ours, theirs / ours[-2L])[c(1L, 4L, 2L, 3L, 5L)], 2L)
  cells <- ifelse(is.na(cells), "", prettyNum(cells, big.mark = ",", scientific = FALSE))
  cat("|", paste(c(name, cells), collapse = " | "), "|\n")
}
