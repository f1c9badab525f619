#' Simulate data from a fit or a population
#'
#' Draws each item from its family at the parameters' values. Each
#' person of a fit keeps their id, group, weight, cluster, covariates and own times, and is drawn
#' independently. Auxiliary variables are drawn with the items, and for a fit to moments so are
#' covariates. With classes, the column `.class`
#' holds each person's true one.
#'
#' @param object A fit, or a [population()].
#' @param nsim A whole number: how many data sets.
#' @param seed A number for [set.seed()], or `NULL` to continue R's random numbers. With a seed,
#'   their state is put back afterwards.
#' @param n A whole number of persons, which a population needs. Groups keep their shares, and a
#'   fit's persons are drawn with replacement.
#' @param missing A number: the share of scores that are missing completely at random.
#' @param dropout A numeric vector: the chance of leaving for good before each later wave.
#' @param selection A number: the log odds of leaving that one standard deviation of the last wave's
#'   total score adds. At 0, dropout is completely at random.
#' @param ... Not used.
#' @return A list of `nsim` wide data frames, with any `seed` as its attribute.
#'   `update(fit, data = )` refits to one of them.
#' @examples
#' fit <- mmod(list(mood = c("nervous", "down", "depressed")), nlsy97_depression)
#' simulated <- simulate(fit, seed = 1, n = 500, dropout = 0.15, selection = 0.5)[[1]]
#' update(fit, data = simulated)
#' @importFrom stats simulate
#' @export
simulate.longfactor_fit <- function(
  object,
  nsim = 1L,
  seed = NULL,
  ...,
  n = NULL,
  missing = 0,
  dropout = 0,
  selection = 0
) {
  check_no_more(...)
  check_count(nsim, "nsim", 1L, 1e6)
  stated <- inherits(object, "longfactor_population")
  object <- if (stated) upgrade_population(object) else as_fit(object)
  if (!is.null(n) || stated) {
    check_count(n, "n", count_groups(object$groups), 2e8 %/% length(object$variables$outcomes))
  }
  check_number(missing, "missing", 0, 1)
  lapply(
    if (length(dropout) > 0L && is.numeric(dropout)) dropout else NA,
    check_number,
    "dropout",
    0,
    1
  )
  check_number(selection, "selection")
  check_effect("selection", selection != 0 && base::missing(dropout), "{.arg dropout}")
  if (!is.null(seed)) {
    check_count(seed, "seed", -.Machine$integer.max)
    withr::local_seed(seed)
  }
  samples <- lapply(seq_len(nsim), function(draw) {
    lose_scores(simulate_once(object, n), object, missing, dropout, selection)
  })
  structure(samples, seed = seed)
}

#' @rdname simulate.longfactor_fit
#' @export
simulate.longfactor_population <- simulate.longfactor_fit

#' @param fit A fit or a population.
#' @param n A count, or `NULL` for a fit's own persons.
#' @noRd
simulate_once <- function(fit, n) {
  outcomes <- fit$variables$outcomes
  persons <- simulated_persons(fit, n)
  zeros <- stats::setNames(rep(list(numeric(persons$rows)), length(outcomes)), outcomes)
  data <- new_scores(c(persons$columns, zeros[!outcomes %in% names(persons$columns)]), persons$rows)
  if (!is.null(fit$design)) {
    data <- replace(fit$data, "source", list(data))
  }
  fit$options$group <- if (!is.null(fit$groups)) fit$options$group %||% "group"
  # Every person is drawn, whatever their weight, and has no answers yet to be checked.
  blank <- fit
  blank$options[c("categories", "family", "weights", "cluster")] <- NULL
  data <- model_data(blank, data)
  data$columns[outcomes] <- zeros
  request <- list(estimates = engine_estimates(fit), seed = draw_seed())
  drawn <- as.data.frame(call_engine("simulate", request, fit, data)$drawn)
  names(drawn) <- c(outcomes, class_node)
  group <- data$group %||% rep(1L, persons$rows)
  for (item in names(fit$options$categories)) {
    drawn[[item]] <- drawn_answers(drawn[[item]], item, group, fit)
  }
  for (wave in seq_len(NCOL(data$lacking) * !is.null(data$lacking))) {
    drawn[data$lacking[, wave], fit$data$columns[, wave]] <- NA
  }
  for (component in unique(absent_rows(fit)$group)) {
    unknown <- observed_effects(fit, unknown_variables(fit, component), component)
    drawn[group %in% group_of(component, fit), unknown] <- NA
  }
  if (isTRUE(fit$hidden)) {
    persons$columns <- NULL
    drawn[[class_node]] <- group
  }
  persons$columns <- redraw_auxiliary(persons$columns, drawn, data$columns, fit)
  list2DF(c(
    persons$columns,
    drawn[c(
      setdiff(outcomes, fit$predictors$auxiliary$names),
      if (is_mixture(fit) || isTRUE(fit$hidden)) class_node
    )]
  ))
}

