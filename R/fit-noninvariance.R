#' How much each item differs, and what that does to the results
#'
#' A large sample makes a trivial difference significant. This function gives the size of each
#' item's difference, and shows how far the factors' means move when it is ignored.
#'
#' Each item in turn gets loadings and intercepts of its own, while the others keep the factors on
#' one scale. Items that the ladder exempts stay free. Every wave, group or order is then compared
#' with the first, among persons who have the same factor values.
#'
#' * `dmacs` is the root mean square difference in the item's expected score, in standard deviations
#'   of the item (Nye and Drasgow, 2011). Nye and colleagues (2019) call .2 small, .4 medium and .7
#'   large. Noise alone gives values of about 0.1 with 200 persons a group.
#' * `change` is the mean of that difference, in the item's own unit. It is how much higher the item
#'   is expected to be for reasons other than the factor.
#'
#' Over orders only loadings can differ, so there is no `change`, and the standard deviation is that
#' of the item's own derivative.
#' @param ladder The result of [invariance()].
#' @return A data frame with the `item`, the `group`, `wave` or `order`, `dmacs` and `change`.
#'
#'   `tidy(x, details = TRUE)` has each factor's `mean` and `sd`, and over waves the `slope` of its
#'   means, in standard deviations of the first wave, group or order. `ignored` is the value when
#'   all items are held equal, and `allowed` when the ladder's `partial` items are free. If the
#'   ladder has none, the item with the largest `dmacs` is freed.
#' @references Nye, C. D., & Drasgow, F. (2011). Effect size indices for analyses of measurement
#'   equivalence. *Journal of Applied Psychology, 96*(5), 966-980. \doi{10.1037/a0022955}
#'
#'   Nye, C. D., Bradburn, J., Olenick, J., Bialko, C., & Drasgow, F. (2019). How big are my
#'   effects?
#'   *Organizational Research Methods, 22*(3), 678-709. \doi{10.1177/1094428118761122}
#' @examples
#' tests <- list(visual = c("x1", "x2", "x3"), verbal = c("x4", "x5", "x6"))
#' ladder <- invariance(tests, lavaan::HolzingerSwineford1939, group = "school", search = TRUE)
#' noninvariance(ladder)
#' @export
noninvariance <- function(ladder) {
  check_given(c(ladder = !missing(ladder)))
  if (!inherits(ladder, "longfactor_ladder") || is.null(attr(ladder, "fits"))) {
    refuse("bad_argument", "{.arg ladder} must be the result of {.fn invariance}.")
  }
  over <- attr(ladder, "over") %||% "waves"
  step <- if (identical(over, "orders")) "weak" else "strong"
  fit <- attr(ladder, "fits")[[step]]
  if (!isTRUE(fit$results$converged)) {
    refuse("not_converged", "The sizes come from the {step} step, which has no converged fit.")
  }
  fit <- as_fit(fit)
  partial <- as_partial(fit$arguments$partial)
  refit_with <- function(partial) {
    tryCatch(
      suppressWarnings(suppressMessages(stats::update(fit, partial = partial))),
      longfactor_unidentified = function(error) NULL
    )
  }
  rows <- item_rows(fit, over)
  items <- unique(rows$item[rows$kind == "loadings"])
  fits <- lapply(items, function(item) refit_with(with_freed(partial, "loadings", item)))
  usable <- vapply(fits, function(own) isTRUE(own$results$converged) && is_anchored(own, over), NA)
  if (!any(usable)) {
    refuse("unidentified", "No item can be freed, because no other would keep its factor's scale.")
  }
  sizes <- do.call(bind_rows, Map(item_differences, items[usable], fits[usable], list(over)))
  free <- unique(unlist(partial[names(partial) != "residuals"]))
  worst <- sizes$item[which.max(sizes$dmacs)]
  allowed <- factor_summaries(if (length(free) > 0L) fit else fits[[match(worst, items)]], over)
  ignored <- factor_summaries(if (length(free) > 0L) refit_with(NULL) else fit, over)$value
  effects <- c(
    allowed[names(allowed) != "value"],
    list(ignored = ignored, allowed = allowed$value, difference = ignored - allowed$value)
  )
  new_report(
    list2DF(lapply(sizes, unname)),
    "How much each item differs from the first wave, group or order, at equal factor values",
    if (!all(usable)) {
      paste("No size could be estimated for", paste0(name_list(items[!usable]), "."))
    },
    list2DF(effects),
    paste(
      "The factors, with and without allowing for",
      name_list(if (length(free) > 0L) free else worst)
    )
  )
}

