#' The reliability of each factor's sum score
#'
#' Each factor's scale is the sum of the items that load on it, directly or through lower-order
#' factors. In an exploratory fit, an item counts towards the factor on which it loads most.
#'
#' @details
#' * `omega` is McDonald's omega total: the share of the sum's variance that all the common factors
#'   explain together, by the model. Correlated residuals count as error.
#' * `omega.hierarchical` is the share that the scale's own factor explains alone. It is smaller
#'   in bifactor, higher-order and exploratory models, and with cross-loadings.
#' * `alpha` is Cronbach's. It equals omega only if there is one factor with equal loadings.
#' * `determinacy` is the correlation between the factor and its scores from [predict()], for a
#'   person who has every item.
#'
#' For ordinal items they describe the sum that [sum_scores()] gives (Green and Yang), and not that
#' of the latent responses.
#'
#' A fit from [mmod()] has a row for each factor at each `order`: the reliability of the sum of the
#' items' levels, of their slopes, and so on. With ordinal items, those are of the latent responses.
#'
#' @param fit A fit in which items load on factors.
#' @param ... Not used.
#' @param reverse A character vector: the items that are scored the other way round, or
#'   `character()` for none. By default an item is reversed if its common part, from all the
#'   factors together, runs against that of most of its scale.
#' @return A data frame with `factor`, any `order`, `group` or `class`, the number of `items` and of
#'   those `reversed`, `omega`, `omega.hierarchical` if it differs from omega for any scale, `alpha`
#'   and `determinacy`.
#' @examples
#' fit <- fit_sem("visual =~ x1 + x2 + x3; verbal =~ x4 + x5 + x6", lavaan::HolzingerSwineford1939)
#' scale_reliability(fit)
#' @export
scale_reliability <- function(fit, ..., reverse = NULL) {
  fit <- as_fit(fit)
  check_no_more(...)
  check_combination(fit, "reliability")
  standard <- standardise(fit)
  scales <- find_scales(fit, standard$values)
  if (length(scales) == 0L) {
    refuse("bad_argument", "Reliability needs items that load on factors directly.")
  }
  if (is_mixture(fit)) {
    fit$results[c("sample", "implied")] <- compared_moments(fit)
  }
  reverse <- reversed_columns(fit, reverse)
  totals <- node_covariances(fit, standard)
  determinacy <- determinacies(
    fit,
    vapply(scales, `[[`, "", "factor"),
    vapply(scales, `[[`, 0L, "group"),
    totals
  )
  table <- do.call(rbind, lapply(scales, describe_scale, fit, totals, reverse))
  table$determinacy <- determinacy
  if (all(abs(table$omega - table$omega.hierarchical) < 1e-6, na.rm = TRUE)) {
    table$omega.hierarchical <- NULL
  }
  new_report(table, "Reliability of sum scores")
}

#' The scale of each factor in each group
#' @param fit A fit.
#' @param standard A numeric vector: the standardised value of each of its table's rows.
#' @return A list of lists, with the `factor`, its `group` and `items`, and that group's `common`
#'   factors, which have more than one indicator.
#' @noRd
find_scales <- function(fit, standard) {
  table <- fit$table
  rows <- which(table$op == "=~" & is_present(fit) & !is.na(standard))
  # A growth factor's loadings are times, and nobody sums the scores of all waves.
  rows <- setdiff(rows, which(table$role == "shape" & table$rhs %in% fit$variables$latents))
  by_group <- lapply(split(rows, table$group[rows]), function(own) {
    common <- unique(table$lhs[own][duplicated(table$lhs[own])])
    rivals <- own[table$lhs[own] %in% specific_factors(fit)]
    rivals <- rivals[order(-abs(standard[rivals]))]
    own <- setdiff(own, rivals[duplicated(table$rhs[rivals])])
    # Derivatives of items are summed as they are, and not through their waves.
    ends <- if (is.null(fit$derivative_times)) {
      fit$variables$outcomes
    } else {
      setdiff(table$rhs[own], table$lhs[own])
    }
    followed <- seq_along(table$op) %in% own
    lapply(unique(table$lhs[own]), function(factor) {
      items <- intersect(with_descendants(fit, factor, table$group[own[1L]], followed), ends)
      list(factor = factor, group = table$group[own[1L]], items = items, common = common)
    })
  })
  Filter(function(scale) length(scale$items) > 0L, do.call(c, unname(by_group)))
}

