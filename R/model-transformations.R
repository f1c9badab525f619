# The changes of origin and scale that leave a model's likelihood as it is.
#
# Let each latent variable and latent response v become a[v] + (1 + s[v]) v. To first order, a row
# with the value x then changes by
#   x (s[i] - s[j])                         a path to i from j
#   x (s[i] + s[j])                         a covariance
#   a[i] + x s[i]                           a threshold
#   a[i] + x s[i] - sum(path[i, j] a[j])    an intercept
# The likelihood stays the same, so the model is unidentified along any (a, s) that keeps its fixed
# rows fixed and its equal rows equal. Only the rows that the data inform take part.

#' The derivatives of a table's rows in (a, s), at generic values of the parameters
#'
#' Implicit rows follow the table's: an intercept of 0 for each node that has none, and the `a` and
#' the `s` of every node.
#' @param spec A specification.
#' @param coverage A list, as `get_coverage()` returns it.
#' @return A list: the sparse `derivatives`; each row's `parameter` and whether it `is_informed`;
#'   and `scale_rows`, a matrix of nodes by components with the implicit rows for `s`.
#' @noRd
build_transformations <- function(spec, coverage) {
  table <- spec$table
  nodes <- node_names(spec$variables)
  component_count <- ncol(coverage$outcomes)
  node_count <- length(nodes) * component_count
  locate <- function(names) match(names, nodes) + length(nodes) * (table$group - 1L)
  is_loading <- table$op == "=~"
  to <- locate(replace(table$lhs, is_loading, table$rhs[is_loading]))
  from <- locate(replace(table$rhs, is_loading, table$lhs[is_loading]))
  is_term <- table$curve != "setting" & table$op != ":"
  is_varying <- is_term & (table$own > 0L | nzchar(table$curve))
  is_intercept <- is_term & table$op == "~1" & !is_varying
  is_path <- is_term & !is_intercept & table$op %in% c("=~", "~", "~1")
  is_covariance <- is_term & table$op == "~~"
  is_threshold <- table$op == "|"

  parameter <- table$parameter
  linear <- which(table$curve == "linear")
  if (length(linear) > 0L) {
    settings <- paste0(table$follows[linear], group_suffix(table$group[linear]))
    parameter[linear] <- parameter[match(settings, row_keys(table))]
  }
  multiple <- ifelse(parameter > 0L & !is_varying, table$value, 1)
  generic <- ifelse(parameter > 0L, 2 + sin(parameter), replace(table$value, is_varying, 1))

  is_observed <- matrix(FALSE, length(nodes), component_count)
  is_observed[seq_len(nrow(coverage$outcomes)), ] <- coverage$outcomes
  paths <- which(is_path & generic != 0)
  is_relevant <- mark_ancestors(c(is_observed), to[paths], from[paths])
  is_informed <- is_term &
    is_relevant[to] &
    (!is_covariance | is_relevant[from]) &
    (!is_threshold | coverage$thresholds)

  row_count <- length(to)
  all_nodes <- seq_len(node_count)
  intercept_rows <- replace(row_count + all_nodes, to[is_intercept], which(is_intercept))
  is_implicit <- intercept_rows > row_count
  shift_rows <- row_count + node_count + all_nodes
  scale_rows <- shift_rows + node_count
  shift <- function(rows, nodes, values) list(row = rows, column = 2L * nodes - 1L, value = values)
  scale <- function(rows, nodes, values) list(row = rows, column = 2L * nodes, value = values)
  terms <- which(is_term)
  paired <- which(is_path | is_covariance)
  located <- which(is_intercept | is_threshold)
  targets <- intercept_rows[to[paths]]
  ones <- rep(1, node_count)
  derivatives <- bind_rows(
    scale(terms, to[terms], generic[terms]),
    scale(paired, from[paired], generic[paired] * (1 - 2 * is_path[paired])),
    shift(located, to[located], 1 / multiple[located]),
    shift(intercept_rows[is_implicit], all_nodes[is_implicit], ones[is_implicit]),
    shift(targets, from[paths], -(generic * multiple)[paths] / c(multiple, ones)[targets]),
    shift(shift_rows, all_nodes, ones),
    scale(scale_rows, all_nodes, ones)
  )
  # Observed scores and covariates have their own origin and scale.
  is_latent <- nodes %in%
    c(spec$variables$latents, names(spec$options$categories)) |
    seq_along(nodes) <= nrow(coverage$outcomes) & !is_observed
  derivatives <- take_rows(derivatives, is_latent[(derivatives$column + 1L) %/% 2L])
  list(
    derivatives = take_rows(derivatives, order(derivatives$row)),
    parameter = c(parameter, integer(3L * node_count)),
    is_informed = c(
      is_informed,
      is_implicit & is_relevant,
      # No intercept can offset a shift that is multiplied by each person's own value.
      all_nodes %in% from[is_varying & is_informed],
      logical(node_count)
    ),
    scale_rows = matrix(scale_rows, length(nodes))
  )
}

#' @param is_marked A logical vector along the nodes of a graph, which is extended to all ancestors.
#' @param to,from Integer vectors: the graph's edges.
#' @noRd
mark_ancestors <- function(is_marked, to, from) {
  repeat {
    parents <- from[is_marked[to] & !is_marked[from]]
    if (length(parents) == 0L) {
      return(is_marked)
    }
    is_marked[parents] <- TRUE
  }
}

#' The rows that would each remove a transformation which the model allows
#' @param system A list, as `build_transformations()` returns it.
#' @param probes An integer vector of rows that are not informed. Each is tried alone, as equal to
#'   an informed row with its parameter.
#' @param candidates An integer vector of rows. Each is tried as fixed, after the earlier ones.
#' @noRd
select_independent_rows <- function(system, probes, candidates) {
  informed <- which(system$is_informed)
  partner <- informed[match(system$parameter, system$parameter[informed], incomparables = 0L)]
  probes <- probes[!is.na(partner[probes])]
  restricted <- informed[is.na(partner[informed]) | partner[informed] != informed]
  rows <- c(restricted, probes, candidates)
  partners <- partner[c(restricted, probes)]
  differences <- which(!is.na(partners))

  counts <- tabulate(system$derivatives$row, length(partner))
  terms <- c(rows, partners[differences])
  entries <- sequence(counts[terms], from = (cumsum(counts) - counts + 1L)[terms])
  signs <- rep(c(1, -1), c(length(rows), length(differences)))
  request <- list(
    rows = rep(c(seq_along(rows), differences), counts[terms]),
    columns = system$derivatives$column[entries],
    values = system$derivatives$value[entries] * rep(signs, counts[terms]),
    is_probe = rep(c(FALSE, TRUE, FALSE), lengths(list(restricted, probes, candidates)))
  )
  independent <- call_engine("independent_rows", request)$rows
  rows[independent[independent > length(restricted)]]
}