#' Whether every factor still has an item with equal loadings
#' @inheritParams item_rows
#' @noRd
is_anchored <- function(fit, over) {
  rows <- item_rows(fit, over)
  rows <- take_rows(rows, rows$kind == "loadings")
  tied <- rows$item %in%
    equal_items(unique(rows$item), "loadings", fit$arguments$partial, FALSE)$loadings
  all(rows$lhs %in% rows$lhs[tied])
}

#' The columns that name some rows' waves, groups or orders
#' @param rows Some rows of `item_rows()`.
#' @inheritParams item_rows
#' @noRd
cell_columns <- function(rows, fit, over) {
  columns <- list(
    group = if (!is_mixture(fit)) fit$groups[rows$group],
    class = if (is_mixture(fit)) rows$group,
    fit$occasions[rows$wave]
  )
  names(columns)[3L] <- if (identical(over, "orders")) "order" else "wave"
  columns[lengths(columns) > 0L]
}

#' One item's `dmacs` and `change` in each later wave, group or order
#' @param item A string.
#' @inheritParams item_rows
#' @noRd
item_differences <- function(item, fit, over) {
  rows <- item_rows(fit, over)
  rows <- take_rows(rows, rows$kind == "loadings" & rows$item == item & is_compared(rows, fit))
  cells <- split(seq_along(rows$op), in_order(paste(rows$group, rows$node)))
  totals <- node_covariances(fit)
  data <- if (!is_normal(fit)) model_data(fit)
  responses <- lapply(cells, function(at) item_response(take_rows(rows, at), fit, totals, data))
  first <- vapply(cells, `[`, 0L, 1L)
  reference <- match(rows$term[first], rows$term[first])
  later <- which(reference != seq_along(cells))
  found <- vapply(
    later,
    function(k) compare_responses(responses[[reference[k]]], responses[[k]], over),
    numeric(2L)
  )
  c(
    list(item = rep(item, length(later))),
    cell_columns(take_rows(rows, first[later]), fit, over),
    list(dmacs = found[1L, ]),
    if (!identical(over, "orders")) list(change = found[2L, ])
  )
}

#' How an item follows its factors in one wave, group or order
#' @param rows Its loadings there, as rows of `item_rows()`.
#' @param fit A fit.
#' @param totals A list, as `node_covariances()` returns it.
#' @param data A list, as `model_data()` returns it, or `NULL` if all items are normal.
#' @return A list: its `loadings` and `intercept`; the factors' `means` and `cov`; the `sd` of its
#'   scores and the number of `persons`; and a function from its latent means to `expected` scores.
#' @noRd
item_response <- function(rows, fit, totals, data) {
  node <- rows$node[1L]
  component <- rows$group[1L]
  total <- totals[[component]]
  found <- list(
    loadings = row_values(fit)[rows$index],
    intercept = intercepts_of(fit, node, component),
    means = intercepts_of(fit, rows$lhs, component),
    cov = total[rows$lhs, rows$lhs, drop = FALSE],
    sd = sqrt(total[node, node]),
    persons = fit$results$counts$persons[group_of(component, fit)],
    expected = identity
  )
  outcome <- match(node, fit$variables$outcomes)
  if (is.null(data) || is.na(outcome)) {
    return(found)
  }
  counted <- answer_scores(fit, node)[[1L]]
  scores <- data$columns[[outcome]][(data$group %||% 1L) %in% group_of(component, fit)]
  found$sd <- stats::sd(if (length(counted) > 0L) counted[scores + 1L] else scores, na.rm = TRUE)
  request <- list(
    estimates = engine_estimates(fit),
    place = c(component, outcome),
    scores = counted,
    variance = max(total[node, node] - sum(found$cov * tcrossprod(found$loadings)), 0)
  )
  found$expected <- function(means) {
    call_engine("item_curve", c(request, list(means = means)))$scores
  }
  found
}

