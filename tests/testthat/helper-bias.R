# Simulated: eight items of one factor at three waves, in two groups. The item y1 loads `loading`
# more and scores `shift` higher, `over` the later waves, in the second group, or on the slopes.
simulate_bias <- function(n, over, loading = 0, shift = 0) {
  group <- rep(1:2, length.out = n)
  loadings <- c(0.7, 0.7, 0.6, 0.8, 0.5, 0.7, 0.6, 0.8)
  first <- c(1, numeric(7L))
  noise <- function(sd) matrix(stats::rnorm(8L * n, sd = sd), n)
  if (over == "orders") {
    orders <- lapply(1:3, function(k) {
      outer(stats::rnorm(n), loadings + (k == 2L) * loading * first) *
        c(1, 0.6, 0.6)[k] +
        noise(c(0.6, 0.5, 0.5)[k])
    })
    waves <- lapply(1:3, function(k) Reduce(`+`, Map(`*`, orders, contrasts(1:3)[k, ])))
  } else {
    trait <- stats::rnorm(n, 0.3 * (group - 1L), 0.8)
    stable <- noise(0.4)
    waves <- lapply(1:3, function(k) {
      factor <- trait + stats::rnorm(n, 0.2 * (k - 1L), 0.6)
      biased <- if (over == "waves") rep(k > 1L, n) else group == 2L
      outer(factor, loadings) +
        outer(biased * (loading * factor + shift), first) +
        stable +
        noise(0.55)
    })
  }
  scores <- do.call(cbind, if (over == "groups") waves[1L] else waves)
  colnames(scores) <- paste0("y", 1:8, if (over != "groups") rep(c("_1", "_2", "_3"), each = 8L))
  data.frame(scores, group)
}

eight_items <- list(f = paste0("y", 1:8))

# The items whose loadings or intercepts, or residuals, the search frees.
found_items <- function(data, over, ...) {
  group <- if (over == "groups") "group"
  ladder <- quietly(invariance(eight_items, data, ..., group = group, over = over, search = TRUE))
  unique(unlist(attr(ladder, "partial")))
}
