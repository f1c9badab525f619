#' Likert, count and censored items
#'
#' Every fitting function takes items that are not normal, alone or mixed. Say which they are with
#' `ordered` and `family`. Treating them as normal understates their correlations, and can make one
#' population look like several classes.
#'
#' @details
#' Each item has a *latent response*, which the model describes as it would a normal item. The
#' family says how the score follows from it, and so what the estimates mean.
#'
#' | Scores | Give | The estimates are in |
#' |---|---|---|
#' | A few ordered answers, or yes and no | `ordered = TRUE` | standard normal units |
#' | The same, for odds ratios | `ordered = TRUE, link = "logit"` | log odds |
#' | Many at a floor or a ceiling | `family = "censored", limits = c(0, 30)` | the item's own unit |
#' | Counts | `family = "poisson"` | logarithms of the rate |
#' | Counts that vary more than that | `family = "negative_binomial"` | logarithms of the rate |
#'
#' For counts with extra zeros, put `zero_inflated_` before either of the last two.
#' [expected_scores()] turns a fit back into mean scores, beside the observed ones.
#'
#' A negative binomial count with mean m has the variance m + `dispersion` times m squared. A
#' zero-inflated one is 0 with the chance `inflation`, whatever the person's factors. Both are at
#' least 0. Over waves, a dispersion is free or equal as a residual variance would be. An inflation
#' is the same at every wave, and differs between classes and groups.
#'
#' A score that differs from a limit only by rounding, such as 2.3026 from `log(10)`, is censored.
#' For a count's exposure, write `offset(log(days))` among the predictors: see [formulas].
#'
#' A count's latent response has no residual, unless the syntax gives it a variance or a covariance.
#' In [mmod()] and [fit_twin()] it has the residuals that those models are about. No path can start
#' at a count or a logit item. A path from a probit or censored item starts at its latent response.
#'
#' Maximum likelihood uses every score that a person has, so it stays right when dropout depends on
#' earlier answers. Its integral is exact, or nearly so, and `summary()` says how it was taken and
#' how close it is. One class of probit, censored and normal items has a test of fit, for up to 50
#' items. Compare other models with [anova()][anova.longfactor_fit()] or the BIC.
#' @examples
#' set.seed(1)
#' level <- rnorm(300, 27, 2)
#' exams <- data.frame(score = sapply(0:3, function(year) pmin(30, rnorm(300, level - year))))
#' sogmm(list(score = "score"), exams, family = "censored", limits = c(NA, 30))
#' @name families
NULL


count_families <- list(
  poisson = character(),
  negative_binomial = "dispersion",
  zero_inflated_poisson = "inflation",
  zero_inflated_negative_binomial = c("dispersion", "inflation")
)

family_names <- c("normal", "censored", names(count_families))

#' An argument's value for each column, or `NULL` where it gives none
#' @param value A vector or a list: one value for all items, or values named by item or column.
#' @inheritParams with_items
#' @noRd
by_column <- function(value, columns) {
  if (is.null(names(value))) {
    return(rep(list(value), length(columns)))
  }
  check_present(names(value), union(rownames(columns), columns), "modelled item")
  own <- match(columns, names(value))
  as.list(value)[ifelse(is.na(own), match(rownames(columns)[row(columns)], names(value)), own)]
}

#' The `family` of each column that is neither normal nor ordinal, and the `limits` of censored ones
#' @param limits The user's `limits` argument.
#' @inheritParams with_items
#' @param ordinal A character vector: the columns that are ordinal.
#' @noRd
find_families <- function(family, limits, columns, ordinal) {
  if (is.null(family) && is.null(limits)) {
    return(NULL)
  }
  check_family_names(family)
  found <- unlist(stats::setNames(by_column(family, columns), columns))
  both <- intersect(names(found), ordinal)
  if (length(both) > 0L && (!is.null(names(family)) || length(both) == length(columns))) {
    refuse(
      "bad_argument",
      "{.val {both}} cannot be ordinal and have a {.arg family} too.",
      i = "Leave out {.arg ordered}, and convert an ordered factor to numbers."
    )
  }
  found <- found[found != "normal" & !names(found) %in% ordinal]
  check_limit(length(columns) * (length(found) > 0L), "outcomes beside counts or censored items")
  censored <- names(found)[found == "censored"]
  check_effect("limits", length(censored) == 0L && !is.null(limits), "a censored item")
  given <- if (is.list(limits)) limits else unname(limits)
  limits <- stats::setNames(by_column(given, columns), columns)[censored]
  if (length(found) > 0L) list(family = found, limits = Map(checked_limits, limits, censored))
}

