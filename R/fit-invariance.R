#' Test whether a scale measures the same thing over waves, groups or orders of change
#'
#' Fits a ladder of models that hold more and more of the items' parameters equal, and tests each
#' step against the one before. A test for each item shows where a step's misfit lies, and
#' [noninvariance()] then says how much it matters.
#'
#' @details
#' Over waves and groups, the `"configural"` model has the same pattern everywhere. The `"weak"`
#' step adds equal loadings, the `"strong"` step equal intercepts, and the `"strict"` step equal
#' residual variances. Items with four or more categories have a step for equal thresholds first.
#' With a binary item, thresholds, loadings and intercepts can only be tested together, in the
#' strong step. The fits are those of [longitudinal_cfa()], or of [fit_sem()] if the data have one
#' occasion.
#'
#' Over orders, the question is that of [mmod()]: do the items load on change as they do on level?
#' Its one step makes the loadings equal at all orders, or at those that `equal_loadings` lists.
#'
#' With `search = TRUE`, each step frees the item with the smallest p-value and is fitted again, for
#' as long as that p-value is below `alpha` divided by the numbers of items and steps. If the scale
#' is invariant apart from the items that are found, the chance of freeing a sound item is then
#' about `alpha`. The search assumes that most items are sound. The steps' own p-values do not allow
#' for it.
#'
#' A step that does not converge, or cannot be fitted, raises a warning and has `NA` for its test
#' and its indices. The next step is then tested against the last one that converged.
#'
#' @inheritParams longitudinal_cfa
#' @param data A [panel()], wide data with columns such as `calm_1` and `calm_2`, or data with one
#'   column for each item and a `group`. [moments()] of either kind will do.
#' @param ... Passed to the function that fits the steps, such as `group` or `ordered`.
#' @param over A character vector: what is compared. By default the `"waves"` and the `"groups"`, as
#'   far as the data have them. Name one to fit the other apart, or give `"orders"`.
#' @param search `TRUE` or `FALSE`: whether to look for the items that differ, and free them.
#' @param alpha A number between 0 and 1: the search's error rate.
#' @return A data frame with a row for each `step`: its fit, then the difference test
#'   (`statistic`, `df.diff`, `p.value`) and `cfi.diff`. `attr(x, "fits")` holds the fits by step,
#'   and `attr(x, "partial")` the items that are free in the last of them.
#'
#'   `tidy(x, details = TRUE)` has the score test of freeing what each `step` added for each `item`.
#'   `p.holm` is adjusted for the number of items. Where a test frees one parameter, `epc` is that
#'   parameter's expected change. After a search, an item that was `freed` has the test that freed
#'   it.
#' @examples
#' ext <- list(externalizing = c("mother", "father", "teacher"))
#' invariance(ext, seccyd_externalizing)
#' invariance(ext, seccyd_externalizing, partial = list(intercepts = "teacher"))
#'
#' tests <- list(visual = c("x1", "x2", "x3"), verbal = c("x4", "x5", "x6"))
#' invariance(tests, lavaan::HolzingerSwineford1939, group = "school", search = TRUE)
#'
#' mood <- list(negative = c("nervous", "down", "depressed"), positive = c("calm", "happy"))
#' invariance(mood, nlsy97_depression, over = "orders")
#' @export
invariance <- function(
  model,
  data,
  ...,
  over = NULL,
  partial = NULL,
  search = FALSE,
  alpha = 0.05
) {
  check_given(c(model = !missing(model), data = !missing(data)))
  if (any(c("invariance", "group_equal") %in% ...names())) {
    refuse("bad_argument", "{.fn invariance} fits every level; {.fn longitudinal_cfa} fits one.")
  }
  check_flag(search, "search")
  check_level(alpha, "alpha")
  check_effect("alpha", !missing(alpha) && !search, "{.code search = TRUE}")
  ladder <- new_ladder(model, data, list(...), over)
  sequence <- say_once(fit_steps(ladder, partial, if (search) alpha))
  fits <- Filter(Negate(rlang::is_condition), sequence$results)
  is_converged <- vapply(sequence$results, is_converged_step, NA)
  steps <- names(is_converged)
  tests <- if (any(is_converged)) {
    difference_tests(sequence$results[is_converged], steps[is_converged][-1L])
  }
  indices <- do.call(bind_rows, unname(lapply(fits, glance)))
  fit_index <- match(steps, names(fits))
  indices <- c(
    take_rows(indices[c("npar", "df")], fit_index),
    take_rows(indices[step_indices], replace(fit_index, !is_converged, NA))
  )
  test_index <- match(steps, steps[is_converged][-1L])
  differences <- lapply(stats::setNames(nm = c("statistic", "df.diff", "p.value")), function(name) {
    as.double(tests$columns[[name]])[test_index]
  })
  table <- c(
    list(step = steps),
    indices[union(c("npar", "chisq", "df"), step_indices)],
    differences,
    list(cfi.diff = diff(indices$cfi[is_converged])[test_index])
  )
  details <- do.call(bind_rows, c(list(no_item_tests), sequence$tests))
  details$epc <- if (!all(is.na(details$epc))) details$epc
  details$freed <- if (search) details$freed
  failures <- format_step_failures(sequence$results)
  if (length(failures) > 0L) {
    warn("not_converged", paste(failures, collapse = "\n"))
  }
  report <- new_report(
    list2DF(table),
    paste("Measurement invariance over", paste(ladder$over, collapse = " and ")),
    c(
      failures,
      describe_partial(list(arguments = sequence["partial"])),
      if (search && !any(details$freed) && all(is_converged)) {
        "The search found no item that differs."
      },
      sequence$notes,
      describe_absent(fits[[1L]]),
      describe_data(fits[[1L]]),
      tests$notes,
      describe_each(sequence$results[is_converged])
    ),
    list2DF(details),
    "Score tests of freeing one item",
    fits,
    kind = "ladder"
  )
  structure(report, over = ladder$over, partial = sequence$partial)
}

