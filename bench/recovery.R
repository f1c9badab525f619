# The recovery suite: default calls on simulated data from random true models.
#
#   Rscript bench/recovery.R FIRST_SEED LAST_SEED RESULTS.csv   runs those designs, and summarises
#   Rscript bench/recovery.R RESULTS.csv ...                    summarises earlier runs
#
# Each design's row is appended as it ends, and seeds that the file has are skipped. To inspect one
# design, source the helpers as below and call `run_recovery_design(seed)`, or
# `draw_recovery_design(seed)` for its `data`, `call` and true `terms`.
library(longfactor, warn.conflicts = FALSE)
invisible(lapply(Sys.glob("tests/testthat/helper-recovery-*.R"), source))
options(longfactor.threads = 1L, width = 160L)

read_results <- function(paths) {
  text_columns <- c(failures = "character", warnings = "character")
  do.call(rbind, lapply(paths, utils::read.csv, colClasses = text_columns))
}

run_designs <- function(seeds, path) {
  for (seed in setdiff(seeds, if (file.exists(path)) read_results(path)$seed)) {
    row <- run_recovery_design(seed)
    is_new <- !file.exists(path)
    utils::write.table(
      row,
      path,
      !is_new,
      sep = ",",
      row.names = FALSE,
      col.names = is_new,
      qmethod = "double"
    )
  }
}

# Resampled p-values have ties, of which the Kolmogorov-Smirnov test warns.
summarise_p_values <- function(p_values) {
  p_values <- p_values[!is.na(p_values)]
  data.frame(
    count = length(p_values),
    below_01 = mean(p_values < 0.01),
    below_05 = mean(p_values < 0.05),
    below_50 = mean(p_values < 0.5),
    uniformity_p = suppressWarnings(stats::ks.test(p_values, "punif"))$p.value
  )
}

print_summary <- function(results) {
  results$has_passed <- !nzchar(results$failures)
  cat(sprintf(
    "%d of %d designs passed (%.2f%%) in %.1f CPU minutes; %d failed silently.\n",
    sum(results$has_passed),
    nrow(results),
    100 * mean(results$has_passed),
    sum(results$seconds) / 60,
    sum(results$is_silent)
  ))
  coverage <- 100 * mean(results$coverage[results$has_passed], na.rm = TRUE)
  cat(sprintf(
    "95%% Wald intervals covered %.1f%% of true values where designs passed.\n",
    coverage
  ))
  for (feature in c("builder", "family")) {
    cat("\n")
    counts <- cbind(designs = 1, failed = !results$has_passed, seconds = results$seconds)
    print(rowsum(counts, results[[feature]]))
  }
  cat("\nThe p-values of true models\n")
  kind <- ifelse(results$family == "normal", "normal", paste("not normal,", results$estimator))
  p_values <- c(
    list("test of fit" = results$p_value),
    split(results$p_value, kind, drop = TRUE),
    split(results$p_value, paste("missingness:", results$missingness)),
    list(
      weights = results$p_value[results$has_weights],
      clusters = results$p_value[results$has_clusters],
      "anova()" = results$nested_p_value
    )
  )
  p_values <- Filter(function(values) any(!is.na(values)), p_values)
  print(do.call(rbind, lapply(p_values, summarise_p_values)), digits = 3L)
  failed <- results[!results$has_passed, ]
  cat("\n")
  writeLines(sprintf(
    "%s %d (%s, %s): %s",
    ifelse(failed$is_silent, "SILENT", "failed"),
    failed$seed,
    failed$builder,
    failed$family,
    failed$failures
  ))
}

arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) == 3L && all(grepl("^[0-9]+$", arguments[1:2]))) {
  run_designs(as.integer(arguments[1L]):as.integer(arguments[2L]), arguments[3L])
  arguments <- arguments[3L]
}
stopifnot("Give FIRST_SEED LAST_SEED RESULTS.csv, or result files." = length(arguments) > 0L)
print_summary(read_results(arguments))