#' The exploratory factors among which an item counts only once; a general factor is none
#' @param fit A fit.
#' @noRd
specific_factors <- function(fit) {
  unlist(lapply(fit$rotation$sets, function(set) {
    lapply(set$factors, function(own) if (set$settings$method == "bigeomin") own[-1L] else own)
  }))
}

#' Each factor's correlation with its regression scores, for a person who has every item
#' @param fit A fit.
#' @param factors,groups A character and an integer vector.
#' @inheritParams describe_scale
#' @noRd
determinacies <- function(fit, factors, groups, totals) {
  if (is_normal(fit)) {
    shares <- numeric(length(factors))
    for (k in unique(groups)) {
      shares[groups == k] <- explained_shares(
        totals[[k]],
        factors[groups == k],
        observed_names(fit)
      )
    }
    return(sqrt(shares))
  }
  # An ordinal item tells more about some persons than others, so their errors are averaged.
  data <- model_data(fit)
  errors <- factor_scores(fit, fit$data, TRUE, unique(factors))
  answers <- Reduce(`+`, lapply(data$columns, Negate(is.na)))
  sqrt(mapply(USE.NAMES = FALSE, factors, groups, FUN = function(factor, k) {
    own <- (data$group %||% rep(1L, length(answers))) %in% k
    variances <- errors[[paste0(factor, ".std.error")]][own & answers == max(answers[own])]^2
    max(1 - mean(variances, na.rm = TRUE) / totals[[k]][factor, factor], 0)
  }))
}

#' The columns that the user reverses; an item of a panel stands for all of its waves
#' @inheritParams scale_reliability
#' @noRd
reversed_columns <- function(fit, reverse) {
  if (is.null(reverse) || identical(reverse, character())) {
    return(reverse)
  }
  outcomes <- fit$variables$outcomes
  check_present(
    check_items(reverse, "reverse"),
    union(item_stems(fit, outcomes), outcomes),
    "modelled item"
  )
  nodes <- node_names(fit$variables)
  nodes[nodes %in% reverse | item_stems(fit, nodes) %in% reverse]
}

#' One row of the table of reliabilities
#' @param scale A list: an entry of `find_scales()`.
#' @param fit A fit.
#' @param totals A list of numeric matrices: each group's covariances of all the nodes, with names.
#' @param reverse A character vector of columns, or `NULL` to let the common parts decide.
#' @noRd
describe_scale <- function(scale, fit, totals, reverse) {
  items <- scale$items
  outcomes <- fit$variables$outcomes
  weights <- indicator_weights(fit, items)
  # A derivative's score holds any noise of its waves too.
  nodes <- totals[[scale$group]]
  nodes[items, ] <- crossprod(weights, nodes[outcomes, , drop = FALSE])
  nodes[, items] <- nodes[, outcomes, drop = FALSE] %*% weights
  correlations <- as_correlations(nodes)
  implied <- score_covariances(fit, scale, "implied", sqrt(diag(nodes)[items]))
  total <- implied(correlations[items, items, drop = FALSE])
  common <- implied(explained_by(correlations, items, union(scale$factor, scale$common)))
  keys <- if (is.null(reverse)) {
    common_keys(common / tcrossprod(sqrt(diag(total))))
  } else {
    1 - 2 * (items %in% reverse)
  }
  of_sum <- function(cov) sum(cov * tcrossprod(keys))
  observed <- name_moments(fit$results$sample[[scale$group]], observed_names(fit))$cov
  used <- rowSums(weights != 0) > 0
  weights <- weights[used, , drop = FALSE]
  observed <- crossprod(weights, observed[outcomes[used], outcomes[used], drop = FALSE] %*% weights)
  sample <- score_covariances(fit, scale, "sample", sqrt(diag(observed)))(as_correlations(observed))
  order <- fit$design[["order"]][match(scale$factor, fit$variables$latents)]
  count <- length(items)
  columns <- list(
    factor = if (is.null(order)) scale$factor else stem_of(scale$factor, fit),
    order = order,
    group = if (!is_mixture(fit)) fit$groups[scale$group],
    class = if (is_mixture(fit)) scale$group,
    items = count,
    reversed = sum(keys < 0),
    omega = of_sum(common) / of_sum(total),
    omega.hierarchical = of_sum(implied(explained_by(correlations, items, scale$factor))) /
      of_sum(total),
    alpha = if (count > 1L) (1 - sum(diag(sample)) / of_sum(sample)) / (1 - 1 / count) else NA_real_
  )
  list2DF(columns[lengths(columns) > 0L])
}

