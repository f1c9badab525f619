# Fits seeded random models with lavaan and with fit_sem(bounds = FALSE), and compares them.
# The argument is the number of models.
source("bench/common.R")

count <- as.integer(c(commandArgs(trailingOnly = TRUE), 200L)[1L])
describe_machine(c("longfactor", "lavaan"))
compare <- function(seed) {
  fits <- fit_random_sem(seed)
  ours <- glance(fits$ours)
  row <- data.frame(seed, converged = ours$converged, gain = NA, df = NA, estimate = NA, error = NA)
  if (!is.null(fits$theirs)) {
    terms <- beside_lavaan(fits$ours, fits$theirs)
    row$gain <- ours$logLik - as.numeric(lavaan::logLik(fits$theirs))
    row$df <- ours$df - lavaan::lavInspect(fits$theirs, "test")[[1L]]$df
    # A factor's sign is arbitrary in lavaan.
    row$estimate <- max(0, abs(abs(terms$estimate) - abs(terms$est)) / terms$se, na.rm = TRUE)
    row$error <- max(0, abs(terms$std.error / terms$se - 1), na.rm = TRUE)
  }
  row
}
invisible(compare(6L))
found <- do.call(rbind, parallel::mclapply(seq_len(count), compare, mc.preschedule = FALSE))

compared <- found[!is.na(found$gain), ]
same <- abs(compared$gain) < 0.005
cat(
  "longfactor converged on",
  sum(found$converged),
  "of",
  count,
  "and lavaan on",
  nrow(compared),
  "\nsame log-likelihood:",
  sum(same),
  " higher:",
  sum(compared$gain >= 0.005),
  " lower:",
  sum(compared$gain <= -0.005),
  "\nlargest gap in an estimate, in standard errors:",
  max(compared$estimate[same]),
  "\nlargest relative gap in a standard error:",
  max(compared$error[same]),
  "\n"
)
print(
  subset(found, is.na(gain) | abs(gain) >= 0.005 | !converged | pmax(estimate, error) > 0.01),
  row.names = FALSE
)
stopifnot(compared$gain > -0.005, compared$df == 0, compared$converged)

# The same with random constraints, under default bounds.
source("tests/testthat/helper-expect.R")
source("tests/testthat/helper-constraints.R")
constrained <- do.call(rbind, parallel::mclapply(seq_len(count / 2L), compare_constrained))
cat("\nOf", nrow(constrained), "models with constraints,", sum(constrained[, "binding"] > 0), "")
cat("have an inequality that binds. The range of each gap:\n")
print(apply(constrained[, 1:4], 2L, range))
stopifnot(abs(constrained[, "gain"]) < 0.005, constrained[, "df"] == 0)
