# Do skewed Likert items fake classes, and does an ordinal model help? Grimm and Ram leave it open.
#   Rscript skewed-classes.R FOLDER [REPLICATIONS]
# It uses every core, resumes from FOLDER, and writes its table there.
library(longfactor, warn.conflicts = FALSE)
source(system.file("studies", "common.R", package = "longfactor"), local = TRUE)

design <- data.frame(classes = 1:2, n = 500)

# Three items with four answers at four waves. At first about half of the answers are the lowest.
# A second class, of 30%, starts higher and rises.
generate <- function(cell) {
  rising <- cell$classes == 2 & stats::runif(cell$n) < 0.3
  level <- stats::rnorm(cell$n, rising)
  slope <- stats::rnorm(cell$n, 0.8 * rising - 0.1, 0.15)
  factors <- level + outer(slope, 0:3) + stats::rnorm(4 * cell$n, sd = 0.4)
  responses <- factors[, rep(1:4, each = 3)] + stats::rnorm(12 * cell$n, sd = 0.8)
  answers <- matrix(findInterval(responses, c(0.2, 1.4, 2.4)), cell$n)
  colnames(answers) <- paste0(c("a", "b", "c"), "_", rep(1:4, each = 3))
  data.frame(answers, sum = answers %*% kronecker(diag(4), rep(1, 3)))
}

analyse <- function(data, cell) {
  items <- list(list(f = c("a", "b", "c")), residual_covariances = FALSE)
  models <- list(
    "first-order on the sum" = list(list(sum = "sum")),
    "second-order, normal items" = items,
    "second-order, ordinal items" = c(items, ordered = TRUE, estimator = "ML", residuals = "equal")
  )
  # The lowest BIC among the sound models, up to one class too many.
  chosen <- vapply(models, FUN.VALUE = 0, function(model) {
    arguments <- c(
      model[1],
      list(data),
      model[-1],
      list(classes = seq_len(cell$classes + 1), starts = 8)
    )
    table <- suppressMessages(do.call(compare_classes, arguments))
    table$classes[which.min(replace(table$BIC, table$untrustworthy, Inf))]
  })
  list(model = names(models), chosen = unname(chosen))
}

choices <- function(rows) {
  stats::aggregate(
    cbind(fewer = chosen < classes, right = chosen == classes, more = chosen > classes) ~ model +
      classes,
    rows,
    sum
  )
}

if (sys.nframe() == 0) {
  run_script(design, generate, analyse, list("skewed-classes" = choices))
}
