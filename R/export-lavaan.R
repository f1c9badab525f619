#' The same model for another program
#'
#' So that a reviewer can verify a result. Each export holds the model, with the estimates as its
#' starting values, and the persons whom the fit used.
#'
#' @details
#' | | lavaan | OpenMx | Mplus |
#' |---|---|---|---|
#' | Continuous items, groups, twins | yes | yes | yes |
#' | Constraints and defined parameters | yes | yes | with `exp()`, `log()` and `sqrt()` |
#' | Classes | no | yes | yes |
#' | Classes in known groups | no | yes | no |
#' | Persons' own times | no | yes | one class |
#' | An estimated rate, knot or autocorrelation | no | no | no |
#' | A moderator; wave predictors with gaps or own times | no | no | no |
#' | Ordinal items by least squares | yes | no | yes |
#' | Ordinal items by ML | no | probit | no |
#' | Counts and censored items | no | no | no |
#' | Ordinal items with clusters | no | by ML | by least squares |
#' | An item that lacks a category in one group | yes | by ML | no |
#' | An item with more than 10 categories | yes | by ML | no |
#' | An ordinal item that is only a predictor | yes | no | no |
#' | A covariate that is constant in one group | mostly | yes | no |
#'
#' What a program cannot express is refused with an error that names it. Twin models
#' often have a covariate that is constant in one group: identical twins never differ in sex.
#' With ordinal items, lavaan cannot have a group in which no covariate varies.
#'
#' A name that is not a plain identifier becomes `v1`, `v2` and so on, with a comment that says so.
#' A defined parameter of yours is exported by its name; in OpenMx it is an algebra. One that the
#' program cannot compute is omitted, with a comment or, for OpenMx, a message.
#' Parameters on a boundary are fixed at their estimates, which keeps the likelihood and adds to the
#' degrees of freedom, and so moves a scaled test a little. Exploratory factors are unrotated.
#' The other programs refer the statistic of fit to a chi-square distribution, so their p-values
#' differ from that of [glance()][glance.longfactor_fit()].
#' Sampling weights are rescaled to a mean of 1 in each group. OpenMx gives the same estimates with
#' weights or clusters, but its standard errors do not allow for them. The Mplus input has not been
#' run in Mplus; its one-group form is tested through lavaan's reader. For a mixture it starts from
#' the estimates alone, with `STARTS = 0`.
#'
#' @param fit The result of a fitting function, such as [sogmm()] or [fit_sem()].
#' @param folder A string: where to write `model.inp` and `data.dat`, neither of which may exist.
#'   By default nothing is written.
#' @return `as_lavaan()` gives the arguments of [lavaan::lavaan()], for [do.call()], and prints the
#'   syntax. `as_openmx()` gives a model for `OpenMx::mxRun()`. `as_mplus()` gives the lines of the
#'   input file.
#' @examples
#' fit <- mmod(list(mood = c("nervous", "down", "depressed")), nlsy97_depression)
#' do.call(lavaan::lavaan, as_lavaan(fit))
#' head(as_mplus(fit), 20)
#' @export
as_lavaan <- function(fit) {
  fit <- as_fit(fit)
  model <- export_scales(export_model(fit), fit)
  options <- fit$options
  idle <- idle_covariates(model, fit)
  bare <- lengths(idle) > 0L & lengths(idle) == length(model$variables$covariates)
  check_expressible(
    "lavaan",
    c(
      classes = is_mixture(fit),
      lacks_variance(model),
      "own times" = any(model$table$own > 0L),
      "ordinal items by ML, unlike WLSMV" = is_ordinal(fit) && !is_least_squares(options),
      "ordinal items with clusters" = is_ordinal(fit) && !is.null(options$cluster),
      "ordinal items with a group in which every covariate is 0" = is_ordinal(fit) && any(bare)
    )
  )
  model <- split_short_items(model)
  unpaired <- sum(pair_coverage(model) == 0)
  if (unpaired > 0L) {
    model$notes <- c(
      model$notes,
      paste0("Pairs of variables that nobody has: ", unpaired, ". lavaan counts them in its df")
    )
  }
  # lavaan's likelihood is conditional on the covariates only if its first group has some.
  model$groups <- order(bare)
  syntax <- c(
    paste("#", model$notes, recycle0 = TRUE),
    unlist(lapply(model$groups, function(group) {
      c(
        if (length(model$groups) > 1L) paste("group:", group),
        lavaan_terms(model, group, idle[[group]])
      )
    })),
    paste(names(model$definitions), ":=", model$definitions, recycle0 = TRUE),
    paste(names(model$constraints), "==", model$constraints, recycle0 = TRUE),
    paste(
      model$conditions$expression,
      ifelse(model$conditions$is_equality, "== 0", "> 0"),
      recycle0 = TRUE
    )
  )
  arguments <- list(
    model = paste0(syntax, "\n", collapse = ""),
    estimator = options$estimator,
    meanstructure = options$means
  )
  structure(c(arguments, lavaan_data(model, fit)), class = "longfactor_lavaan")
}

