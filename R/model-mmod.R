#' Fit the measurement model of derivatives
#'
#' Does a scale measure the same thing in how people change as in how they differ? The items'
#' repeated scores are restated as derivatives (level, slope, curvature and so on), and a factor
#' model is fitted to each order. With two waves this is the differential R-technique.
#'
#' The common call is `mmod(list(mood = c("sad", "tired", "lonely")), data)`.
#'
#' @details
#' At each order, the factors have variance 1 and every item has its own loadings and residual
#' variance. All factors covary, within and across orders. A residual covariance or a label in the
#' syntax applies within each order. A factor with a fixed loading has a free variance instead.
#'
#' The transformation is part of the model, so the paper's manifest and latent forms are one fit,
#' persons with missing waves are kept, and the log-likelihood is that of the observed scores.
#' CFI, TLI and SRMR are taken among the GOLD derivatives, as in the paper.
#'
#' For ordinal items, the derivatives are those of the latent responses. Each item's thresholds are
#' equal over waves, its level has mean 0, and its response has variance 1 at the first wave that
#' has it. With unrestricted `higher_orders`, a binary item's response has variance 1 at every wave.
#'
#' @param model The factor structure at one occasion: a list of character vectors of items, named
#'   by factor, or a string of lavaan syntax with `=~` and `~~`.
#' @param data A [panel()], or wide data or [moments()] with columns such as `calm_1`, `calm_2`.
#' @param change Another structure, like `model`, for the orders from 1 up; `model` then describes
#'   only the levels. Or an unnamed list of structures, one for each of those orders.
#' @param equal_loadings An integer vector of orders, counted from 0, whose loadings are equal.
#'   The factor variances of all but the lowest of them are then free.
#' @param partial A character vector of items that are exempt from `equal_loadings`.
#' @param orthogonal `TRUE` or `FALSE`. If `TRUE`, different factors are uncorrelated, and each
#'   still covaries with itself at other orders.
#' @param method A string: the [contrasts()], `"gold"`, `"glla"` or `"focus"`.
#' @param max_order A whole number: the highest order with a factor model. By default, one less than
#'   the waves.
#' @param higher_orders A string: what is assumed about the orders above `max_order`. `"free"`
#'   assumes nothing: their means and covariances are unrestricted and not shown, and the test of
#'   fit is that of the modelled orders. `"residual"` is the paper's reduced-order model, in which
#'   each item has a residual variance that is equal over waves. It has far fewer parameters, and
#'   misfits if the factors fluctuate from wave to wave.
#' @param embed A whole number, for a long series at equal intervals such as a diary: each run of
#'   this many occasions becomes a row, and errors and tests are clustered by person.
#' @inheritParams fit_sem
#' @inheritParams shared_arguments
#' @return A fit: see [longfactor_fit] for its methods. Items and factors are named with their
#'   order, as in `calm_slope`.
#' @references Estabrook, R. (2015). Evaluating measurement of dynamic constructs: Defining a
#'   measurement model of derivatives. *Psychological Methods, 20*(1). \doi{10.1037/a0034523}
#' @examples
#' scale <- list(negative = c("nervous", "down", "depressed"), positive = c("calm", "happy"))
#' fit <- mmod(scale, nlsy97_depression)
#' summary(fit)
#' anova(fit, update(fit, equal_loadings = 1:2))
#' @export
mmod <- with_shared_arguments(function(
  model,
  data,
  ...,
  change = NULL,
  equal_loadings = NULL,
  orthogonal = FALSE,
  method = "gold",
  max_order = NULL,
  embed = NULL,
  partial = NULL,
  rotation = NULL,
  higher_orders = "free"
) {
  check_choice(higher_orders, "higher_orders", c("free", "residual"))
  check_effect("higher_orders", higher_orders != "free" && is.null(max_order), "{.arg max_order}")
  check_effect("partial", !is.null(partial) && is.null(equal_loadings), "{.arg equal_loadings}")
  fit_model(specify_mmod(new_spec("mmod", environment(), ...)))
})

