#' Expected and observed scores
#'
#' Each item's mean in its own terms: as a count, a score within its limits, an average answer, or
#' for a binary item the chance of its higher answer. Use it to report a model whose estimates are
#' on a latent scale, and to see whether that model follows the data.
#'
#' `expected` is the mean that the model gives all the persons of a class or group, each with their
#' own predictors and times. `observed` is the mean of those who have the score. Under dropout the
#' two should differ, if those who left are not like those who stayed. In a mixture, each person
#' counts by their posterior probability. Categories that are not numbers count 1, 2 and so on, or 0
#' and 1 if there are two.
#'
#' `plot(fit, type = "scores")` draws both over the waves.
#' @param fit A fit to raw data.
#' @return A data frame with `group` and `class` if there are several, `item`, for a panel `time`,
#'   `expected` and `observed`.
#' @examples
#' set.seed(1)
#' level <- rnorm(300)
#' visits <- data.frame(y = sapply(0:3, function(time) rpois(300, exp(level + 0.2 * time))))
#' expected_scores(sogmm(list(y = "y"), visits, family = "poisson", random = "intercept"))
#' @export
expected_scores <- function(fit) {
  fit <- as_fit(fit)
  check_combination(fit, "expected")
  outcomes <- fit$variables$outcomes
  request <- list(estimates = engine_estimates(fit), scores = answer_scores(fit, outcomes))
  found <- call_engine("expected_scores", request, fit, model_data(fit))
  component <- c(col(found$expected))
  timed <- !is.null(fit$design$times)
  columns <- list(
    group = fit$groups[group_of(component, fit)],
    class = if (is_mixture(fit)) class_of(component, fit),
    item = if (timed) item_of(outcomes, fit$data$columns) else outcomes,
    time = if (timed) fit$design$times[col(fit$data$columns)][seq_along(outcomes)],
    expected = c(found$expected),
    observed = replace(c(found$observed), is.nan(found$observed), NA)
  )
  found <- data.frame(columns[lengths(columns) > 0L])
  `rownames<-`(found[!outcomes %in% fit$predictors$auxiliary$names, ], NULL)
}

#' For each outcome, what each of its categories counts; nothing unless it is ordinal
#' @param fit A fit.
#' @param outcomes A character vector.
#' @noRd
answer_scores <- function(fit, outcomes) {
  lapply(unname(outcomes), function(name) {
    labels <- fit$options$categories[[name]]
    is_words <- length(labels) == 2L && anyNA(category_numbers(labels))
    as.double(category_scores(labels) - is_words)
  })
}

#' Each item's expected scores over the waves, with the observed means as points
#' @param fit A fit.
#' @noRd
plot_scores <- function(fit) {
  scores <- expected_scores(fit)
  names <- curve_names(fit)
  scores$series <- factor(names, names)[
    scores[["class"]] %||% match(scores[["group"]] %||% names, names)
  ]
  scores$item <- in_order(scores$item)
  apart <- is_mixture(fit) && !is.null(fit$groups)
  ggplot2::ggplot(scores, columns_as(x = "time", y = "expected", colour = "series")) +
    ggplot2::geom_line(linewidth = 1.1) +
    ggplot2::geom_point(columns_as(y = "observed"), size = 2, na.rm = TRUE) +
    (if (apart) {
      ggplot2::facet_grid(facet_by("item"), facet_by("group"), scales = "free_y")
    } else {
      ggplot2::facet_wrap(facet_by("item"), scales = "free_y")
    }) +
    ggplot2::labs(
      x = if (is_by_visit(fit$data) && !has_curves(fit)) "Visit" else time_title(fit$data),
      y = "Mean score",
      colour = NULL,
      caption = "Lines are expected, and points observed"
    ) +
    plot_style(length(names)) +
    legend_for(length(names))
}