# The columns of `glance()` that only a converged step has.
step_indices <- c("chisq", "cfi", "tli", "rmsea", "srmr", "AIC", "BIC")

no_item_tests <- list(
  step = character(),
  item = character(),
  statistic = numeric(),
  df = integer(),
  p.value = numeric(),
  p.holm = numeric(),
  epc = numeric(),
  freed = logical()
)

#' The value of `code`, or the error if it is one that a model's other steps need not share
#' @param code An expression.
#' @noRd
catch_step_error <- function(code) {
  classes <- paste0(
    "longfactor_",
    c(
      "unidentified",
      "singular_model",
      "not_converged",
      "unmet_constraints",
      "inadmissible",
      "bad_variable"
    )
  )
  tryCatch(code, longfactor_error = function(error) {
    if (inherits(error, classes)) error else stop(error)
  })
}

#' @param result A step's fit, or its error.
#' @noRd
is_converged_step <- function(result) {
  !rlang::is_condition(result) && result$results$converged
}

#' A sentence or two on each step that has no test
#' @param results A list of fits or errors, named by step.
#' @noRd
format_step_failures <- function(results) {
  steps <- names(results)
  is_converged <- vapply(results, is_converged_step, NA)
  vapply(which(!is_converged), USE.NAMES = FALSE, FUN.VALUE = "", function(index) {
    earlier <- steps[is_converged & seq_along(steps) < index]
    is_skipped <- length(earlier) > 0L && isTRUE(is_converged[index + 1L])
    paste0(
      "The ",
      steps[index],
      if (rlang::is_condition(results[[index]])) {
        paste(" step could not be fitted:", cli::ansi_strip(rlang::cnd_header(results[[index]])))
      } else {
        " step did not converge, so it has no test or indices."
      },
      if (is_skipped) {
        paste(" The", steps[index + 1L], "step is tested against the", rev(earlier)[1L], "step.")
      }
    )
  })
}

#' What a ladder compares, and how it fits a step
#' @inheritParams invariance
#' @param arguments A list of the user's other arguments.
#' @return A list: `over`, and `fit`, a function of a step's name and the items that are exempt.
#' @noRd
new_ladder <- function(model, data, arguments, over) {
  fit_by <- function(builder, ...) {
    own <- list(...)
    do.call(builder, c(list(model, data), arguments[!names(arguments) %in% names(own)], own), TRUE)
  }
  if (identical(over, "orders")) {
    orders <- arguments$equal_loadings
    fit <- function(step, partial, configural) {
      if (step == "configural") {
        return(fit_by(mmod, equal_loadings = NULL))
      }
      fit_by(
        mmod,
        equal_loadings = orders %||% (seq_along(configural$design$orders) - 1L),
        partial = partial
      )
    }
    return(list(over = over, fit = fit))
  }
  source <- data_source(data)
  groups <- find_groups(source, arguments[["group"]])$labels
  groups <- if (length(groups) > 1L) groups
  rows <- measurement_rows(model, count_groups(groups), "model")
  variables <- classify_variables(rows)
  is_once <- all(variables$outcomes %in% source_names(source))
  over <- over %||% c(if (!is_once) "waves", if (!is.null(groups)) "groups")
  if (is_once && !identical(over, "groups")) {
    refuse(
      "bad_data",
      "The data have one column for each item, so only a {.arg group} can be compared.",
      i = "For long data, name the id and the waves in {.fn panel}."
    )
  }
  if (is.character(over) && "orders" %in% over) {
    refuse("bad_argument", "Orders are compared alone: give {.code over = \"orders\"}.")
  }
  classes <- class_count(arguments[["classes"]], source)
  check_over(over, c("waves", "groups"), list(groups = groups, classes = classes))
  check_first_order(rows, variables)
  fit <- function(step, partial, configural) {
    if (!is_once) {
      return(fit_by(longitudinal_cfa, invariance = step, partial = partial, over = over))
    }
    equal <- if (step != "configural") invariance_levels[[step]]
    scaling <- arguments[["scaling"]] %||%
      if (length(marked_factors(rows)) > 0L) "marker" else "variance"
    fit_by(fit_sem, group_equal = equal, partial = if (!is.null(equal)) partial, scaling = scaling)
  }
  list(over = over, fit = fit)
}

