# Times the refusal of input past each limit. Run it under a cap: ulimit -v 2000000
source("bench/common.R")

set.seed(1L)
wide <- function(items, waves, rows = 30L) {
  names <- paste0("y", seq_len(items), "_", rep(seq_len(waves), each = items))
  data <- stats::setNames(as.data.frame(matrix(stats::rnorm(rows * length(names)), rows)), names)
  cbind(data, id = seq_len(rows), group = seq_len(rows) %% 100L, zygosity = c("MZ", "DZ"))
}
scale <- function(items) list(f = paste0("y", seq_len(items)))
many <- wide(5000L, 3L)
full <- wide(100L, 5L, 300L)
long <- data.frame(id = rep(1:2, each = 50000L), wave = 1:50000, y = stats::rnorm(1e5))
series <- wide(1L, 499L, 300L)
pairs <- wide(250L, 2L)
huge <- diag(3000L)
syntax <- paste("f =~", paste(names(many)[1:15000], collapse = " + "))
singles <- as.list(stats::setNames(scale(100L)$f, paste0("f", 1:100)))
cases <- alist(
  mmod(scale(5000L), many),
  longitudinal_cfa(scale(5000L), many),
  sogmm(scale(5000L), many),
  fit_sem(syntax, many),
  fit_efa(many, 2L),
  fit_efa(full, 400L, items = names(full)[1:500]),
  fit_twin(scale(5000L)$f, many),
  fit_twin(scale(250L)$f, pairs),
  mmod(scale(100L), full, group = "group"),
  mmod(singles, full, group = "group"),
  longitudinal_cfa(singles, full, group = "group"),
  sogmm(scale(100L), full, classes = 1e6),
  sogmm(singles, full, classes = 20L, vary = "covariances"),
  sogmm(list(f = "y1"), series, classes = 20L, vary = "residuals"),
  mmod(scale(1L), series),
  mmod(scale(100L), full, ordered = TRUE),
  fit_sem("y1_1 ~ y2_1", full, group = "id"),
  panel(long, id = "id", wave = "wave"),
  moments(huge, 5000L),
  describe_panel(many),
  explore_mmod(many),
  simulate(population("a ~ 1*b"), n = 1e9)
)
invisible(try(population("a ~"), silent = TRUE))
for (case in cases) {
  time <- system.time(found <- tryCatch(suppressMessages(eval(case)), error = identity))[[
    "elapsed"
  ]]
  cat(sprintf("%5.2f s  %-24s %s\n", time, class(found)[1L], deparse1(case)))
}
