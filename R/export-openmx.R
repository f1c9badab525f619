# OpenMx models in RAM form. `model` is a list as export_model() returns it, and `fit` a fit.

#' @rdname as_lavaan
#' @export
as_openmx <- function(fit) {
  fit <- as_fit(fit)
  functions <- setdiff(
    expression_functions,
    c("expm1", "log2", "log10", "pnorm", "dnorm", "plogis")
  )
  model <- export_model(fit, functions = functions)
  rlang::check_installed("OpenMx")
  check_expressible(
    "OpenMx",
    c(
      "least squares" = is_least_squares(fit$options),
      calls_other_functions(model, functions),
      "the logit link" = fit$options$link == "logit"
    )
  )
  names <- paste0("Component_", seq_len(count_components(fit)))
  parts <- Map(openmx_component, names, seq_along(names), list(model), list(fit))
  conditions <- model$conditions
  constraints <- Map(
    OpenMx::mxConstraintFromString,
    paste(conditions$expression, ifelse(conditions$is_equality, "== 0", "> 0"), recycle0 = TRUE),
    paste0("Constraint_", seq_along(conditions$expression), recycle0 = TRUE)
  )
  for (note in model$omitted) {
    inform("left_out", paste0(note, "."))
  }
  algebras <- c(model$constraints, model$definitions)
  algebras <- unname(Map(OpenMx::mxAlgebraFromString, algebras, names(algebras)))
  if (length(parts) == 1L) {
    name <- if (length(model$constraints) > 0L) "longfactor" else names
    return(OpenMx::mxModel(parts[[1L]], algebras, unname(constraints), name = name))
  }
  mixture <- function(group) {
    own <- group_of(seq_along(names), fit) == group
    c(unname(parts[own]), openmx_mixture(names[own], model, fit, group))
  }
  groups <- paste0("Group_", seq_along(fit$groups))
  joint <- if (!is_mixture(fit)) {
    c(unname(parts), OpenMx::mxFitFunctionMultigroup(names))
  } else if (is.null(fit$groups)) {
    mixture(1L)
  } else {
    mixtures <- lapply(seq_along(groups), function(group) {
      OpenMx::mxModel(groups[group], mixture(group))
    })
    c(mixtures, OpenMx::mxFitFunctionMultigroup(groups))
  }
  OpenMx::mxModel("longfactor", algebras, unname(constraints), unlist(joint))
}

#' @param name A string.
#' @param component The number of a group or class.
#' @noRd
openmx_component <- function(name, component, model, fit) {
  rows <- take_rows(model$table, model$table$group == component & !model$table$membership)
  rows$free <- rows$parameter > 0L & !rows$multiple
  rows$label[rows$multiple] <- paste0("longfactor.", rows$label[rows$multiple], "[1,1]")
  rows$label[rows$own > 0L] <- paste0("data.own", rows$own[rows$own > 0L])
  rows$label[!nzchar(rows$label)] <- NA
  path <- function(keep, from, to, arrows) {
    if (any(keep)) {
      OpenMx::mxPath(
        from[keep],
        to[keep],
        "single",
        arrows,
        rows$free[keep],
        rows$estimate[keep],
        rows$label[keep]
      )
    }
  }
  variables <- model$variables
  raw <- !is.null(model$data)
  parts <- list(
    path(rows$op == "=~", rows$lhs, rows$rhs, 1L),
    path(rows$op == "~", rows$rhs, rows$lhs, 1L),
    path(rows$op == "~~", rows$lhs, rows$rhs, 2L),
    path(rows$op == "~1", rep("one", length(rows$op)), rows$lhs, 1L),
    if (fit$options$means && !any(rows$op == "~1")) {
      OpenMx::mxPath("one", variables$outcomes[1L], free = FALSE, values = 0)
    },
    if (raw) {
      openmx_persons(component, model, fit)
    } else {
      openmx_moments(model$moments[[component]], variables, fit)
    },
    lapply(model$ordinal, function(item) {
      cuts <- take_rows(rows, rows$op == "|" & rows$lhs == item)
      cuts <- take_rows(cuts, order(cuts$estimate))
      OpenMx::mxThreshold(item, length(cuts$op), cuts$free, cuts$estimate, cuts$label)
    }),
    OpenMx::mxFitFunctionML(vector = is_mixture(fit))
  )
  OpenMx::mxModel(
    name,
    unlist(parts),
    type = "RAM",
    manifestVars = c(variables$outcomes, if (!raw) variables$covariates),
    latentVars = c(variables$latents, if (raw) variables$covariates)
  )
}

