# Estabrook's Simulation 2: five structures for the levels by five for the higher orders.
#   Rscript simulation-2.R FOLDER [REPLICATIONS]
# It uses every core, resumes from FOLDER, and writes its tables there.
library(longfactor, warn.conflicts = FALSE)
source(system.file("studies", "common.R", package = "longfactor"), local = TRUE)

design <- expand.grid(
  structure = 1:2,
  waves = 3:5,
  items = c(10, 20),
  loading = c(0.6, 0.8),
  ratio = c(0.5, 1, 2),
  n = c(250, 500, 1000)
)

generate <- function(cell) {
  draw(do.call(simulation_2_population, cell[names(cell) != "n"]), cell$n)
}

analyse <- function(data, cell) {
  data <- as_covariances(data)
  models <- lapply(structures(cell$items), as_model)
  grid <- expand.grid(level = names(models), change = names(models), stringsAsFactors = FALSE)
  fits <- Map(
    function(level, change) fit_rival(models[[level]], data, change = models[[change]]),
    grid$level,
    grid$change
  )
  # Figure 6's correlations: those of level factors that share a between-person factor.
  retained <- which(grid$level == c("2w", "4")[cell$structure] & grid$change == "2w")
  pairs <- list("f1_level~~f2_level", c("f1_level~~f4_level", "f2_level~~f3_level"))
  correlation <- mean(coef(fits[[retained]])[pairs[[cell$structure]]])
  c(
    grid,
    describe_fits(fits, data),
    list(correlation = replace(rep(NA, 25), retained, correlation))
  )
}

# Ten items, over all structures of the other orders. The df are those with four factors there.
fit_table <- function(own, other) {
  function(rows) {
    rows <- rows[rows$items == 10, ]
    rows$fitted <- factor(rows[[own]], names(structures(10)))
    by <- function(formula, keep, summary) stats::aggregate(formula, rows[keep, ], summary)
    table <- by(cbind(chisq, cfi, rmsea) ~ fitted + waves + structure, rows$converged, mean)
    table$df <- by(df ~ fitted + waves + structure, rows[[other]] == "4", mean)$df
    table
  }
}

table_9 <- function(rows) {
  rows <- rows[!is.na(rows$correlation) & rows$converged, ]
  by_structure <- lapply(split(rows, rows$structure), function(own) {
    predictors <- data.frame(lapply(own[c("ratio", "waves", "loading", "n")], factor))
    z <- atanh(pmin(own$correlation, 0.999))
    fit <- stats::lm(z ~ ., predictors)
    r_squared <- summary(fit)$r.squared
    without_ratio <- summary(stats::lm(z ~ . - ratio, predictors))$r.squared
    cbind(
      structure = own$structure[1],
      coefficient_table(fit),
      r_squared,
      of_ratio = r_squared - without_ratio
    )
  })
  do.call(rbind, by_structure)
}

convergence <- function(rows) {
  data.frame(fits = nrow(rows), converged = mean(rows$converged), boundary = mean(rows$boundary))
}

if (sys.nframe() == 0) {
  run_script(
    design,
    generate,
    analyse,
    list(
      "table-7" = fit_table("change", "level"),
      "table-8" = fit_table("level", "change"),
      "table-9" = table_9,
      "convergence-2" = convergence
    )
  )
}
