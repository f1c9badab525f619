#' The loadings of level and of change, side by side
#'
#' Do the items mark a factor's change as they mark its level? Standardised loadings cannot say,
#' because change is measured with more error, and that alone makes them smaller. Here the loadings
#' of every order are put on one metric, so that equal loadings look equal.
#'
#' Each loading is divided by the standard deviation of its item's level. A factor's loadings at a
#' later order are then scaled to the size of those at the first order that has the factor, which
#' are its standardised loadings. The errors take those standard deviations as known.
#'
#' `summary()` and `plot()` of a fit from [mmod()] show these results.
#' @param fit A fit from [mmod()].
#' @return A data frame with the `factor`, `item` and `order`, any `group` or `class`, the
#'   `estimate` and its `std.error`. `tidy(x, details = TRUE)` has Tucker's `congruence` of each
#'   later order with the first. It is 1 if the loadings are proportional, and above .95 is usually
#'   read as the same factor.
#' @seealso `invariance(over = "orders")` tests each item, and [scale_reliability()] gives the
#'   reliability of each order.
#' @examples
#' mood <- list(negative = c("nervous", "down", "depressed"), positive = c("calm", "happy"))
#' compare_orders(mmod(mood, nlsy97_depression))
#' @export
compare_orders <- function(fit) {
  check_given(c(fit = !missing(fit)))
  fit <- as_fit(fit)
  if (!inherits(fit, "longfactor_mmod")) {
    refuse("bad_argument", "Only a fit from {.fn mmod} has orders of change.")
  }
  table <- fit$table
  rows <- which(table$op == "=~" & table$shown & is_present(fit))
  terms <- term_columns(fit, take_rows(table, rows))
  factor <- stem_of(terms$lhs, fit)
  item <- stem_of(terms$rhs, fit)
  component <- table$group[rows]
  totals <- node_covariances(fit)
  level <- match(at_orders(item, "level"), node_names(fit$variables))
  level[is.na(level)] <- match(terms$rhs, node_names(fit$variables))[is.na(level)]
  scales <- sqrt(mapply(function(node, k) totals[[k]][node, node], level, component))
  own <- paste(component, terms$lhs)
  first <- own[match(paste(component, factor), paste(component, factor))]
  partner <- match(paste(first, item), paste(own, item))
  column <- match(own, unique(own))
  compute <- function(values) {
    values <- values / scales
    products <- cbind(values^2, values[partner]^2, values * values[partner])
    products[is.na(partner), ] <- 0
    sums <- unname(rowsum(products, column))[column, , drop = FALSE]
    both <- sums[, 3L]
    size <- ifelse(both == 0, 1, sign(both) * sqrt(sums[, 2L] / sums[, 1L]))
    c(values * size, abs(both) / sqrt(sums[, 1L] * sums[, 2L]))
  }
  found <- propagate(fit, rows, compute)
  place <- terms[names(terms) %in% c("order", "group", "class")]
  loadings <- seq_along(rows)
  later <- which(own != first & !duplicated(own))
  new_report(
    list2DF(c(list(factor = factor, item = item), place, take_rows(found, loadings))),
    "Loadings on a common metric",
    details = list2DF(c(
      take_rows(c(list(factor = factor), place), later),
      stats::setNames(take_rows(found, length(rows) + later), c("congruence", "std.error"))
    )),
    details_title = "Congruence with the first order"
  )
}

#' A smooth function of some rows' values, as its `estimate` and `std.error` by the delta method
#' @param fit A fit.
#' @param rows An integer vector: rows of its table.
#' @param compute A function of their values.
#' @noRd
propagate <- function(fit, rows, compute) {
  values <- row_values(fit)[rows]
  links <- take_rows(row_coefficients(fit), rows)
  covariance <- stats::vcov(fit)[links$place, links$place, drop = FALSE] *
    tcrossprod(links$multiple)
  free <- which(diag(covariance) > 0)
  estimate <- compute(values)
  slopes <- vapply(free, FUN.VALUE = estimate, function(k) {
    step <- replace(0 * values, k, 1e-4 * sqrt(covariance[k, k]))
    (compute(values + step) - compute(values - step)) / (2 * step[k])
  })
  errors <- sqrt(abs(rowSums(slopes %*% covariance[free, free, drop = FALSE] * slopes)))
  list(estimate = estimate, std.error = replace(errors, errors < 1e-7, NA))
}

#' @param fit A fit from `mmod()`.
#' @noRd
common_metric_sections <- function(fit) {
  compared <- compare_orders(fit)
  likeness <- attr(compared, "details")
  reliable <- if (combines(fit, "reliability")) scale_reliability(fit)
  named <- function(table) {
    titles <- table[["class"]] %||% table[["group"]]
    if (is.null(titles)) {
      table$factor
    } else {
      paste0(table$factor, if (is_mixture(fit)) ", class " else ", ", titles)
    }
  }
  orders <- fit$design$orders
  grid <- function(table, right) data.frame(left = named(table), right, order = table$order)
  c(
    grid_section(
      "Loadings on a common metric (SE), on which equal loadings look equal",
      grid(compared, compared$item),
      estimate_cells(compared),
      c("Factor", "Item"),
      orders
    ),
    if (nrow(likeness) + NROW(reliable) > 0L) {
      grid_section(
        "Each order's congruence with the first, and the reliability of its sum score",
        rbind(
          if (nrow(likeness) > 0L) grid(likeness, "congruence"),
          if (!is.null(reliable)) grid(reliable, "omega")
        ),
        format_fixed(c(likeness$congruence, reliable$omega)),
        c("Factor", ""),
        orders
      )
    }
  )
}

#' @inheritParams plot_estimates
#' @noRd
plot_common_metric <- function(fit, level = 0.95) {
  check_level(level, "level")
  terms <- tidy(compare_orders(fit))
  terms <- with_margins(terms, terms$estimate, terms$std.error, level)
  terms[c("panel", "term", "series")] <- lapply(terms[c("factor", "item", "order")], in_order)
  estimates_plot(fit, terms, "Loading on a common metric", level, "panel")
}
