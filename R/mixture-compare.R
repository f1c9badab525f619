#' Compare numbers of classes, and ways in which they differ
#'
#' Fits each variant with each number of classes, and lays the results out like Grimm and Ram's
#' Table 3. Each model may have these flags:
#' * `boundary`: a variance is 0, or a covariance matrix singular. This is common in growth
#'   mixtures, and the solution is proper, so the model can still be the best.
#' * `unreplicated`: only one start reached the solution.
#' * `untrustworthy`: the standard errors cannot be trusted, because the fit did not converge, the
#'   likelihood is flat, or the data do not hold that many classes.
#'
#' The `best` model has the lowest BIC among those that are neither unreplicated nor untrustworthy.
#' If one of those others has a BIC that is lower by 10 or more, no model is marked, and a note
#' says what to try. Nor is a mixture marked if it takes an item as normal that is plainly a count,
#' has at most seven values, or piles up at a floor or ceiling, because such items fake classes.
#'
#' @inheritParams sogmm
#' @param classes An integer vector: the numbers of classes.
#' @param variants A named list, with a list of further arguments for each variant. A variant with
#'   one `shape` for each class is fitted only with that many. The one-class model is fitted once
#'   for variants that differ only in `vary`.
#' @param using The fitting function: [sogmm()], or another that takes `classes`.
#' @param ... Passed to it for every model.
#' @return A data frame with a row for each model: `variant`, `classes`, `npar`, `logLik`, `AIC`,
#'   `BIC`, `ABIC`, `entropy`, the classes' `sizes`, the adjusted [lmr_test()]'s `lmr.p.value` where
#'   the table has the model with a class fewer, the flags, and `best`. `attr(x, "fits")` holds the
#'   fits, in the same order.
#' @examples
#' set.seed(1)
#' children <- panel(simulated_externalizing, id = "id", times = c(0, 2, 3, 4))
#' compare_classes(
#'   list(externalizing = c("mother", "father", "teacher")), children,
#'   classes = 1:2,
#'   variants = list(M1 = list(), M2 = list(vary = c("means", "covariances")))
#' )
#' @export
compare_classes <- function(
  model,
  data,
  ...,
  classes = 1:4,
  variants = list(model = list()),
  using = sogmm
) {
  check_given(c(model = !missing(model), data = !missing(data)))
  if (!is.function(using) || length(classes) == 0L) {
    refuse(
      "bad_argument",
      "{.arg using} must be a fitting function, and {.arg classes} some counts."
    )
  }
  lapply(classes, check_count, "classes", 1L)
  shared <- list(...)
  # Mixtures need the likelihood, so one class of ordinal items must not default to WLSMV.
  if (any(c("estimator", "...") %in% names(formals(using)))) {
    shared$estimator <- shared[["estimator"]] %||% "ML"
  }
  models <- model_grid(variants, sort(unique(classes)), shared)
  fits <- say_once(lapply(models$arguments, function(arguments) {
    fit <- do.call(function(...) using(model, data, ...), arguments, quote = TRUE)
    if (is_least_squares(fit$options)) {
      refuse(
        "bad_argument",
        "Numbers of classes are compared by the likelihood, which {fit$options$estimator} lacks.",
        i = "Give {.code estimator = \"ML\"}."
      )
    }
    fit
  }))
  table <- cbind(variant = models$variant, do.call(rbind, lapply(fits, class_summary)))
  smaller <- match(lapply(models$arguments, with_classes, -1L), models$arguments)
  testable <- !table$untrustworthy & vapply(fits, combines, NA, "class_tests")
  for (k in which(testable & testable[smaller])) {
    table$lmr.p.value[k] <- lmr_table(fits[[k]], fits[[smaller[k]]])$p.value[2L]
  }
  doubtful <- table$unreplicated | table$untrustworthy
  chosen <- which(!doubtful)[which.min(table$BIC[!doubtful])]
  table$best <- seq_along(fits) %in% chosen & table$BIC < min(table$BIC) + decisive_bic
  unsuited <- if (any(table$best & table$classes > 1L)) describe_unsuited(fits[[chosen]])
  table$best <- table$best & is.null(unsuited)
  notes <- c(
    unsuited %||% describe_choice(table),
    if (length(unique(vapply(fits, stats::nobs, 0))) > 1L) {
      "The models have different persons, so their criteria do not compare."
    },
    describe_data(fits[[1L]])
  )
  new_report(
    table,
    notes = notes,
    fits = stats::setNames(fits, paste(table$variant, table$classes)),
    kind = "class_comparison"
  )
}

