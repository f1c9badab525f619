# Times panel() beside data.table::dcast(), and the methods on the examples.
source("bench/common.R")
describe_machine(c("longfactor", "data.table"))

set.seed(1L)
for (kind in c("integer", "text")) {
  ids <- if (kind == "text") sprintf("p%07d", 1:1e6) else 1:1e6
  long <- data.table::data.table(id = rep(ids, 5L), wave = rep(1:5, each = 1e6))[sample(5e6)]
  long[, c("a", "b", "c")] <- replicate(3L, stats::rnorm(5e6), simplify = FALSE)
  data.table::setDTthreads(2L)
  ours <- time_call(function() panel(long, id = "id", wave = "wave"), 4)$seconds
  theirs <- time_call(
    function() data.table::dcast(long, id ~ wave, value.var = c("a", "b", "c")),
    4
  )$seconds
  cat(sprintf("5 million rows, %s ids: panel() %.2f s, dcast() %.2f s\n", kind, ours, theirs))
}
rm(long)

ext <- list(externalizing = c("mother", "father", "teacher"))
children <- panel(simulated_externalizing, id = "id", times = c(0, 2, 3, 4))
fits <- suppressMessages(list(
  mmod = mmod(ext, children),
  longitudinal_cfa = longitudinal_cfa(ext, children, invariance = "strong"),
  sogmm = sogmm(ext, children, classes = 2L),
  fit_sem = fit_sem(abilities, pupils),
  ordinal = fit_sem("n =~ N1 + N2 + N3 + N4 + N5", psych::bfi, ordered = TRUE),
  fit_efa = fit_efa(psych::bfi[1:25], 5L),
  fit_twin = fit_twin(
    c("happy", "satisfied", "content", "calm"),
    simulated_twins,
    pathway = "common"
  )
))
methods <- list(
  summary = function(fit) utils::capture.output(summary(fit)),
  tidy = tidy,
  predict = predict
)
milliseconds <- function(method, fit) 1000 * time_call(function() method(fit), 0.5)$seconds
print(round(t(vapply(fits, function(fit) vapply(methods, milliseconds, 0, fit), numeric(3L))), 1L))
