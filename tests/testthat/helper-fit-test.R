# The tail above `statistic` of the scaled beta or F distribution with these cumulants. The raw
# moments of both satisfy m[k + 1] / m[k] = (u + v * k) / (1 + w * k), linear in u, v and w.
compute_pearson_tail <- function(statistic, mean, variance, third) {
  moments <- c(1, mean, variance + mean^2, third + 3 * mean * variance + mean^3)
  ratios <- moments[-1L] / moments[-4L]
  solution <- solve(cbind(1, 0:2, -(0:2) * ratios), ratios)
  shape <- solution[1L] / solution[2L]
  scale <- solution[2L] / solution[3L]
  if (scale > 0) {
    pbeta(statistic / scale, shape, 1 / solution[3L] - shape, lower.tail = FALSE)
  } else {
    pbeta(statistic / (statistic - scale), shape, 1 - 1 / solution[3L], lower.tail = FALSE)
  }
}
