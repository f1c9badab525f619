#' How often the same classes come back
#'
#' Draws resamples of the persons, and searches each one for classes afresh. Every refit then
#' assigns the original persons, and each of the fit's classes is matched with the one that is most
#' like it. Grimm and Ram (2009) advise such a check, since a class may be an accident of one
#' sample.
#'
#' Likeness is Jaccard's index: of the persons who are in either class, the share who are in both.
#' Following Hennig (2007), a class has come back at .75 or more, and has dissolved at .5 or less.
#' A resample without a proper solution counts as dissolved. A class can be stable and yet be no
#' subgroup, since skewed scores give the same false classes every time.
#'
#' @param fit The result of a fitting function that was given two or more `classes`.
#' @param draws A whole number of resamples. They follow from the fit's own seed.
#' @return A data frame with each `class`, its number of `persons`, its median `likeness`, and the
#'   shares of resamples in which it `returned` and `dissolved`.
#' @references Hennig, C. (2007). Cluster-wise assessment of cluster stability. *Computational
#'   Statistics & Data Analysis, 52*(1), 258-271. \doi{10.1016/j.csda.2006.11.025}
#' @examples
#' set.seed(1)
#' children <- panel(simulated_externalizing, id = "id", times = c(0, 2, 3, 4))
#' class_stability(sogmm(list(mother = "mother"), children, classes = 2), draws = 20)
#' @export
class_stability <- function(fit, draws = 100L) {
  check_given(c(fit = !missing(fit)))
  fit <- as_mixture(fit)
  check_count(draws, "draws", 1L, 1e4)
  data <- model_data(fit)
  assigned <- function(theta) {
    factor(likeliest_class(posteriors_at(fit, data, theta)), seq_len(fit$classes))
  }
  own <- assigned(fit$results$theta)
  thetas <- resample(fit, draws, fit$results$seed %||% 0L, afresh = TRUE)$theta
  proper <- !is.na(thetas[1L, ])
  likeness <- matrix(0, fit$classes, draws)
  for (draw in which(proper)) {
    both <- table(own, assigned(thetas[, draw]))
    likeness[, draw] <- apply(
      both / pmax(outer(rowSums(both), colSums(both), "+") - both, 1),
      1L,
      max
    )
  }
  new_report(
    data.frame(
      class = seq_len(fit$classes),
      persons = tabulate(own, fit$classes),
      likeness = apply(likeness, 1L, stats::median),
      returned = rowMeans(likeness >= 0.75),
      dissolved = rowMeans(likeness <= 0.5)
    ),
    paste("Stability of the classes in", count_of(draws, "resample")),
    c(
      paste0("Every class came back in ", sum(colSums(likeness < 0.75) == 0), " of them."),
      if (!all(proper)) paste(sum(!proper), "had no proper solution.")
    )
  )
}
