# Estabrook's Simulation 1: seven models of data with an invariant factor structure.
#   Rscript simulation-1.R FOLDER [REPLICATIONS]
# It uses every core, resumes from FOLDER, and writes its tables there.
library(longfactor, warn.conflicts = FALSE)
source(system.file("studies", "common.R", package = "longfactor"), local = TRUE)

design <- expand.grid(
  waves = 3:5,
  items = c(10, 20),
  factors = 1:3,
  loading = c(0.4, 0.6, 0.8),
  autocorrelation = c(0.4, 0.8),
  n = c(250, 500, 1000)
)

generate <- function(cell) {
  draw(do.call(simulation_1_population, cell[names(cell) != "n"]), cell$n)
}

analyse <- function(data, cell) {
  data <- as_covariances(data)
  model <- as_model(even_split(cell$items, cell$factors))
  rival <- function(method, dropped) {
    order <- cell$waves - 1 - dropped
    fit_rival(model, data, method = method, max_order = order, higher_orders = "residual")
  }
  fits <- list(
    FOCUS_R = rival("focus", 1),
    GLLA_R = rival("glla", 1),
    MMOD_R = rival("gold", 1),
    FOCUS_F = rival("focus", 0),
    GLLA_F = rival("glla", 0),
    MMOD_F = mmod(model, data),
    Reference = longitudinal_cfa(model, data, residual_covariances = FALSE)
  )
  c(list(model = names(fits)), describe_fits(fits, data))
}

# Means are those of the cells' means over converged fits, as in the paper.
table_4 <- function(rows) {
  rows$ratio <- rows$chisq / rows$df
  by_model <- lapply(split(rows, factor(rows$model, unique(rows$model))), function(own) {
    used <- own[own$converged, c("chisq", "ratio", "cfi", "rmsea", "cell")]
    data.frame(
      model = own$model[1],
      fits = nrow(own),
      converged = mean(own$converged),
      boundary = mean(own$boundary),
      t(colMeans(stats::aggregate(. ~ cell, used, mean)[-1])),
      sd = t(vapply(used[1:4], stats::sd, 0))
    )
  })
  do.call(rbind, by_model)
}

# With no failures to predict, the outcome is a solution that is also clear of the boundary.
table_5 <- function(rows) {
  rows <- rows[rows$model == "MMOD_F", ]
  predictors <- data.frame(lapply(rows[names(design)], factor))
  interior <- rows$converged & !rows$boundary
  coefficient_table(stats::glm(interior ~ ., stats::binomial(), predictors))
}

by_sample_size <- function(rows) {
  rows <- rows[rows$model %in% c("MMOD_F", "Reference") & rows$converged, ]
  stats::aggregate(cbind(ratio = chisq / df, rmsea, boundary) ~ n + model, rows, mean)
}

if (sys.nframe() == 0) {
  run_script(
    design,
    generate,
    analyse,
    list("table-4" = table_4, "table-5" = table_5, "sample-sizes" = by_sample_size)
  )
}
