# Exploratory factors in any model. A builder frees all their loadings, and gives the specification
# a `rotation` with the factors' `blocks`. Blocks that share loadings form a set, which turns as
# one.

#' A specification that knows its exploratory factors, if it has any
#' @param spec A specification with the argument `rotation`.
#' @param blocks A list of character vectors: the factors of each block.
#' @noRd
with_blocks <- function(spec, blocks) {
  given <- spec$arguments$rotation
  check_effect("rotation", length(blocks) == 0L && !is.null(given), "{.fn efa} in the syntax")
  if (length(blocks) > 0L) {
    spec$rotation <- list(options = rotation_options(given), blocks = unname(blocks))
  }
  spec
}

#' Identify each set's first block, and say how each set is rotated
#' @inheritParams fit_model
#' @noRd
add_rotation <- function(spec) {
  if (is.null(spec$rotation)) {
    return(spec)
  }
  spec$table <- with_block_covariances(spec$table, spec$rotation$blocks, count_stated(spec))
  data <- model_data(spec)
  spec$table <- drop_unasked_loadings(spec, data)
  blocks <- placed_blocks(spec)
  sets <- linked_sets(blocks)
  check_turnable(spec, blocks, sets)
  moments <- rough_moments(data, spec)
  for (set in split(blocks, sets)) {
    covariances <- lapply(set, indicator_covariances, spec, moments)
    spec$table <- identify_set(spec, set, covariances)
    spec$rotation$sets <- c(spec$rotation$sets, list(describe_set(spec, set, covariances[[1L]])))
  }
  spec$table <- take_table(spec$table, TRUE)
  spec
}

#' The table without the exploratory loadings of an item that a wave or group lacks, unless another
#' shares them. The rotation then uses the other items.
#' @inheritParams fit_model
#' @inheritParams rough_moments
#' @noRd
drop_unasked_loadings <- function(spec, data) {
  table <- spec$table
  if (is.null(data$columns)) {
    return(table)
  }
  is_unasked <- unasked_outcomes(data)
  if (is_mixture(spec)) {
    is_unasked <- matrix(rowSums(!is_unasked) == 0, nrow(is_unasked), spec$classes)
  }
  is_absent <- table$op == "=~" &
    is_turned(table, spec) &
    is_unasked[cbind(match(table$rhs, spec$variables$outcomes), table$group)] %in% TRUE
  is_dropped <- is_absent & !table$parameter %in% table$parameter[!is_absent]
  blocks <- spec$rotation$blocks
  for (row in which(is_dropped)) {
    size <- rep(lengths(blocks), lengths(blocks))[match(table$lhs[row], unlist(blocks))]
    is_sibling <- table$op == "=~" & table$lhs == table$lhs[row] & table$group == table$group[row]
    item_count <- sum(is_sibling & !is_dropped)
    if (item_count <= size) {
      refuse(
        "unidentified",
        "{.val {table$lhs[row]}}{in_component(spec, table$group[row])} has {item_count} observed
          item{?s}, which cannot identify {size} exploratory factor{?s}."
      )
    }
  }
  take_table(table, !is_dropped)
}

#' @param table A parameter table.
#' @inheritParams with_blocks
#' @param components A count.
#' @noRd
with_block_covariances <- function(table, blocks, components) {
  members <- function(member) unlist(lapply(blocks, pair_members, member))
  rows <- in_groups(new_rows(members(1L), "~~", members(2L)), components)
  place <- function(rows) paste(rows$op, pair_keys(rows$lhs, rows$rhs, unlist(blocks)), rows$group)
  rows <- take_rows(rows, !place(rows) %in% place(take_rows(table, table$op == "~~")))
  if (length(rows$op) == 0L) {
    return(table)
  }
  rows <- number_parameters(rows)
  rows$parameter <- rows$parameter + max(table$parameter)
  table <- bind_rows(table, rows[names(table)])
  take_rows(table, order(table$group))
}