#' Raw data, with the covariates as definition variables, so the likelihood is conditional on them
#' @inheritParams openmx_component
#' @noRd
openmx_persons <- function(component, model, fit) {
  data <- if (is.null(fit$groups)) {
    model$data
  } else {
    model$data[model$data$group == group_of(component, fit), ]
  }
  data[] <- lapply(data, as.double)
  data[model$ordinal] <- lapply(data[model$ordinal], function(x) {
    OpenMx::mxFactor(x, sort(unique(x)))
  })
  covariates <- model$variables$covariates
  list(
    OpenMx::mxData(
      data,
      "raw",
      weight = if (is.null(data[["weight"]]) || is_mixture(fit)) NA_character_ else "weight"
    ),
    if (length(covariates) > 0L) {
      OpenMx::mxPath("one", covariates, free = FALSE, labels = paste0("data.", covariates))
    }
  )
}

#' Summary data, with the covariates' moments fixed at the sample's
#' @param moments A list with `cov`, `means` and `n`.
#' @param variables A list of character vectors.
#' @noRd
openmx_moments <- function(moments, variables, fit) {
  means <- fit$options$means
  covariates <- variables$covariates
  cov <- moments$cov[covariates, covariates, drop = FALSE] * (moments$n - 1) / moments$n
  list(
    OpenMx::mxData(moments$cov, "cov", if (means) moments$means else NA, moments$n),
    if (length(covariates) > 0L) {
      list(
        OpenMx::mxPath(
          covariates,
          connect = "unique.pairs",
          arrows = 2L,
          free = FALSE,
          values = cov[lower.tri(cov, TRUE)]
        ),
        if (means) {
          OpenMx::mxPath("one", covariates, free = FALSE, values = moments$means[covariates])
        }
      )
    }
  )
}

#' The classes' log odds, and the mixture of the components
#' @param names A character vector of one group's components.
#' @param group That group's number.
#' @noRd
openmx_mixture <- function(names, model, fit, group) {
  rows <- take_rows(model$table, model$table$membership & group_of(model$table$group, fit) == group)
  predictors <- setdiff(rows$rhs, "")
  shape <- function(values, last) {
    rbind(matrix(values, fit$classes - 1L, byrow = TRUE), last, deparse.level = 0L)
  }
  odds <- OpenMx::mxMatrix(
    "Full",
    free = shape(rows$parameter > 0L, FALSE),
    values = shape(rows$estimate, 0),
    labels = shape(rows$label, NA),
    name = "Class_odds"
  )
  data <- model$data[(model$data[["group"]] %||% 1L) == group, ]
  data[] <- lapply(data, as.double)
  if (!is.null(data[["weight"]])) {
    return(list(odds, openmx_weighted_mixture(names, data, predictors)))
  }
  list(
    OpenMx::mxData(data, "raw"),
    odds,
    OpenMx::mxMatrix(
      "Full",
      length(predictors) + 1L,
      1L,
      FALSE,
      1,
      c(NA, paste0("data.", predictors, recycle0 = TRUE)),
      name = "Class_predictors"
    ),
    OpenMx::mxAlgebraFromString("Class_odds %*% Class_predictors", name = "Class_weights"),
    OpenMx::mxExpectationMixture(names, "Class_weights", scale = "softmax"),
    OpenMx::mxFitFunctionML()
  )
}

#' The weighted deviance as an algebra, since OpenMx's own mixture ignores sampling weights
#' @inheritParams openmx_mixture
#' @param data A data frame with a `weight`.
#' @param predictors A character vector: the columns that predict the classes.
#' @noRd
openmx_weighted_mixture <- function(names, data, predictors) {
  constant <- function(values, name) OpenMx::mxMatrix("Full", values = unname(values), name = name)
  densities <- paste0("cbind(", paste0(names, ".fitfunction", collapse = ", "), ")")
  mixed <- paste0("((Class_weights * ", densities, ") %*% Ones) / (Class_weights %*% Ones)")
  list(
    constant(cbind(1, as.matrix(data[predictors])), "Class_predictors"),
    constant(as.matrix(data["weight"]), "Weights"),
    constant(matrix(1, length(names)), "Ones"),
    OpenMx::mxAlgebraFromString("exp(Class_predictors %*% t(Class_odds))", name = "Class_weights"),
    OpenMx::mxAlgebraFromString(paste0("-2 * sum(Weights * log(", mixed, "))"), name = "Deviance"),
    OpenMx::mxFitFunctionAlgebra("Deviance", numObs = nrow(data))
  )
}