# A difference in BIC of this size is very strong evidence, on Kass and Raftery's scale.
decisive_bic <- 10

#' Why a mixture's classes may come from its items' distributions, and the family to fit; or `NULL`
#' @param fit A fit.
#' @noRd
describe_unsuited <- function(fit) {
  outcomes <- fit$variables$outcomes
  normal <- setdiff(outcomes, c(names(fit$options$categories), names(fit$options$family)))
  items <- if (is.null(fit$design)) normal else item_of(normal, fit$data$columns)
  scores <- split(model_data(fit)$columns[normal], in_order(items))
  advice <- unlist(lapply(scores, function(own) plain_family(unlist(own, use.names = FALSE))))
  if (length(advice) > 0L) {
    paste0(
      "No model is marked as best, because items that are not normal can fake classes. ",
      paste0("The item ", names(advice), " ", advice, ".")[!duplicated(advice)] |>
        paste(collapse = " ")
    )
  }
}

#' What to try, if the model with the lowest BIC has a flag
#' @param table A data frame, as `compare_classes()` returns it.
#' @noRd
describe_choice <- function(table) {
  lowest <- table[which.min(table$BIC), ]
  several <- length(unique(table$variant)) > 1L
  advice <- if (lowest$untrustworthy) {
    "its estimates cannot be trusted. Print that fit to see why, and try a simpler model for it"
  } else if (lowest$unreplicated) {
    "only one start reached it. Try again with more `starts`"
  } else if (lowest$boundary) {
    "it is on a boundary. Print that fit to see which variance is not needed, and try it without"
  }
  paste0(
    if (!any(table$best)) "No model is marked as best. ",
    "The ",
    lowest$classes,
    "-class model",
    if (several) paste(" of", lowest$variant),
    " has the lowest BIC, but ",
    advice,
    "."
  )[!is.null(advice)]
}

#' The variants' names, and the arguments of each model to fit
#' @inheritParams compare_classes
#' @param common A list of arguments.
#' @noRd
model_grid <- function(variants, classes, common) {
  named <- function(x) is.list(x) && (length(x) == 0L || is_names(names(x)))
  if (!is_names(names(variants)) || !all(vapply(variants, named, NA)) || !named(common)) {
    refuse("bad_argument", "{.arg variants} must be a named list of lists of named arguments.")
  }
  grid <- expand.grid(
    variant = names(variants),
    classes = as.integer(classes),
    stringsAsFactors = FALSE
  )
  arguments <- unname(Map(
    function(variant, classes) {
      common[names(variants[[variant]])] <- variants[[variant]]
      shape <- common[["shape"]]
      by_class <- length(shape) > 1L && !is.numeric(shape) && is.null(names(shape))
      if (!by_class || length(shape) == classes) with_classes(c(common, classes = classes), 0L)
    },
    grid$variant,
    grid$classes
  ))
  keep <- lengths(arguments) > 0L & !duplicated(arguments)
  if (!any(keep)) {
    refuse("bad_argument", "No number of {.arg classes} suits the {.arg shape}.")
  }
  list(variant = grid$variant[keep], arguments = arguments[keep])
}

#' Arguments for a number of classes; for one class, without those that concern only classes
#' @param arguments A list.
#' @param change A whole number to add to its `classes`.
#' @noRd
with_classes <- function(arguments, change) {
  arguments$classes <- arguments$classes + change
  arguments[arguments$classes > 1L | !names(arguments) %in% c("vary", "starts")]
}

#' @param fit A fit.
#' @noRd
class_summary <- function(fit) {
  results <- fit$results
  sizes <- results$classification$counts %||% stats::nobs(fit)
  data.frame(
    classes = length(sizes),
    glance(fit)[c("npar", "logLik", "AIC", "BIC", "ABIC")],
    entropy = results$classification$entropy %||% NA_real_,
    sizes = paste(format_fixed(sizes, 0L), collapse = ", "),
    lmr.p.value = NA_real_,
    boundary = is_on_boundary(fit),
    unreplicated = !is.null(describe_search(fit)),
    untrustworthy = !results$converged || length(results$undetermined) > 0L
  )
}
