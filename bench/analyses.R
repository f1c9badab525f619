# Times each vignette's analysis step by step, from the data frame to the report, at about the
# vignette's size and at ten times that. All data but the NLSY97 are simulated. An argument selects
# analyses by a regular expression.
source("bench/common.R")
source("bench/headlines.R")
describe_machine("longfactor")
report <- function(fit, ...) write_report(fit, tempfile(fileext = ".html"), ...)
read <- function(fit) utils::capture.output(summary(fit))

# The first step makes the data, of `size` times the usual number of persons, and is not timed.
# fmt: skip
analyses <- list(
  "Get started" = alist(
    raw <- simulate_m1(1135L * size),
    data <- as_children(raw), describe_panel(data), invariance(ext, data),
    fit <- mmod(ext, data), read(fit), report(fit)
  ),
  "NLSY97" = alist(
    raw <- responses[sample(nrow(responses), 900L * size, TRUE), ],
    data <- nlsy97_panel(replace(raw, "R0000100", seq_len(nrow(raw)))), explore_mmod(data),
    anova(mmod(one_factor, data), mmod(two_factors, data)),
    fit <- mmod(two_factors, data, ordered = TRUE), report(fit)
  ),
  "Growth mixtures" = alist(
    raw <- cbind(simulate_m1(1135L * size), x = stats::rnorm(1135L * size)),
    data <- as_children(raw), invariance(ext, data),
    models <- compare_classes(ext, data, classes = 1:3), fit <- attr(models, "fits")[[2L]],
    blrt(fit, 20L), relate_classes(fit, ~x), report(fit, comparison = models)
  ),
  "Four models of change" = alist(
    raw <- simulate_panel(800L * size, 6L, 4L, 2L, missing = 0.05),
    mmod(raw$model, raw$data), sogmm(raw$model, raw$data), change_scores(raw$model, raw$data),
    fit <- cross_lagged(raw$model, raw$data), read(fit), report(fit)
  ),
  "Irregular ages" = alist(
    data <- ageing(500L * size),
    describe_panel(data), sogmm(list(memory = "score"), data, shape = "piecewise", knots = NA),
    models <- compare_classes(list(memory = "score"), data, shape = "quadratic", classes = 1:3),
    fit <- attr(models, "fits")[[3L]], trajectories(fit), report(fit, comparison = models)
  ),
  "Factors and twins" = alist(
    raw <- twin_items(1000L * size, 6L),
    parallel_analysis(raw[2:7]), compare_factors(raw[2:7], 1:2), fit_efa(raw[2:7], 1L),
    fit <- fit_twin(letters[1:6], raw, pathway = "common"), confint(fit), read(fit), report(fit)
  ),
  "Simulation studies" = alist(
    truth <- population(moments(fitted(table_a1)$cov, 1397L)),
    detect <- detect_mmod(two_factors, null = list(equal_loadings = 0:1)),
    power_analysis(truth, detect, 200L * size, 100L)
  ),
  "Other programs" = alist(
    data <- as_children(simulate_m1(1135L * size)),
    fit <- sogmm(ext, data), as_lavaan(fit), as_openmx(fit), as_mplus(fit)
  )
)

cat("| Analysis | Seconds | Slowest step | Ten times the size | Slowest step |\n")
cat("|---|---|---|---|---|\n")
for (name in grep(c(commandArgs(trailingOnly = TRUE), ".")[1L], names(analyses), value = TRUE)) {
  steps <- analyses[[name]]
  # The first run loads packages, and does not count.
  cells <- vapply(c(1L, 1L, 10L), FUN.VALUE = "", function(size) {
    set.seed(1901L)
    frame <- list2env(list(size = size))
    run <- function(step) time_call(function() suppressWarnings(eval(step, frame)), 1e-9)$seconds
    seconds <- vapply(steps, run, 0)[-1L]
    slowest <- setdiff(all.names(steps[-1L][[which.max(seconds)]]), c("<-", ls(frame)))[1L]
    sprintf("%.2g | `%s()`, %.0f%%", sum(seconds), slowest, 100 * max(seconds) / sum(seconds))
  })
  cat("|", name, "|", paste(cells[-1L], collapse = " | "), "|\n")
}
