# Saves one small fit of each family, on simulated data, for the tests of every later version.
# Run it once for each new format version.
library(longfactor, warn.conflicts = FALSE)

children <- panel(simulated_externalizing[1:150, ], id = "id", times = c(0, 2, 3, 4))
ordered_thirds <- function(x) ordered(findInterval(x, stats::quantile(x, 1:2 / 3, na.rm = TRUE)))
ext <- list(externalizing = c("mother", "father", "teacher"))
answers <- data.frame(lapply(data.frame(as.matrix(children)), ordered_thirds))
set.seed(1L)
counts <- data.frame(lapply(answers, function(x) stats::rpois(length(x), as.integer(x)^2)))
aged <- simulated_externalizing[1:150, ]
aged[paste0("age", c(1, 3, 4, 5))] <- lapply(c(0, 2, 3, 4), stats::rnorm, n = 150L, sd = 0.2)
source("tests/testthat/helper-simulate.R")
six <- simulate_panel(150L, 6L, 2L, 2L, loading = 0.8)$data
fits <- list(
  mmod(ext, children, max_order = 1L),
  longitudinal_cfa(ext, children, invariance = "strong"),
  sogmm(ext, children, classes = 2L, class_predictors = ~sex),
  fit_sem("f =~ teacher1 + teacher3 + teacher4 + teacher5", answers, link = "logit"),
  fit_sem("f =~ mother1 + father1 + teacher1; grade ~ b*f; twice := 2*b", children),
  fit_efa(as.matrix(children), 2L),
  fit_twin(
    c("happy", "satisfied", "content"),
    simulated_twins[426:575, ],
    pathway = "common",
    covariates = ~sex
  ),
  fit_sem("f =~ teacher1 + teacher3 + teacher4 + teacher5", answers),
  sogmm(list(f = "teacher"), panel(answers, times = c(0, 2, 3, 4)), estimator = "ML"),
  sogmm(list(f = "teacher"), panel(counts, times = c(0, 2, 3, 4)), family = "poisson"),
  cross_lagged(list(home = "mother", school = "teacher"), children),
  change_scores(list(home = "mother"), children),
  sogmm(list(f = "mother"), panel(aged, id = "id", own_times = "age"), shape = "quadratic"),
  longitudinal_cfa("efa('a')*f + efa('a')*g =~ y1 + y2 + y3 + y4 + y5 + y6", six),
  fit_twin(
    c("happy", "satisfied", "content"),
    simulated_twins[426:575, ],
    pathway = "common",
    sex = "sex",
    components = "AE"
  )
)
file <- paste0("tests/testthat/formats/format-", fits[[1L]]$format_version, ".rds")
stopifnot(!file.exists(file))
saveRDS(fits, file, compress = "xz")