#' The dMACS and the mean difference, over the focal persons' factors
#' @param reference,focal Lists, as `item_response()` returns them.
#' @inheritParams item_rows
#' @noRd
compare_responses <- function(reference, focal, over) {
  loadings <- cbind(reference$loadings, focal$loadings)
  centres <- c(crossprod(loadings, focal$means))
  sd <- focal$sd
  if (!identical(over, "orders")) {
    centres <- centres + c(reference$intercept, focal$intercept)
    sd <- stats::weighted.mean(c(reference$sd, sd), c(reference$persons, focal$persons) - 1)
  }
  # The two latent means are jointly normal, so a grid in two dimensions serves any number of
  # factors.
  axes <- eigen(crossprod(loadings, focal$cov %*% loadings), symmetric = TRUE)
  steps <- seq(-7.2, 7.2, 0.4)
  grid <- rbind(steps, rep(steps, each = length(steps)))
  weights <- proportions(exp(-colSums(grid^2) / 2))
  means <- centres + axes$vectors %*% (sqrt(pmax(axes$values, 0)) * grid)
  gaps <- focal$expected(means[2L, ]) - reference$expected(means[1L, ])
  c(sqrt(sum(weights * gaps^2)) / sd, sum(weights * gaps))
}

#' Each factor's later means and standard deviations, and its slope, in the first one's unit
#' @inheritParams item_rows
#' @noRd
factor_summaries <- function(fit, over) {
  rows <- item_rows(fit, over)
  rows <- take_rows(
    rows,
    rows$kind == "loadings" &
      is_compared(rows, fit) &
      !duplicated(paste(rows$lhs, rows$op, rows$group))
  )
  totals <- node_covariances(fit)
  name <- if (is.null(fit$occasions)) rows$lhs else without_wave(rows$lhs, fit$occasions[rows$wave])
  sds <- sqrt(mapply(
    function(factor, k) totals[[k]][factor, factor],
    rows$lhs,
    rows$group,
    USE.NAMES = FALSE
  ))
  means <- mapply(intercepts_of, list(fit), rows$lhs, rows$group)
  family <- paste(
    name,
    if (!"groups" %in% over) rows$group,
    if (identical(over, "groups")) rows$wave
  )
  first <- match(family, family)
  means <- (means - means[first]) / sds[first]
  part <- function(term, at, values, wave = rows$wave[at]) {
    cells <- cell_columns(replace(take_rows(rows, at), "wave", list(wave)), fit, over)
    c(list(factor = name[at], term = rep(term, length(at))), cells, list(value = values))
  }
  later <- which(first != seq_along(first))
  parts <- list(
    if (!identical(over, "orders")) part("mean", later, means[later]),
    part("sd", later, (sds / sds[first])[later])
  )
  if ("waves" %in% over) {
    series <- unname(split(seq_along(name), in_order(paste(name, rows$group))))
    times <- fit$design$times[rows$wave]
    slopes <- vapply(
      series,
      function(at) stats::cov(times[at], means[at]) / stats::var(times[at]),
      0
    )
    parts <- c(
      parts,
      list(part("slope", vapply(series, `[`, 0L, 1L), slopes, rep(NA_integer_, length(series))))
    )
  }
  do.call(bind_rows, parts[lengths(parts) > 0L])
}