#' Give an ordinal item a column of its own in each group that lacks one of its categories
#'
#' lavaan expects every category of a column in every group that uses the column.
#' @param model A list, as `export_scales()` returns it.
#' @noRd
split_short_items <- function(model) {
  short <- short_items(model)
  items <- unlist(short)
  for (k in seq_along(items)) {
    group <- rep(seq_along(short), lengths(short))[k]
    name <- paste0("v", match(items[k], names(model$original)), "_", group)
    model$data[[name]] <- replace(model$data[[items[k]]], model$data$group != group, NA)
    for (side in c("lhs", "rhs")) {
      model$table[[side]][model$table[[side]] == items[k] & model$table$group == group] <- name
    }
    model$ordinal <- c(model$ordinal, name)
    model$notes <- c(model$notes, paste(name, "is", items[k], "in group", group))
  }
  model$ordinal <- intersect(model$ordinal, model$table$lhs)
  model
}

#' For each group, the covariates that are 0 for everyone in it
#' @inheritParams lavaan_data
#' @noRd
idle_covariates <- function(model, fit) {
  groups <- group_data(model, model$variables$covariates) %||%
    vector("list", count_groups(fit$groups))
  lapply(groups, function(data) names(Filter(function(column) all(column == 0), data)))
}

#' One group's rows as syntax
#' @param model A list, as `export_model()` returns it.
#' @param group The group's number.
#' @param idle A character vector: covariates to leave out.
#' @noRd
lavaan_terms <- function(model, group, idle) {
  rows <- take_rows(model$table, model$table$group == group & !model$table$rhs %in% idle)
  target <- ifelse(rows$op == "~1", "1", rows$rhs)
  value <- format_number(rows$estimate)
  free <- paste0(rows$label, "*", target, " + start(", value, ")*", target)
  terms <- paste(
    rows$lhs,
    sub("~1", "~", rows$op),
    ifelse(rows$parameter > 0L, free, paste0(value, "*", target))
  )
  # Under theta, lavaan gives an ordinal item a residual unless it is told not to.
  bare <- setdiff(
    intersect(model$ordinal, rows$lhs),
    rows$lhs[rows$op == "~*~" | rows$op == "~~" & rows$lhs == rows$rhs]
  )
  c(terms, paste0(bare, " ~~ 0*", bare, recycle0 = TRUE))
}

#' @inheritParams lavaan_terms
#' @param fit A fit.
#' @noRd
lavaan_data <- function(model, fit) {
  options <- fit$options
  if (is.null(model$data)) {
    each <- function(name) {
      if (is.null(fit$groups)) model$moments[[1L]][[name]] else lapply(model$moments, `[[`, name)
    }
    found <- list(
      sample.cov = each("cov"),
      sample.mean = if (options$means) each("means"),
      sample.nobs = unlist(each("n"))
    )
  } else {
    found <- list(
      data = model$data,
      missing = if (options$missing == "fiml") "ml" else options$missing,
      group = if (!is.null(fit$groups)) "group",
      group.label = if (!is.null(fit$groups)) paste(model$groups),
      sampling.weights = if (!is.null(options$weights)) "weight",
      cluster = if (!is.null(options$cluster)) "cluster",
      ordered = model$ordinal,
      parameterization = if (is_ordinal(fit)) model$parameterization
    )
  }
  found$information <- if (!is_ordinal(fit)) "observed"
  if (is_ordinal(fit) && length(model$variables$covariates) > 0L) {
    found$baseline.conditional.x.free.slopes <- FALSE
  }
  found[lengths(found) > 0L]
}

#' @export
print.longfactor_lavaan <- function(x, ...) {
  check_print_options(...)
  cat(x$model)
  writeLines("# Run it with do.call(lavaan::lavaan, x).")
  invisible(x)
}
