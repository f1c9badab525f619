# Tests and intervals under true constraints, and in a true mixture, with 500 persons.
calibrate_score_tests <- function(samples) {
  report_shares(over_samples(samples, function() {
    items <- stats::rnorm(500L) %o% c(1, 0.8, 0.6, 0.48, 0.8) + stats::rnorm(2500L)
    tied <- fit_sem("f =~ y.1 + a*y.2 + b*y.3 + c*y.4 + a*y.5; c == a*b", data.frame(y = items))
    limits <- confint(tied, "c")
    school <- rep(1:50, each = 10L)
    rising <- stats::runif(500L) < stats::plogis(stats::rnorm(50L)[school] - 0.5)
    scores <- stats::rnorm(500L, 2 * rising) + outer(rising, 0:3) + stats::rnorm(2000L)
    data <- data.frame(y = scores, school, x = stats::rnorm(50L)[school] + stats::rnorm(500L))
    mixture <- sogmm(list(y = "y"), data, classes = 2L, random = "intercept")
    related <- relate_classes(update(mixture, cluster = "school"), ~x, draws = 50L)
    c(
      covered = limits[1L] < 0.48 && 0.48 < limits[2L],
      equalities = mean(equality_tests(tied)$p.value < 0.05),
      mixture_indices = mean(modification_indices(mixture)$p.value < 0.05),
      mixture_equalities = mean(equality_tests(mixture)$p.value < 0.05),
      related_in_clusters = related$p.value[2L] < 0.05
    )
  }))
}
