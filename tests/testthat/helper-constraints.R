# Simulated: two correlated factors of four items in one or two groups, perhaps with gaps, and one
# to three constraints that are nearly true, or inequalities that may be false.
random_constrained <- function(seed) {
  set.seed(seed)
  n <- sample(300:900, 1L)
  true <- c(1, stats::runif(3L, 0.7, 1.4), 1, stats::runif(3L, 0.7, 1.4))
  common <- stats::rnorm(n)
  factors <- cbind(common, 0.5 * common + stats::rnorm(n))
  items <- t(t(factors[, rep(1:2, each = 4L)]) * true) + stats::rnorm(8L * n, sd = 0.8)
  data <- stats::setNames(data.frame(items), paste0("y", 1:8))
  if (seed %% 3L == 0L) {
    data <- with_holes(data, 1:8, 0.1, seed)
  }
  values <- c(stats::setNames(true[-c(1L, 5L)], letters[1:6]), r = 0.5, v = 0.64)
  forms <- c("A + 2*B", "A*B", "A/B + C", "A^2 + B^2", "exp(A) - B*C", "sqrt(A^2 + B^2)*C")
  names <- split(sample(names(values), 6L), rep(1:2, each = 3L))[seq_len(sample(2L, 1L))]
  constraints <- vapply(names, FUN.VALUE = "", function(own) {
    left <- chartr("ABC", paste(own, collapse = ""), sample(forms, 1L))
    op <- sample(c("==", "==", ">", "<"), 1L)
    paste(left, op, round(eval(str2lang(left), as.list(values)) + stats::rnorm(1L, sd = 0.05), 2L))
  })
  syntax <- "f1 =~ y1 + a*y2 + b*y3 + c*y4; f2 =~ y5 + d*y6 + e*y7 + f*y8; f2 ~ r*f1; y2 ~~ v*y2"
  list(syntax = paste(c(syntax, constraints), collapse = "\n"), data = data)
}

# Our fit and lavaan's: the gaps in log-likelihood and df, and the largest in estimates and errors.
compare_constrained <- function(seed) {
  case <- random_constrained(seed)
  both <- fit_both(case$syntax, case$data)
  terms <- beside_lavaan(both$ours, both$theirs)
  terms <- terms[!is.na(terms$std.error) & terms$se > 1e-4, ]
  c(
    gain = c(logLik(both$ours)) - c(lavaan::logLik(both$theirs)),
    df = glance(both$ours)$df - lavaan::fitMeasures(both$theirs, "df")[[1L]],
    estimates = max(abs(terms$estimate - terms$est) / terms$se),
    errors = max(abs(terms$std.error / terms$se - 1)),
    binding = length(both$ours$results$binding)
  )
}
