#' @section Threads:
#' `options(longfactor.threads = 2)` sets the number of threads; by default every core is used.
#' Results do not depend on it.
#'
#' @section Conditions:
#' Errors inherit from `longfactor_error`, warnings from `longfactor_warning` and messages from
#' `longfactor_message`. Each has a more specific class before that one, such as
#' `longfactor_unidentified`.
#'
#' @eval document_conflicts()
#'
#' @section Limits:
#' A model has at most 600 observed variables, 500 factors, 3,000 free parameters, 1,000
#' constraints, 100 groups and 20 classes.
#' A panel has at most 1,000 waves, and a matrix of moments at most 2,000 rows.
#' Ordinal items have at most 20 categories, and a model at most 200 outcomes unless all are normal.
#' A model has at most 300,000 terms over its groups or classes, and its syntax 4,000 names. A study
#' has at most 10 million replications in all, and simulated data 200 million scores.
#' [trajectories()] gives at most 5,000 points on its curves.
#' @keywords internal
#' @useDynLib longfactor, .registration = TRUE
"_PACKAGE"

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment
