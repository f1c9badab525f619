# What sets the results of fit_efa() apart.

#' @export
model_text.longfactor_fit_efa <- function(fit) {
  factors <- length(fit$variables$latents)
  size <- paste(
    length(fit$variables$outcomes),
    "items and",
    factors,
    if (factors == 1L) "factor" else "factors"
  )
  list(
    name = "an exploratory factor model",
    title = paste("Exploratory factor analysis:", size)
  )
}

#' @export
estimate_sections.longfactor_fit_efa <- function(fit, terms, defined) {
  component_sections(fit, terms, function(own) pattern_sections(own, fit))
}

#' One group's pattern, communalities and factor correlations
#' @inheritParams estimate_sections
#' @noRd
pattern_sections <- function(terms, fit) {
  factors <- fit$variables$latents
  loadings <- terms[terms$op == "=~", ]
  unique <- terms[terms$op == "~~" & !terms$lhs %in% factors, ]
  unique$std.all <- 1 - unique$std.all
  pairs <- terms[terms$op == "~~" & terms$lhs != terms$rhs, ]
  c(
    table_section(
      "Standardised loadings (SE)",
      c(
        list(Item = unique$lhs),
        split(standardised_cells(loadings), factor(loadings$lhs, factors)),
        list(Communality = standardised_cells(unique))
      )
    ),
    if (fit$rotation$sets[[1L]]$settings$oblique && nrow(pairs) > 0L) {
      grid <- data.frame(left = pairs$rhs, right = "", order = pairs$lhs)
      grid_section(
        "Factor correlations (SE)",
        grid,
        standardised_cells(pairs),
        "",
        unique(pairs$lhs)
      )
    },
    remark_section(sprintf(
      "The factors explain %.1f%% of the items' variance.",
      100 * mean(unique$std.all)
    ))
  )
}