#' Drawn categories, counted from 0, as an ordered factor
#' @param drawn A numeric vector.
#' @param item A string: their column's name.
#' @param group An integer vector: each person's group.
#' @param fit A fit.
#' @noRd
drawn_answers <- function(drawn, item, group, fit) {
  cuts <- take_rows(fit$table, fit$table$op == "|" & fit$table$lhs == item)
  last <- tapply(as.integer(substring(cuts$rhs, 2L)), group_of(cuts$group, fit), max)
  # Above the last threshold lies the highest category that the group has.
  place <- ifelse(drawn < last[group], drawn + 1L, fit$highest[[item]][group])
  ordered(fit$options$categories[[item]], fit$options$categories[[item]])[as.vector(place)]
}

#' What the model does not generate, as scores: ids, groups, covariates and own times
#' @inheritParams simulate_once
#' @noRd
simulated_persons <- function(fit, n) {
  source <- if (!inherits(fit, "longfactor_population")) data_source(fit$data)
  covariates <- fit$variables$covariates
  if (is_scores(source)) {
    return(kept_persons(fit, source, n))
  }
  sizes <- fit$shares %||% fit$results$counts$persons
  sizes <- if (isTRUE(fit$hidden)) c(stats::rmultinom(1L, n, sizes)) else share_out(sizes, n)
  group <- rep(seq_along(sizes), sizes)
  if (isTRUE(fit$hidden)) {
    group <- group[sample.int(n)]
  }
  columns <- if (!is.null(fit$groups)) list(group = factor(fit$groups, fit$groups)[group])
  if (length(covariates) > 0L) {
    drawn <- Map(
      function(moments, n) {
        moments <- name_moments(moments, observed_names(fit))
        noise <- matrix(stats::rnorm(n * length(covariates)), n)
        noise %*%
          chol(moments$cov[covariates, covariates, drop = FALSE]) +
          rep(moments$means[covariates], each = n)
      },
      fit$results$sample,
      sizes
    )
    columns <- c(columns, as.data.frame(do.call(rbind, drawn)))
  }
  new_scores(columns, length(group))
}

#' Group sizes that keep their proportions, and sum to `n`
#' @param sizes A numeric vector.
#' @inheritParams simulate_once
#' @noRd
share_out <- function(sizes, n) {
  diff(c(0, round(cumsum(unname(sizes)) * (n %||% sum(sizes)) / sum(sizes))))
}

#' A fit's own persons without their scores, or `n` of them drawn within their groups
#' @param source Its scores.
#' @inheritParams simulate_once
#' @noRd
kept_persons <- function(fit, source, n) {
  layout <- if (inherits(fit$data, "longfactor_panel")) fit$data
  columns <- source$columns[intersect(list_exogenous_columns(fit), names(source$columns))]
  if (is.null(n)) {
    return(new_scores(columns, source$rows))
  }
  data <- model_data(fit)
  usable <- Reduce(
    `&`,
    lapply(data$columns[fit$variables$covariates], Negate(is.na)),
    rep(TRUE, source$rows)
  )
  members <- split(which(usable), (data$group %||% rep(1L, source$rows))[usable])
  draw <- function(rows, size) rows[sample.int(length(rows), size, replace = TRUE)]
  columns <- take_rows(
    columns,
    unlist(Map(draw, members, share_out(fit$results$counts$persons, n)))
  )
  columns[layout$id] <- list(seq_len(n))
  new_scores(columns, n)
}
