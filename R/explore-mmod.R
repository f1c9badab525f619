#' Explore the factors of each order of derivative
#'
#' Before [mmod()]: how many factors do the levels, the slopes and each higher order have, are they
#' the same factors, and which orders hold enough common variance to be worth modelling?
#'
#' @details
#' Each order's derivatives get a [parallel_analysis()] and a [fit_efa()] of their own. Factors that
#' match one of a lower order, by Tucker's congruence of 0.85 or more, take its name and direction.
#' `plot()` draws the common variance by order, like Estabrook's Figure 9.
#'
#' Incomplete or ordinal items are analysed through a saturated model, by FIML if more than a few
#' scores are missing. An ordinal item's thresholds are equal over its waves, as in `mmod()`. Each
#' order's chi-square is then scaled and shifted for the sampling covariances of that model's
#' estimates, and its CFI and RMSEA are the robust ones. Beyond about 75 variables there is no such
#' test. The tests and errors inside the attribute `fits` are not corrected.
#'
#' If an order's polychoric correlations are not positive definite, their eigenvalues are raised to
#' 0.0001 for its factor analysis, a note says so, and that order has no test of fit.
#'
#' @inheritParams mmod
#' @inheritParams parallel_analysis
#' @param items A character vector. By default, all of the panel's items.
#' @param factors An integer vector: the number of factors at every order, or at each. By default
#'   parallel analysis decides.
#' @param ... Passed to [fit_efa()], such as `rotation`.
#' @return A data frame with a row for each `order`: its number of `factors`, the mean absolute
#'   `correlation` between items, the `common` share of their variance, and the fit, with
#'   its `p.value`.
#'   `tidy(x, details = TRUE)` has each `item`'s `loading` on each `factor`. The attributes
#'   `congruence`, `eigenvalues` and `fits` hold the rest.
#' @examples
#' set.seed(1)
#' explore_mmod(nlsy97_depression)
#' explore_mmod(nlsy97_depression, factors = 2)
#' @export
explore_mmod <- function(
  data,
  ...,
  items = NULL,
  factors = NULL,
  max_order = NULL,
  ordered = NULL,
  missing = NULL,
  draws = 100L,
  level = 0.95
) {
  check_given(c(data = !missing(data)))
  check_passed_on(list(...), fit_efa)
  check_common_times(data, "explore_mmod")
  data <- panel_of(with_kept_scores(data), check_items(items))
  columns <- data$columns
  check_factor_count(1L, nrow(columns))
  found <- item_moments(data, NULL, ordered, missing, by_wave = TRUE)
  weights <- contrast_matrix(data$times, max_order %||% (ncol(columns) - 1L), "gold", TRUE)
  orders <- order_names(ncol(weights) - 1L)
  covariances <- stats::setNames(order_covariances(found$cov, columns, weights), orders)
  check_order_variances(covariances)
  random <- random_eigenvalues(found, data$source, columns, weights, draws, level)
  scree <- Map(function(cov, k) eigenvalue_table(cov, random[, k]), covariances, seq_along(orders))
  kept <- vapply(scree, function(table) sum(table$keep), 0L)
  counts <- factors_by_order(factors, pmin(kept, most_factors(nrow(columns))))
  improper <- vapply(scree, function(table) min(table$eigenvalue) < least_eigenvalue, NA)
  if (any(improper) && is.null(found$thresholds)) {
    refuse(
      "not_positive_definite",
      "At {name_list(orders[improper])}, some items are almost exactly sums of the others.",
      i = "Leave out any total or repeated item, or use fewer items for this many persons."
    )
  }
  fit_order <- function(cov, count) fit_efa(moments(smoothed(cov), found$n), count, ...)
  fits <- say_once(Map(fit_order, covariances[counts > 0L], counts[counts > 0L]))
  aligned <- match_order_factors(lapply(fits, function(fit) unclass(fit$loadings)))
  of_fits <- function(get) unname(vapply(fits, get, 0)[orders])
  table <- data.frame(
    order = orders,
    factors = counts,
    correlation = vapply(
      covariances,
      function(cov) mean(abs(stats::cov2cor(cov)[lower.tri(cov)])),
      0
    ),
    common = ifelse(counts > 0L, of_fits(function(fit) mean(fit$communalities)), 0)
  )
  needs_scaling <- is_scores(data$source) && found$kind != "covariance"
  is_untestable <- needs_scaling && is.null(found$sampling)
  tests <- Map(fits, match(names(fits), orders), f = function(fit, index) {
    if (!needs_scaling || is_untestable || improper[index]) {
      return(glance(fit))
    }
    cov <- covariances[[index]]
    compute_scaled_test(fit, cov, compute_order_sampling(found$sampling, cov, weights[, index]))
  })
  is_converged <- of_fits(function(fit) fit$results$converged) %in% 1
  for (index in c("chisq", "df", "p.value", "cfi", "rmsea")) {
    table[[index]] <- unname(vapply(tests, `[[`, 0, index)[orders])
    # An improper order's test would measure how little its matrix was smoothed.
    table[[index]][(improper | is_untestable | !is_converged) & index != "df"] <- NA
  }
  notes <- c(
    if (any(counts == 0L)) {
      paste0("No common factor stands out from chance in: ", name_list(orders[counts == 0L]), ".")
    },
    if (is_untestable) {
      "There are no tests of fit: the saturated model is too large, or has no standard errors."
    } else if (needs_scaling) {
      "The chi-squares are scaled and shifted, and the CFI and RMSEA are the robust ones."
    } else if (found$kind != "covariance") {
      "From these moments, the tests of fit are approximate."
    },
    if (any(improper)) {
      paste0(
        "The polychoric correlations are not positive definite in: ",
        name_list(orders[improper]),
        ". That is common with many items, few persons or rare answers. The loadings there come",
        " from smoothed correlations, and have no test of fit."
      )
    },
    describe_each(fits)
  )
  structure(
    new_report(
      table,
      "Factors by order",
      notes,
      aligned$loadings,
      kind = "exploration",
      fits = fits
    ),
    congruence = aligned$congruence,
    eigenvalues = cbind(order = rep(orders, each = nrow(columns)), do.call(rbind, unname(scree)))
  )
}