#' Each block in each class or group
#' @inheritParams fit_model
#' @return A list of lists: the `component`, `factors` and `items`; the rows of the `loadings` and
#'   their `parameters`, as matrices of items by factors; and the rows of the covariances `within`.
#' @noRd
placed_blocks <- function(spec) {
  table <- spec$table
  is_loading <- table$op == "=~" & table$value != 0
  is_covariance <- table$op == "~~"
  place <- function(factors, component) {
    own <- table$group == component & table$lhs %in% factors
    rows <- which(own & is_loading)
    items <- unique(table$rhs[rows])
    loadings <- matrix(NA_integer_, length(items), length(factors))
    loadings[cbind(match(table$rhs[rows], items), match(table$lhs[rows], factors))] <- rows
    list(
      component = component,
      factors = factors,
      items = items,
      loadings = loadings,
      parameters = matrix(table$parameter[loadings], length(items)),
      within = which(own & is_covariance & table$rhs %in% factors)
    )
  }
  blocks <- spec$rotation$blocks
  count <- count_stated(spec)
  Map(place, rep(blocks, count), rep(seq_len(count), each = length(blocks)))
}

#' For each block, the first one with which it shares loadings, directly or through others
#' @param blocks A list, as `placed_blocks()` returns it.
#' @noRd
linked_sets <- function(blocks) {
  parameters <- lapply(blocks, function(block) setdiff(block$parameters, c(0L, NA)))
  owner <- rep(seq_along(blocks), lengths(parameters))
  lender <- owner[match(unlist(parameters), unlist(parameters))]
  sets <- seq_along(blocks)
  for (k in which(lender != owner & !duplicated(lender * length(blocks) + owner))) {
    joined <- sets[c(lender[k], owner[k])]
    sets[sets %in% joined] <- min(joined)
  }
  sets
}

#' Whether each of some rows has an exploratory factor
#' @param rows A set of rows.
#' @param fit A fit or a specification.
#' @noRd
is_turned <- function(rows, fit) {
  factors <- unlist(fit$rotation$blocks)
  rows$lhs %in% factors | rows$rhs %in% factors
}

#' Refuse terms that a rotation would undo
#'
#' The terms between a block and one other variable or block are a tile. It must be all 0, or all
#' free; and if it shares parameters, then all of them, with a tile that turns in the same way.
#' @inheritParams fit_model
#' @inheritParams linked_sets
#' @param sets An integer vector, as `linked_sets()` returns it.
#' @noRd
check_turnable <- function(spec, blocks, sets) {
  table <- spec$table
  is_own <- is_turned(table, spec)
  rows <- take_rows(table, is_own)
  factors <- spec$rotation$blocks
  sizes <- lengths(factors)
  nodes <- node_names(spec$variables)
  side <- function(names) {
    at <- match(names, unlist(factors), nomatch = 0L) + 1L
    block <- c(0L, rep(seq_along(sizes), sizes))[at]
    list(
      name = ifelse(at > 1L, length(nodes) + block, match(names, nodes)),
      size = c(1L, rep(sizes, sizes))[at],
      turn = (at > 1L) *
        (sets[pmax(block, 1L) + length(sizes) * (rows$group - 1L)] *
          1000 +
          c(0L, sequence(sizes))[at])
    )
  }
  left <- side(rows$lhs)
  right <- side(rows$rhs)
  is_covariance <- rows$op == "~~"
  swap <- is_covariance & left$name > right$name
  tile <- paste(
    rows$group,
    rows$op,
    ifelse(swap, right$name, left$name),
    ifelse(swap, left$name, right$name)
  )
  tile <- match(tile, tile)
  within <- is_covariance & left$name == right$name
  size <- ifelse(within, left$size * (left$size + 1L) / 2L, left$size * right$size)
  free <- rows$parameter > 0L | within & rows$lhs == rows$rhs & rows$value == 1
  count <- tabulate(tile[free], length(tile))[tile]
  first <- ifelse(rows$parameter > 0L, match(rows$parameter, rows$parameter), NA)
  shared <- !is.na(first) & first != seq_along(first)
  wrong <- count != size &
    (count > 0L | rows$value != 0 | within) |
    rows$parameter > 0L & rows$parameter %in% table$parameter[!is_own] |
    shared & (left$turn != left$turn[first] | right$turn != right$turn[first]) |
    shared & tabulate(tile[shared], length(tile))[tile] != size
  if (any(wrong)) {
    refuse(
      "bad_model",
      "The rotation would undo what the model says about {.val {row_keys(rows)[wrong][1L]}}.",
      x = "Exploratory factors are mixed after the fit, so a block's must be treated alike.",
      i = "Free a term for all of a block's factors or for none, and equate it only together with
        their loadings. For uncorrelated factors, give {.code rotation = list(oblique = FALSE)}."
    )
  }
}