#' @param spec A specification, as `new_spec()` returns it.
#' @noRd
specify_mmod <- function(spec) {
  arguments <- spec$arguments
  change <- arguments$change
  check_flag(arguments$orthogonal, "orthogonal")
  groups <- count_stated(spec)
  changes <- if (is_structure_list(change)) {
    change
  } else if (!is.null(change)) {
    list(change)
  }
  structures <- c(
    list(measurement_rows(arguments$model, groups, "model")),
    lapply(changes, measurement_rows, groups, "change")
  )
  statements <- Reduce(join_statements, lapply(structures, attr, "statements"))
  items <- unique(unlist(lapply(structures, function(rows) classify_variables(rows)$outcomes)))
  spec <- with_windows(spec, panel_of(spec$data, items))
  columns <- .subset2(spec$data, "columns")
  times <- .subset2(spec$data, "times")
  check_limit(length(columns), "variables")
  spec <- with_items(spec, columns)
  options <- spec$options
  loadings <- contrast_matrix(
    times,
    arguments$max_order %||% (length(times) - 1L),
    arguments$method
  )
  orders <- order_names(ncol(loadings) - 1L)
  is_complete <- length(orders) == length(times)
  reduced <- !is_complete && arguments$higher_orders == "residual"

  structures <- structures[structure_by_order(change, length(orders))]
  equal <- equal_orders(arguments$equal_loadings, structures)
  tied <- equal_items(items, "loadings", arguments$partial)$loadings
  factors <- derivative_rows(structures, items, orders, equal, tied, options$means && !reduced)
  blocks <- Map(
    function(rows, order) lapply(attr(rows, "blocks"), at_orders, order),
    structures,
    orders
  )
  spec <- with_blocks(spec, do.call(c, blocks))
  rows <- if (arguments$orthogonal) drop_factor_covariances(factors) else factors$rows
  scores <- at_orders(items, orders)
  higher <- if (!is_complete && !reduced) build_higher_orders(spec, scores, loadings)
  if (!is.null(higher)) {
    rows <- bind_rows(rows, in_groups(higher$rows, groups))
    loadings <- cbind(loadings, higher$loadings)
  }
  link <- contrast_rows(columns, c(scores, higher$names), loadings, groups, options$means)
  parts <- list(
    variables = list(
      outcomes = c(columns),
      covariates = character(),
      latents = c(scores, factors$names, higher$names)
    ),
    table = number_parameters(add_derivative_thresholds(bind_rows(rows, link), columns, options)),
    statements = statements,
    occasions = orders,
    derivative_times = times,
    design = list(
      times = times,
      orders = orders,
      factors = factors$names,
      # For each latent variable, its name without the order, and that order.
      stem = c(rep(items, length(orders)), factors$stem),
      order = c(rep(orders, each = length(items)), factors$order)
    )
  )
  spec[names(parts)] <- parts
  if (!is_complete || !is_scores(data_source(spec$data))) spec else with_wave_means(spec, scores)
}

#' A specification with its panel, which `embed` cuts into windows that are clustered by person
#' @param panel A panel.
#' @inheritParams specify_mmod
#' @noRd
with_windows <- function(spec, panel) {
  arguments <- spec$arguments
  spec$data <- panel
  if (!is.null(arguments$embed)) {
    kept <- design_columns(arguments)
    spec[c("series", "data")] <- list(panel, embed_panel(panel, arguments$embed, kept))
    spec$options$cluster <- arguments$cluster %||% person_column
  }
  spec
}

#' Give an item that nobody has at some wave a mean at each wave, since its derivatives have none
#' @param scores A character vector: the items at each order, with as many orders as waves.
#' @inheritParams specify_mmod
#' @noRd
with_wave_means <- function(spec, scores) {
  could_lack <- if (is.null(spec$groups)) is_empty_column else anyNA
  if (!any(vapply(spec$data$source$columns[spec$variables$outcomes], could_lack, NA))) {
    return(spec)
  }
  table <- spec$table
  item <- c(row(spec$data$columns))
  place <- match(table$lhs, scores)
  gaps <- rowsum(unasked_outcomes(model_data(spec)) + 0, item) > 0
  # Classes are the same in every group, so one group's gap is theirs.
  has_gap <- if (is_mixture(spec)) {
    rowSums(gaps)[item[place]] > 0
  } else {
    gaps[cbind(item[place], table$group)]
  }
  moved <- which(table$op == "~1" & has_gap)
  spec$table$lhs[moved] <- spec$variables$outcomes[place[moved]]
  spec
}

#' @param change The user's `change` argument.
#' @noRd
is_structure_list <- function(change) {
  is.list(change) &&
    length(change) > 0L &&
    all(vapply(change, function(part) is.list(part) || is_syntax(part), NA))
}

#' Which structure each order has: 1 is `model`, and the rest are `change`
#' @inheritParams is_structure_list
#' @param orders A count.
#' @noRd
structure_by_order <- function(change, orders) {
  if (is.null(change)) {
    return(rep(1L, orders))
  }
  given <- if (is_structure_list(change)) length(change) else max(1L, orders - 1L)
  if (given != orders - 1L) {
    refuse(
      "bad_model",
      "{.arg change} describes {given} order{?s} of change, and there {?is/are} {orders - 1L}."
    )
  }
  if (is_structure_list(change)) seq_len(orders) else c(1L, rep(2L, given))
}