#' Fit each step, and with an `alpha` free the items that differ
#' @param ladder A list, as `new_ladder()` returns it.
#' @inheritParams invariance
#' @return A list: `results`, with each step's fit or error; each step's item `tests`; the final
#'   `partial`; and `notes`.
#' @noRd
fit_steps <- function(ladder, partial, alpha) {
  is_over_orders <- identical(ladder$over, "orders")
  configural <- catch_step_error(ladder$fit("configural", partial))
  # Any fit shows which steps the items allow, and every kind of item allows the strong one.
  example <- configural
  if (rlang::is_condition(example) && !is_over_orders) {
    example <- tryCatch(ladder$fit("strong", partial), longfactor_error = identity)
  }
  if (rlang::is_condition(example)) {
    stop(configural)
  }
  steps <- if (is_over_orders) "weak" else invariance_steps(example)[-1L]
  sequence <- list(results = list(configural = configural), tests = list())
  for (step in steps) {
    freed <- list()
    repeat {
      fit <- catch_step_error(ladder$fit(step, partial, configural))
      tests <- if (rlang::is_condition(fit)) no_item_tests else item_tests(fit, step, ladder$over)
      differs <- tests$p.value * sum(!is.na(tests$p.value)) * length(steps) < alpha %||% 0
      # Two items that are all that links a factor have one test between them.
      is_tied <- rowSums(
        abs(outer(tests$statistic, tests$statistic, "/") - 1) < 1e-4,
        na.rm = TRUE
      ) >
        1
      worst <- which(differs & !is_tied)[1L]
      if (is.na(worst)) {
        break
      }
      tests$freed[worst] <- TRUE
      freed <- c(freed, list(take_rows(tests, worst)))
      for (kind in list_freed_kinds(fit, step, tests$item[worst])) {
        partial <- with_freed(partial, kind, tests$item[worst])
      }
    }
    if (any(differs, na.rm = TRUE)) {
      unclear <- name_list(tests$item[which(differs)])
      sequence$notes <- c(
        sequence$notes,
        paste0("In the ", step, " step, the data cannot tell which of ", unclear, " differs.")
      )
    }
    sequence$results[[step]] <- fit
    sequence$tests[[step]] <- c(freed, list(tests))
  }
  refitted <- restart_from_nested(Filter(Negate(rlang::is_condition), sequence$results))
  for (step in names(refitted)[attr(refitted, "restarted")]) {
    sequence$results[[step]] <- refitted[[step]]
    if (step != "configural") {
      last <- length(sequence$tests[[step]])
      sequence$tests[[step]][[last]] <- item_tests(refitted[[step]], step, ladder$over)
    }
  }
  sequence$tests <- unlist(unname(sequence$tests), recursive = FALSE)
  c(sequence, list(partial = partial))
}

#' What a step makes equal
#' @param step A string.
#' @noRd
step_kind <- function(step) {
  utils::tail(invariance_levels[[step]], 1L)
}

#' The kinds of parameter that the search frees for an item
#'
#' A binary item's free intercept would only take the place of its free scale, so its loading is
#' freed too.
#' @inheritParams item_rows
#' @param step,item Strings.
#' @noRd
list_freed_kinds <- function(fit, step, item) {
  categories <- fit$options$categories
  is_binary <- item %in% item_stems(fit, names(categories)[lengths(categories) == 2L])
  c(if (is_binary && step == "strong" && fit$options$link == "probit") "loadings", step_kind(step))
}

#' @param partial A valid `partial` argument.
#' @param kind,item Strings.
#' @noRd
with_freed <- function(partial, kind, item) {
  partial <- as_partial(partial) %||% list()
  replace(partial, kind, list(union(partial[[kind]], item)))
}

#' The levels of invariance that can be told apart for a fit's items
#' @param fit A fit.
#' @noRd
invariance_steps <- function(fit) {
  categories <- lengths(fit$options$categories)
  untestable <- if (any(categories == 2L)) {
    c("thresholds", "weak")
  } else if (!any(categories > 3L)) {
    "thresholds"
  }
  fixed <- c(
    fit$options$family %in% c("poisson", "zero_inflated_poisson"),
    categories == 2L & fit$options$link == "logit"
  )
  items <- setdiff(fit$variables$outcomes, fit$predictors$auxiliary$names)
  setdiff(names(invariance_levels), c(untestable, if (sum(fixed) == length(items)) "strict"))
}