#' The table with a set's first block orthogonal, a triangle of zero loadings, and starts
#'
#' The zeros go to the items that differ most, because a poor choice leaves the likelihood flat.
#' @inheritParams fit_model
#' @param set A list of some of `placed_blocks()`'s blocks.
#' @param covariances A list with each block's result of `indicator_covariances()`.
#' @noRd
identify_set <- function(spec, set, covariances) {
  table <- spec$table
  first <- set[[1L]]
  size <- length(first$factors)
  shared <- which(Reduce(
    `&`,
    lapply(set, function(own) first$parameters[, 1L] %in% own$parameters)
  ))
  if (
    length(shared) < size || any(table$parameter[unlist(lapply(set[-1L], `[[`, "within"))] == 0L)
  ) {
    refuse(
      "unidentified",
      "Blocks of {size} factor{?s} with equal loadings must share as many items, and have free
        variances in all but the first."
    )
  }
  correlations <- as_correlations(covariances[[1L]]$cov)
  correlations[is.na(correlations)] <- 0
  request <- list(
    correlations = engine_matrix(correlations),
    factors = size,
    persons = covariances[[1L]]$n
  )
  rough <- call_engine("factor_start", request, spec)$loadings
  pivoted <- qr(t(rough[shared, , drop = FALSE]), LAPACK = TRUE)
  rank <- replace(rep(size, nrow(rough)), shared, order(pivoted$pivot))
  unique <- pmax(1 - rowSums(rough^2), 0.01)
  variances <- start_variances(first$items, covariances[[1L]], unique, spec$options)
  table$start[first$loadings] <- rough %*% qr.Q(pivoted) * sqrt(variances)
  is_variance <- table$op == "~~" & table$lhs == table$rhs
  for (k in seq_along(set)) {
    block <- set[[k]]
    own <- match(block$parameters[, 1L], first$parameters[, 1L])
    ratios <- (diag(covariances[[k]]$cov) / diag(covariances[[1L]]$cov)[own])
    table$start[block$within] <- is_variance[block$within] * stats::median(ratios, na.rm = TRUE)
    rows <- which(
      is_variance & table$group == block$component & table$lhs %in% block$items & is.na(table$start)
    )
    table$start[rows] <- ((unique * variances)[own] * ratios)[match(table$lhs[rows], block$items)]
  }
  zeros <- c(first$parameters[rank[row(rough)] < col(rough)], table$parameter[first$within])
  fixed <- table$parameter %in% setdiff(zeros, 0L)
  table$value[fixed] <- as.double(is_variance[fixed])
  table$parameter[fixed] <- 0L
  table
}

#' The total variances from which some items' starts are taken
#' @param items A character vector.
#' @param moments A list with their `cov`.
#' @param unique A numeric vector: their residuals' shares.
#' @inheritParams unit_rows
#' @noRd
start_variances <- function(items, moments, unique, options) {
  variances <- diag(moments$cov)
  ordinal <- items %in% names(options$categories)
  unit <- unit_rows(items[1L], options)
  replace(variances, ordinal & unit$op == "~~", (unit$value / unique)[ordinal & unit$op == "~~"])
}

