# What the two simulations share.
source(system.file("studies", "populations.R", package = "longfactor"), local = TRUE)

draw <- function(cov, n) {
  stats::simulate(population(moments(cov, n)), n = n)[[1]]
}

# Every model has free means, so the covariances decide its fit.
as_covariances <- function(data) {
  panel(moments(as.matrix(sample_moments(data)), nrow(data)))
}

# A misspecified model nearly always ends on a boundary, where the default would try four more
# starts or eight. These get one, and the default only if that fails.
fit_rival <- function(...) {
  fit <- suppressWarnings(mmod(..., starts = 1))
  if (glance(fit)$converged) fit else mmod(...)
}

# The CFI has the paper's baseline for these tables: uncorrelated observed scores.
describe_fits <- function(fits, data) {
  indices <- lapply(unname(fits), glance)
  names <- c("converged", "boundary", "chisq", "df", "rmsea")
  found <- lapply(stats::setNames(nm = names), function(name) {
    unlist(lapply(indices, .subset2, name))
  })
  correlations <- stats::cov2cor(as.matrix(data))
  baseline <- -indices[[1]]$nobs *
    c(determinant(correlations)$modulus) -
    choose(nrow(correlations), 2)
  excess <- pmax(found$chisq - found$df, 0)
  c(found, list(cfi = 1 - excess / pmax(baseline, excess, 1e-300)))
}

coefficient_table <- function(fit) {
  found <- stats::coef(summary(fit))
  data.frame(term = rownames(found), estimate = found[, 1], std.error = found[, 2])
}

# `tables` is a list of functions of the results, named by file.
run_script <- function(design, generate, analyse, tables) {
  arguments <- commandArgs(trailingOnly = TRUE)
  stopifnot("Give a folder for the results." = length(arguments) > 0)
  future::plan(future::multisession)
  replications <- as.integer(c(arguments, 100)[2])
  checkpoint <- file.path(arguments[1], "checkpoint")
  time <- system.time(
    rows <- run_study(design, generate, analyse, replications, seed = 2015, checkpoint = checkpoint)
  )
  failed <- !is.na(rows$error)
  cat(nrow(rows), "rows and", sum(failed), "failed replications in", time[["elapsed"]], "seconds\n")
  for (name in names(tables)) {
    table <- rapply(tables[[name]](rows[!failed, ]), signif, "numeric", how = "replace", digits = 6)
    utils::write.csv(table, file.path(arguments[1], paste0(name, ".csv")), row.names = FALSE)
  }
}