#' @param family The user's `family` argument.
#' @noRd
check_family_names <- function(family) {
  is_named <- is_names(names(family)) && !anyDuplicated(names(family))
  if (!is.null(family) && !(is.character(family) && (is_named || length(family) == 1L))) {
    refuse("bad_argument", "{.arg family} must be one string, or strings that are named by item.")
  }
  lapply(unname(family), check_choice, "family", family_names)
}

#' An item's floor and ceiling, infinite where it has none
#' @param limits The user's limits for it.
#' @param name A string: its column.
#' @noRd
checked_limits <- function(limits, name) {
  usable <- is.numeric(limits) && length(limits) == 2L && any(is.finite(limits))
  ends <- if (usable) ifelse(is.na(limits), c(-Inf, Inf), limits)
  if (!usable || ends[1L] >= ends[2L]) {
    refuse(
      "bad_argument",
      "The censored item {.val {name}} needs {.arg limits}: its floor, and then its ceiling.",
      i = "Give {.code c(0, 30)} for both, or {.code c(NA, 30)} for a ceiling alone."
    )
  }
  as.double(ends)
}

#' Refuse a score that an item's family cannot have
#' @param scores A list of numeric vectors, named by column.
#' @param limits A list with each censored item's limits, and `NULL` for each count.
#' @noRd
check_family_scores <- function(scores, limits) {
  for (k in seq_along(scores)) {
    own <- scores[[k]]
    ends <- limits[[k]] %||% c(0, .Machine$integer.max)
    is_count <- is.null(limits[[k]])
    row <- which(own < ends[1L] | own > ends[2L] | is_count & own != round(own))[1L]
    if (!is.na(row)) {
      refuse(
        "bad_variable",
        "{.val {names(scores)[k]}} is {own[row]} in row {row}.",
        x = if (is_count) {
          "A count is a whole number from 0 to 2 billion."
        } else {
          "That is beyond its {.arg limits}, {ends[1L]} and {ends[2L]}."
        },
        i = "Correct it, or give missing codes as {.arg na} in {.fn panel}."
      )
    }
  }
}

#' Each outcome's family, as the engine takes it
#' @param fit A fit, or a specification.
#' @noRd
item_families <- function(fit) {
  options <- fit$options
  outcomes <- fit$variables$outcomes
  families <- as.list(ifelse(outcomes %in% names(options$categories), options$link, "normal"))
  families[match(names(options$family), outcomes)] <- as.list(unname(options$family))
  families[match(names(options$limits), outcomes)] <- lapply(options$limits, function(ends) {
    list(censored = list(lower = ends[1L], upper = ends[2L]))
  })
  families
}

#' Whether every item is normal
#' @inheritParams item_families
#' @noRd
is_normal <- function(fit) {
  options <- .subset2(fit, "options")
  is.null(options$categories) && is.null(options$family)
}

#' @param options A list, as `with_items()` settles it.
#' @noRd
count_columns <- function(options) {
  as.character(names(options$family)[options$family != "censored"])
}

#' The columns whose residuals are not normal, and so cannot covary
#' @inheritParams count_columns
#' @noRd
shaped_columns <- function(options) {
  c(count_columns(options), if (identical(options$link, "logit")) names(options$categories))
}

#' The items that are not normal, in words
#' @inheritParams item_families
#' @noRd
describe_families <- function(fit) {
  options <- fit$options
  titles <- sub("poisson", "Poisson", sub("zero ", "zero-", chartr("_", " ", options$family)))
  titles <- paste(titles, "counts", recycle0 = TRUE)
  titles[options$family == "censored"] <- vapply(options$limits, FUN.VALUE = "", function(ends) {
    paste("items censored at", paste(format_times(ends[is.finite(ends)]), collapse = " and "))
  })
  c(if (is_ordinal(fit)) paste("ordinal items with the", options$link, "link"), unique(titles))
}

#' The family that some scores plainly need, as an argument to give; `NULL` if they could be normal
#' @param scores A numeric vector.
#' @noRd
plain_family <- function(scores) {
  scores <- scores[!is.na(scores)]
  values <- sort(unique(scores))
  shares <- tabulate(match(scores, values)) / length(scores)
  skew <- mean((scores - mean(scores))^3) / stats::sd(scores)^3
  is_whole <- values[1L] >= 0 && all(values == round(values))
  # A normal item's lowest and highest scores are rare.
  piled <- c(shares[1L], rev(shares)[1L]) > pmax(0.05, c(shares[2L], rev(shares)[2L]))
  if (length(values) <= 7L) {
    "has few values: give `ordered = TRUE`"
  } else if (is_whole && values[1L] <= 1 && skew > 1 && !piled[2L]) {
    "looks like a count: give `family = \"negative_binomial\"`, or \"poisson\""
  } else if (any(piled)) {
    ends <- ifelse(piled, format_times(range(values)), "NA")
    paste0("piles up at a limit: give `family = \"censored\", limits = c(", toString(ends), ")`")
  }
}