#' The rough `cov` and `n` of a block's items, in which an ordinal item has variance 1
#' @param block A list: one of `placed_blocks()`'s.
#' @inheritParams fit_model
#' @param moments A list, as `rough_moments()` returns it.
#' @noRd
indicator_covariances <- function(block, spec, moments) {
  own <- moments[[if (is_mixture(spec)) 1L else block$component]]
  outcomes <- seq_along(spec$variables$outcomes)
  cov <- own$cov[outcomes, outcomes, drop = FALSE]
  cov[is.na(cov)] <- 0
  diag(cov)[diag(cov) == 0] <- 1
  ordinal <- spec$variables$outcomes %in% names(spec$options$categories)
  weights <- indicator_weights(spec, block$items) / ifelse(ordinal, sqrt(diag(cov)), 1)
  list(cov = crossprod(weights, cov %*% weights), n = own$n)
}

#' The observed scores that stand for some indicators, as a matrix of outcomes by indicators
#' @param fit A fit or a specification.
#' @param names A character vector of variables that load on factors.
#' @noRd
indicator_weights <- function(fit, names) {
  UseMethod("indicator_weights")
}

#' @export
indicator_weights.default <- function(fit, names) {
  loadings <- take_rows(fit$table, fit$table$op == "=~")
  # A factor's first indicator stands for it.
  for (depth in seq_len(5L)) {
    latent <- names %in% loadings$lhs
    names[latent] <- loadings$rhs[match(names[latent], loadings$lhs)]
  }
  outer(fit$variables$outcomes, names, "==") + 0
}

#' Each group's moments, with ordinal items taken as numbers
#' @param data A list, as `model_data()` returns it.
#' @param fit A specification.
#' @noRd
rough_moments <- function(data, fit) {
  if (!is.null(data$moments)) {
    return(data_moments(data))
  }
  is_unasked <- unasked_outcomes(data)
  if (any(is_unasked)) {
    return(lapply(seq_len(ncol(is_unasked)), estimate_asked_moments, is_unasked, data, fit))
  }
  found <- call_engine("moments", list(ordinal = logical(length(data$columns))), fit, data)
  Map(c, found$moments, n = found$counts$persons)
}

#' One group's `cov` of the outcomes, with 0 for those that it lacks, and its `n`
#' @param group An integer: the group's index.
#' @param is_unasked A logical matrix, as `unasked_outcomes()` returns it.
#' @inheritParams rough_moments
#' @noRd
estimate_asked_moments <- function(group, is_unasked, data, fit) {
  asked <- which(!is_unasked[, group])
  rows <- if (is.null(data$group)) TRUE else which(data$group == group)
  subset <- list(
    layout = list(outcomes = length(asked), groups = 1L, listwise = FALSE),
    columns = take_rows(data$columns[asked], rows)
  )
  subject <- list(variables = list(outcomes = fit$variables$outcomes[asked]))
  result <- call_engine("moments", list(ordinal = logical(length(asked))), subject, subset)
  cov <- matrix(0, nrow(is_unasked), nrow(is_unasked))
  cov[asked, asked] <- result$moments[[1L]]$cov
  list(cov = cov, n = result$counts$persons)
}

#' A set as `engine_rotation()` takes it
#' @inheritParams identify_set
#' @param moments A list with the `cov` of its first block's items.
#' @noRd
describe_set <- function(spec, set, moments) {
  first <- set[[1L]]
  options <- spec$rotation$options
  options$factors <- length(first$factors)
  options$items <- item_stems(spec, first$items)
  c(
    rotation_settings(options),
    list(
      components = vapply(set, `[[`, 0L, "component"),
      factors = lapply(set, `[[`, "factors"),
      items = first$items,
      # Shared loadings have no one standardised form. Mplus rotates them as they are, and a shift
      # of the decimal point keeps that sound in any unit.
      units = if (length(set) > 1L) 10^round(log10(diag(moments$cov)) / 2)
    )
  )
}

#' The name that the user gave each of some variables, without its wave or order
#' @param fit A fit or a specification.
#' @param names A character vector.
#' @noRd
item_stems <- function(fit, names) {
  if (is.null(fit$design)) {
    return(names)
  }
  stems <- fit$design[["stem"]][match(names, fit$variables$latents)] %||% rep(NA, length(names))
  stems[is.na(stems)] <- item_of(names[is.na(stems)], fit$data$columns)
  ifelse(is.na(stems), names, stems)
}