#' The positions of the orders whose loadings are equal
#' @param orders The user's `equal_loadings` argument.
#' @param structures A list of rows, one set for each order.
#' @noRd
equal_orders <- function(orders, structures) {
  if (is.null(orders)) {
    return(integer())
  }
  highest <- length(structures) - 1L
  if (!is.numeric(orders) || length(unique(orders)) < 2L || !all(orders %in% 0:highest)) {
    refuse(
      "bad_argument",
      "{.arg equal_loadings} must list two or more orders from 0 to {highest}."
    )
  }
  equal <- sort(unique(as.integer(orders))) + 1L
  loadings <- lapply(structures[equal], function(rows) sort(row_keys(rows)[rows$op == "=~"]))
  if (length(unique(loadings)) > 1L) {
    refuse("bad_model", "Orders with equal loadings need the same factors and items.")
  }
  equal
}

#' The factor model of the derivative scores
#' @param structures A list of rows, one set for each order.
#' @param items,orders Character vectors.
#' @param equal An integer vector: the positions of the orders with equal loadings.
#' @param tied A character vector: the items whose loadings are equal there.
#' @param means A flag.
#' @return A list: the `rows`, and the factors' `names`, each with its `stem` and `order`.
#' @noRd
derivative_rows <- function(structures, items, orders, equal, tied, means) {
  rows <- do.call(bind_rows, structures)
  position <- rep(seq_along(orders), vapply(structures, function(own) length(own$op), 0L))
  loading <- rows$op == "=~"
  shared <- loading & position %in% equal & (rows$rhs %in% tied | !rows$rhs %in% items)
  follower <- shared & position %in% equal[-1L]
  rows$stem[loading] <- paste(rows$lhs, rows$op, rows$rhs)[loading]
  if (length(equal) > 0L || any(nzchar(rows$label))) {
    own <- nzchar(rows$label)
    rows$label[own] <- paste0(rows$label, "_", orders[ifelse(shared, equal[1L], position)])[own]
    keys <- row_keys(rows)[shared]
    rows$label[shared] <- ifelse(own[shared], rows$label[shared], keys)[match(keys, keys)]
  }
  stem <- rows$lhs
  rows$wave <- position
  suffix <- paste0("_", orders)[position]
  rows$lhs <- paste0(stem, suffix)
  rows$rhs <- paste0(rows$rhs, suffix)

  # A variance of 1 beside known loadings would tie the fit to the unit of time.
  followers <- rows$lhs[follower]
  rows$value[rows$op == "~~" & rows$lhs == rows$rhs & rows$lhs %in% followers] <- NA_real_
  scaled <- c(followers, marked_factors(rows))
  first <- which(loading)[!duplicated(rows$lhs[loading])]
  variables <- list(outcomes = at_orders(items, orders), latents = rows$lhs[first])
  check_limit(length(first), "factors")
  list(
    rows = add_defaults(rows, variables, "variance", means, scaled),
    names = variables$latents,
    stem = stem[first],
    order = orders[position[first]],
    stated = length(stem)
  )
}

#' Keep a default covariance only between orders, for one factor or one that has no counterpart
#' @param factors A list, as `derivative_rows()` returns it.
#' @noRd
drop_factor_covariances <- function(factors) {
  rows <- factors$rows
  left <- match(rows$lhs, factors$names)
  right <- match(rows$rhs, factors$names)
  has_counterpart <- function(one, other) {
    paste0(factors$stem[one], "_", factors$order[other]) %in% factors$names
  }
  apart <- factors$stem[left] != factors$stem[right] &
    (has_counterpart(left, right) | has_counterpart(right, left))
  take_rows(rows, !(rows$op == "~~" & apart %in% TRUE & seq_along(left) > factors$stated))
}

#' The rows that lead from derivative scores to observed scores
#' @param columns A character matrix of items by waves.
#' @param scores A character vector: the items at each order.
#' @param loadings A numeric matrix of waves by orders.
#' @param groups A count.
#' @param means A flag.
#' @noRd
contrast_rows <- function(columns, scores, loadings, groups, means) {
  items <- nrow(columns)
  rows <- new_rows(
    c(matrix(scores, items)[, c(col(loadings))]),
    "=~",
    c(columns),
    value = rep(c(loadings), each = items),
    shown = FALSE
  )
  if (ncol(loadings) == nrow(loadings)) {
    return(in_groups(rows, groups))
  }
  observed <- c(columns)
  residuals <- in_groups(new_rows(observed, "~~", observed), groups)
  residuals$label <- paste0(rownames(columns), "_residual", group_suffix(residuals$group))
  # The waves' own intercepts keep the shape of the mean trend out of the test.
  intercepts <- new_rows(if (means) observed else character(), "~1", "")
  bind_rows(residuals, in_groups(bind_rows(intercepts, rows), groups))
}