# A correlation matrix with a smaller eigenvalue than this is singular, or worse.
least_eigenvalue <- 1e-8

#' Covariances as they are if positive definite, and otherwise with their small eigenvalues raised
#' @param cov A covariance matrix with names, whose variances are kept.
#' @noRd
smoothed <- function(cov) {
  parts <- eigen(stats::cov2cor(cov), symmetric = TRUE)
  if (min(parts$values) < least_eigenvalue) {
    raised <- parts$vectors %*% (pmax(parts$values, 1e-4) * t(parts$vectors))
    cov[] <- stats::cov2cor(raised) * tcrossprod(sqrt(diag(cov)))
  }
  cov
}

#' Refuse an item whose correlations between waves leave a derivative no variance
#' @param covariances A list of covariance matrices, named by order.
#' @noRd
check_order_variances <- function(covariances) {
  items <- unique(unlist(lapply(covariances, function(cov) rownames(cov)[diag(cov) <= 0])))
  if (length(items) > 0L) {
    refuse(
      "not_positive_definite",
      "The correlations of {.val {items}} between waves cannot all hold at once.",
      i = "Rare answers cause this: merge rare categories, or leave out {?this item/these items}."
    )
  }
}

#' @param factors The user's `factors` argument.
#' @param found An integer vector: the numbers that parallel analysis found.
#' @noRd
factors_by_order <- function(factors, found) {
  if (!is.null(factors) && !(is.numeric(factors) && length(factors) %in% c(1L, length(found)))) {
    refuse(
      "bad_argument",
      "{.arg factors} needs one number, or one for each of {length(found)} orders."
    )
  }
  lapply(factors, check_count, "factors", 0L)
  rep_len(as.integer(factors %||% found), length(found))
}

#' Tucker's coefficient for each column of `left` with each of `right`
#' @param left,right Numeric matrices of loadings.
#' @noRd
congruences <- function(left, right) {
  crossprod(left, right) / sqrt(tcrossprod(colSums(left^2), colSums(right^2)))
}

#' Give matching factors one name and direction, best matches first
#' @param patterns A list of loading matrices, named by order.
#' @return A list of data frames: `loadings`, and the `congruence` of factors of different orders.
#' @noRd
match_order_factors <- function(patterns) {
  known <- NULL
  loadings <- data.frame(order = "", factor = "", item = "", loading = 0)[0L, ]
  for (order in names(patterns)) {
    own <- patterns[[order]]
    known <- known %||% own[, 0L, drop = FALSE]
    likeness <- congruences(known, own)
    match <- rep(NA_integer_, ncol(own))
    while (any(abs(likeness) >= 0.85)) {
      best <- arrayInd(which.max(abs(likeness)), dim(likeness))
      match[best[2L]] <- best[1L]
      own[, best[2L]] <- own[, best[2L]] * sign(likeness[best])
      likeness[best[1L], ] <- likeness[, best[2L]] <- 0
    }
    new <- is.na(match)
    match[new] <- ncol(known) + seq_len(sum(new))
    known <- cbind(known, own[, new, drop = FALSE])
    own <- own[, order(match), drop = FALSE]
    factor <- paste0("f", sort(match))[col(own)]
    loadings <- rbind(loadings, data.frame(order, factor, item = rownames(own), loading = c(own)))
  }
  heads <- unique(loadings[c("order", "factor")])
  all <- matrix(loadings$loading, ncol = nrow(heads))
  pairs <- which(
    outer(heads$order, heads$order, "!=") & lower.tri(diag(nrow(heads))),
    arr.ind = TRUE
  )
  congruence <- data.frame(
    heads[pairs[, 2L], ],
    with_order = heads$order[pairs[, 1L]],
    with_factor = heads$factor[pairs[, 1L]],
    congruence = congruences(all, all)[pairs],
    row.names = NULL
  )
  list(loadings = loadings, congruence = congruence)
}

#' @export
print.longfactor_exploration <- function(x, ...) {
  check_print_options(...)
  NextMethod()
  loadings <- attr(x, "details")
  if (NROW(loadings) > 0L) {
    heads <- paste(loadings$order, loadings$factor)
    grid <- data.frame(left = loadings$item, right = "", order = heads)
    cells <- format_fixed(loadings$loading, 2L)
    write_sections(grid_section("Standardised loadings", grid, cells, "Item", unique(heads)))
  }
  pairs <- attr(x, "congruence")
  if (NROW(pairs) > 0L) {
    earlier <- paste(pairs$order, pairs$factor)
    later <- paste(pairs$with_order, pairs$with_factor)
    title <- "Congruence across orders"
    write_sections(triangle_section(title, earlier, later, pairs$congruence, unique(heads)))
  }
  invisible(x)
}
