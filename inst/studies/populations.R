# The populations of Estabrook's two simulations, as covariance matrices of y<item>_<wave>.
# vignette("simulation-studies", "longfactor") lists what is assumed where the paper is silent.

# Which factor each item measures, with the items split as evenly as possible.
even_split <- function(items, factors) {
  ceiling(seq_len(items) * factors / items)
}

# Simulation 2's five structures. In "2b", one factor has the middle items and one the ends.
structures <- function(items) {
  quarters <- even_split(items, 4)
  list(
    "1" = even_split(items, 1),
    "2w" = even_split(items, 2),
    "2b" = ifelse(quarters %in% 2:3, 2, 1),
    "3" = even_split(items, 3),
    "4" = quarters
  )
}

# A split as a measurement model.
as_model <- function(split) {
  split(paste0("y", seq_along(split)), paste0("f", split))
}

# The correlations of the items' factors: 1 within a factor, and 0.5 across.
factor_correlations <- function(split) {
  0.5 + 0.5 * outer(split, split, "==")
}

with_names <- function(cov, waves) {
  items <- nrow(cov) / waves
  names <- paste0("y", seq_len(items), "_", rep(seq_len(waves), each = items))
  dimnames(cov) <- list(names, names)
  cov
}

simulation_1_population <- function(waves, items, factors, loading, autocorrelation) {
  over_time <- autocorrelation^abs(outer(seq_len(waves), seq_len(waves), "-"))
  cov <- loading^2 * kronecker(over_time, factor_correlations(even_split(items, factors)))
  diag(cov) <- 1
  with_names(cov, waves)
}

# Equation 16. Each level is a factor model with these standardised loadings, and `ratio` is the
# between-person variance over the within-person variance.
simulation_2_population <- function(structure, waves, items, loading, ratio) {
  level <- function(name) {
    cov <- loading^2 * factor_correlations(structures(items)[[name]])
    diag(cov) <- 1
    cov
  }
  between <- kronecker(matrix(ratio, waves, waves), level(c("1", "2b")[structure]))
  with_names((between + kronecker(diag(waves), level("2w"))) / (1 + ratio), waves)
}
