# The parts of a request, as the engine's bridge declares them.

#' The engine's nodes in order; the empty name is the constant
#' @param variables A list of character vectors: `outcomes`, `covariates` and `latents`.
#' @noRd
node_names <- function(variables) {
  c(variables$outcomes, "", variables$covariates, variables$latents)
}

#' @param matrix A numeric matrix, or `NULL`.
#' @noRd
engine_matrix <- function(matrix) {
  if (!is.null(matrix)) list(dim(matrix), matrix)
}

cell_kinds <- list(
  "=~" = "loading",
  "~" = "regression",
  "~1" = "regression",
  "~~" = "covariance",
  "|" = "threshold",
  "~*~" = "scale",
  "dispersion",
  "inflation",
  "setting",
  "membership"
)

#' Table rows as the engine's cells
#' @param rows A parameter table, or some of its rows.
#' @inheritParams node_names
#' @param clock A list with the `origin` and the `span` of the times, for formulas.
#' @noRd
engine_rows <- function(rows, variables, clock = NULL) {
  nodes <- node_names(variables)
  kind <- match(rows$op, names(cell_kinds))
  to <- left <- match(rows$lhs, nodes, nomatch = 1L)
  from <- match(rows$rhs, nodes)
  loading <- rows$op == "=~"
  to[loading] <- from[loading]
  from[loading] <- left[loading]
  cut <- rows$op == "|"
  from[cut] <- as.integer(substring(rows$rhs[cut], 2L))
  own <- rows$op == ":"
  from[own] <- match(rows$rhs[own], c("dispersion", "inflation"))
  kind[own] <- match(rows$rhs[own], cell_kinds)
  kind[rows$role == "membership"] <- length(cell_kinds)
  formulas <- NULL
  if (any(nzchar(rows$curve))) {
    set <- which(rows$curve == "setting")
    keys <- paste0(rows$lhs[set], rows$op[set], rows$rhs[set])
    kind[set] <- match("setting", cell_kinds)
    to[set] <- match(keys, unique(keys))
    from[set] <- 1L
    at <- which(nzchar(rows$follows))
    setting <- set[match(paste(rows$follows[at], rows$group[at]), paste(keys, rows$group[set]))]
    rows$parameter[at] <- rows$parameter[setting]
    # An offset's rows are plain own values, so its fixed setting is an intercept that adds 0.
    offsets <- set[rows$parameter[set] == 0L & rows$role[set] == "effects"]
    kind[offsets] <- match("~1", names(cell_kinds))
    to[offsets] <- left[offsets]
    from[offsets] <- match("", nodes)
    rows$value[offsets] <- 0
    # A setting that the data cannot show has been fixed, and its formulas reach no score.
    at <- at[rows$parameter[at] > 0L]
    formulas <- list(rows = at, curves = as.list(rows$curve[at]), clock = clock)
  }
  list(
    kind = cell_kinds[kind],
    to = to,
    from = from,
    component = rows$group,
    parameter = rows$parameter,
    own = rows$own,
    value = rows$value,
    formulas = formulas
  )
}

#' @param fit A fit, or a specification.
#' @noRd
engine_model <- function(fit) {
  fit <- unclass(fit)
  variables <- fit$variables
  constraints <- fit$constraints
  list(
    rows = engine_rows(fit$table, variables, fit$design$clock),
    nodes = list(
      outcomes = length(variables$outcomes),
      predictors = length(variables$covariates) + 1L,
      latents = length(variables$latents)
    ),
    groups = count_groups(fit$groups),
    classes = max(1L, fit[["classes"]]),
    families = if (!is_normal(fit)) item_families(fit),
    constraints = if (!is.null(constraints)) {
      expressions <- engine_expressions(constraints$expression, fit$table)
      .mapply(list, list(expression = expressions, is_equality = constraints$is_equality), NULL)
    }
  )
}

#' A model at its estimates
#' @param fit A fit.
#' @noRd
engine_estimates <- function(fit) {
  rotation <- fit[["rotation"]]
  list(
    model = engine_model(fit),
    theta = fit[["results"]]$theta %||% numeric(),
    rotated = if (!is.null(rotation$values)) {
      list(
        sets = engine_rotation(fit),
        rows = rotation$rows,
        values = rotation$values,
        jacobian = engine_matrix(rotation$jacobian)
      )
    }
  )
}

#' @inheritParams engine_model
#' @noRd
engine_rotation <- function(fit) {
  nodes <- node_names(fit$variables)
  # A class is the same in every group.
  shifts <- seq(0L, count_components(fit) - 1L, count_stated(fit))
  lapply(fit$rotation$sets, function(set) {
    places <- list(
      components = c(outer(set$components, shifts, "+")),
      factors = rep(lapply(set$factors, match, nodes), length(shifts)),
      items = match(set$items, nodes),
      units = set$units,
      target = engine_matrix(set$target)
    )
    c(set$settings, places)
  })
}

#' @inheritParams engine_estimates
#' @noRd
engine_uncertainty <- function(fit) {
  list(
    covariance = engine_matrix(fit$results$covariance),
    undetermined = fit$results$undetermined,
    held = held_parameters(fit)
  )
}

#' A model, how it is fitted, and its estimates if it has any
#' @inheritParams engine_model
#' @param seed A whole number.
#' @noRd
engine_problem <- function(fit, seed = 0L) {
  fit <- unclass(fit)
  table <- fit$table
  options <- fit$options
  starts <- rep(NA_real_, max(0L, table$parameter))
  given <- table$parameter > 0L & !is.na(table$start)
  starts[table$parameter[given]] <- table$start[given]
  problem <- engine_estimates(fit)
  problem$settings <- list(
    estimator = options$estimator,
    bounded = options$bounds,
    means = options$means,
    starts = options$starts,
    seed = seed,
    given = starts,
    likeness = fit$likeness %||% 1L,
    derivative_times = fit$derivative_times
  )
  problem
}

#' A seed for the engine, from R's random numbers
#' @noRd
draw_seed <- function() {
  sample.int(.Machine$integer.max, 1L)
}