#' The covariances of standardised items' regressions on some factors
#' @param correlations A numeric matrix, with names.
#' @param items,factors Character vectors.
#' @noRd
explained_by <- function(correlations, items, factors) {
  # On a boundary, a factor can be a weighted sum of the others.
  axes <- eigen(correlations[factors, factors, drop = FALSE], symmetric = TRUE)
  kept <- abs(axes$values) > 1e-10
  along <- correlations[items, factors, drop = FALSE] %*% axes$vectors[, kept, drop = FALSE]
  along %*% (t(along) / axes$values[kept])
}

#' 1 or -1 for each item: its side of the common parts' first principal component
#' @param common A numeric matrix: the covariances of the standardised items' common parts.
#' @noRd
common_keys <- function(common) {
  keys <- ifelse(eigen(common, symmetric = TRUE)$vectors[, 1L] < 0, -1, 1)
  if (sum(keys) + keys[1L] / 2 < 0) -keys else keys
}

#' A function from the responses' correlations to the covariances of the items' scores
#'
#' An ordinal score is a series in Hermite polynomials of its latent response (Mehler's formula),
#' and a continuous score is the first term alone.
#' @inheritParams describe_scale
#' @param kind A string: whether the responses' moments are `"implied"` or those of the `"sample"`.
#' @param sds A numeric vector: the standard deviations of the scale's responses.
#' @noRd
score_covariances <- function(fit, scale, kind, sds) {
  items <- scale$items
  terms <- if (any(items %in% names(fit$options$categories))) 400L else 1L
  moments <- name_moments(fit$results[[kind]][[scale$group]], observed_names(fit))
  series <- matrix(0, length(items), terms + 1L)
  series[, 1L] <- sds
  for (k in which(items %in% names(fit$options$categories))) {
    cuts <- item_thresholds(fit, items[k], scale$group)
    labels <- fit$options$categories[[items[k]]]
    steps <- diff(category_scores(labels)[match(names(cuts), labels)])
    cuts <- (utils::head(cuts, -1L) - moments$means[[items[k]]]) / sds[[k]]
    series[k, ] <- score_series(cuts, steps, terms)
  }
  function(correlations) {
    parts <- lapply(seq_len(terms + 1L), function(power) {
      tcrossprod(series[, power]) * correlations^power
    })
    Reduce(`+`, parts)
  }
}

#' An ordinal score's coefficients; the last holds all the variance that the others leave
#' @param cuts A numeric vector of standardised thresholds.
#' @param steps A numeric vector: how much the score rises at each of them.
#' @param terms A count.
#' @noRd
score_series <- function(cuts, steps, terms) {
  series <- numeric(terms)
  before <- 0
  current <- steps * stats::dnorm(cuts)
  for (k in seq_len(terms)) {
    series[k] <- sum(current) / sqrt(k)
    following <- (cuts * current - sqrt(k - 1) * before) / sqrt(k)
    before <- current
    current <- following
  }
  below <- stats::pnorm(cuts)
  variance <- sum(tcrossprod(steps) * (outer(below, below, pmin) - tcrossprod(below)))
  c(series, sqrt(max(variance - sum(series^2), 0)))
}
