ext <- list(externalizing = c("mother", "father", "teacher"))

# Grimm and Ram's M1. The paper prints the growth means and variances and the class sizes; the rest
# is from the linear growth model of its Table 1. Values are named as in coef().
m1_truth <- function() {
  truth <- coef(sogmm(ext, seccyd_externalizing))
  measurement <- truth[!grepl("externalizing_(intercept|slope)", names(truth))]
  shared <- truth[["externalizing_intercept~~externalizing_slope"]]
  list(
    measurement = measurement,
    share = 104.36 / 1135,
    means = rbind(high = c(8.22, 0.68), normative = c(0, -0.47)),
    growth = matrix(c(10.2, shared, shared, 0.1), 2L)
  )
}

# Simulated reports. `spread` is the standard deviation of each child's own times about the waves'.
simulate_m1 <- function(n = 1135L, truth = m1_truth(), spread = 0, missing = TRUE) {
  reporters <- ext$externalizing
  names <- paste0(reporters, rep(c(1L, 3L, 4L, 5L), each = 3L))
  values <- truth$measurement
  residuals <- outer(names, names, function(a, b) values[paste0(a, "~~", b)])
  residuals <- pmax(residuals, t(residuals), na.rm = TRUE)
  residuals[is.na(residuals)] <- 0
  normal <- function(columns) matrix(stats::rnorm(n * columns), n)
  high <- stats::runif(n) < truth$share
  growth <- truth$means[2L - high, ] + normal(2L) %*% chol(truth$growth)
  times <- t(c(0, 2, 3, 4) + t(spread * normal(4L)))
  factors <- growth[, 1L] +
    growth[, 2L] * times +
    normal(4L) * sqrt(values[["disturbance:externalizing"]])
  loadings <- c(1, values[paste0("loading:", reporters[-1L])])
  scores <- kronecker(factors, t(loadings)) + normal(12L) %*% chol(residuals)
  scores <- t(t(scores) + values[paste0("intercept:", reporters)])
  if (missing) {
    # Children miss whole waves, many have no father's report at all, and single reports lapse.
    chance <- function(share, columns) matrix(stats::runif(n * columns) < share, n)
    absent <- chance(0.06, 4L)[, rep(1:4, each = 3L)] |
      t(t(matrix(stats::runif(n * 12L), n)) < c(0.06, 0.17, 0.1))
    absent[chance(0.28, 1L), c(2L, 5L, 8L, 11L)] <- TRUE
    absent[rowSums(absent) == 12L, 1L] <- FALSE
    scores[absent] <- NA
  }
  dimnames(scores) <- list(NULL, names)
  colnames(times) <- paste0("age", c(1L, 3L, 4L, 5L))
  data.frame(id = seq_len(n), scores, high, times)[c(
    "id",
    names,
    "high",
    if (spread > 0) colnames(times)
  )]
}

as_children <- function(data, ...) {
  panel(data, id = "id", times = c(0, 2, 3, 4), ...)
}

# The models of Mplus's lsay and pisa runs.
lsay_model <- c(
  paste("i =~", paste0("1*sci", 7:12, collapse = " + ")),
  paste("s =~", paste0(0:5, "*sci", 7:12, collapse = " + ")),
  paste0("sci", 7:12, " ~ 0*1"),
  "i + s ~ 1; i ~~ vi*i + s; s ~~ vs*s"
)
pisa_model <- sprintf("%1$s ~~ v_%1$s*%1$s", c("interest", "enjoyment", "motivation", "efficacy"))
