# Curves whose loadings follow a parameter: an exponential one's rate, or a piecewise one's knot.

# The engine's formula for each growth factor's loadings, and the setting that it follows.
estimated_terms <- list(
  change = c(curve = "approach", setting = "rate"),
  slope1 = c(curve = "before", setting = "knot"),
  slope2 = c(curve = "after", setting = "knot")
)

#' @param terms A character vector: growth factors of shapes that follow time.
#' @param design A list with the `knots`.
#' @noRd
is_estimated <- function(terms, design) {
  terms == "change" | terms %in% names(estimated_terms) & anyNA(design$knots)
}

#' Turn a construct's loadings on time into formulas, and add their setting
#' @param rows Its growth loadings in one class.
#' @param terms A character vector: each one's growth factor, or "" if its shape does not follow
#'   time.
#' @param construct A string.
#' @param design A growth model's design, with its `starts`.
#' @noRd
with_formulas <- function(rows, terms, construct, design) {
  at <- which(is_estimated(terms, design))
  if (length(at) == 0L) {
    return(rows)
  }
  parts <- do.call(rbind, estimated_terms[terms[at]])
  setting <- parts[1L, "setting"]
  rows$curve[at] <- parts[, "curve"]
  rows$follows[at] <- paste0(construct, ":", setting)
  rows$shown[at] <- FALSE
  stem <- paste(construct, setting, sep = "_")
  start <- design$starts[[stem]]
  bind_rows(
    rows,
    wave_rows(construct, ":", setting, "shape", stem, start = start, curve = "setting")
  )
}

#' A start for each rate and knot: the one of a grid that best fits the changes within persons
#' @param plan A list, as `wave_plan()` returns it.
#' @inheritParams with_formulas
#' @noRd
curve_starts <- function(plan, design) {
  starts <- list()
  for (construct in plan$factors) {
    shapes <- lapply(design$shapes, `[[`, construct)
    for (setting in c(
      "rate"["exponential" %in% shapes],
      "knot"["piecewise" %in% shapes && anyNA(design$knots)]
    )) {
      seen <- rough_scores(plan, plan$indicators[[construct]])
      starts[[paste(construct, setting, sep = "_")]] <- best_setting(setting, seen, design$clock)
    }
  }
  starts
}

#' Some persons' visits: a list with each one's `person`, `time`, and a matrix of `scores` by item
#' @inheritParams curve_starts
#' @param items A character vector.
#' @noRd
rough_scores <- function(plan, items) {
  columns <- plan$data$columns[items, , drop = FALSE]
  source <- plan$data$source
  if (!is_scores(source)) {
    means <- select_moments(source[[1L]], c(columns))$means[c(t(columns))]
    return(list(
      person = rep(1L, plan$waves),
      time = plan$data$times,
      scores = matrix(means, plan$waves)
    ))
  }
  if (is_ordinal(plan$spec)) {
    source <- number_categories(source, plan$options$categories, names(plan$options$categories))
  }
  persons <- unique(round(seq(1, source$rows, length.out = min(source$rows, 2e4 %/% plan$waves))))
  scores <- take_rows(numeric_columns(source, c(t(columns))), persons)
  counts <- names(scores) %in% count_columns(plan$options)
  scores[counts] <- lapply(scores[counts], function(own) log(pmax(own, 0) + 0.5))
  time <- c(time_matrix(plan$data)[persons, ])
  scores <- matrix(unlist(scores, use.names = FALSE), ncol = length(items))
  kept <- !is.na(time) & rowSums(is.finite(scores)) > 0L
  list(
    person = rep(seq_along(persons), plan$waves)[kept],
    time = time[kept],
    scores = scores[kept, , drop = FALSE]
  )
}

#' @param setting A string: `"rate"` or `"knot"`.
#' @param seen A list, as `rough_scores()` returns it.
#' @param clock A list with the `origin` and the `span`.
#' @noRd
best_setting <- function(setting, seen, clock) {
  times <- sort(unique(seen$time))
  if (length(times) < c(rate = 3L, knot = 4L)[[setting]]) {
    refuse(
      "unplaced",
      "The {setting} is not identified: it needs scores at more than {length(times)} times.",
      i = "Use {.code shape = \"linear\"}."
    )
  }
  grid <- if (setting == "rate") {
    c(-1, 1) %x% 2^seq(-1.5, 4, by = 0.5) / clock$span
  } else {
    ends <- stats::quantile(seen$time, c(0.04, 0.96), names = FALSE)
    ends <- c(max(ends[1L], times[2L]), min(ends[2L], times[length(times) - 1L]))
    ends[1L] + diff(ends) * (1:23) / 24
  }
  misfit <- 0
  for (item in seq_len(ncol(seen$scores))) {
    has <- is.finite(seen$scores[, item])
    time <- seen$time[has]
    shapes <- if (setting == "rate") {
      exp(-outer(time - times[1L], grid))
    } else {
      pmax(outer(time, grid, "-"), 0)
    }
    person <- match(seen$person[has], unique(seen$person[has]))
    columns <- cbind(seen$scores[has, item], time, shapes)
    within <- columns - (rowsum(columns, person) / tabulate(person))[person, , drop = FALSE]
    within <- qr.resid(qr(within[, 2L] * (setting == "knot")), within[, -2L, drop = FALSE])
    sizes <- colSums(within^2)
    misfit <- misfit -
      replace(
        drop(crossprod(within[, -1L], within[, 1L]))^2 / sizes[-1L] / sizes[1L],
        !sizes[-1L] * sizes[1L] > 0,
        0
      )
  }
  grid[which.min(misfit)]
}

#' The parameters of the rates and knots whose log-likelihood is far from quadratic
#'
#' A rate within two standard errors of 0 is, and so is a knot between slopes that differ by less
#' than three.
#' @param fit A fit.
#' @noRd
find_weak_shape_parameters <- function(fit) {
  table <- fit$table
  settings <- which(table$curve == "setting" & table$role == "shape" & table$shown)
  if (length(settings) == 0L || !fit$results$converged) {
    return(integer())
  }
  estimates <- row_estimates(fit)
  constrained <- all.vars(str2expression(as.character(fit$constraints$expression)))
  is_weak <- function(rows) {
    error <- estimates$std.error[rows[1L]]
    !isTRUE(
      if (table$rhs[rows[1L]] == "rate") {
        abs(estimates$estimate[rows[1L]]) > 2 * error
      } else {
        2 * error < fit$design$clock$span && max(vapply(rows, bend_evidence, 0, fit)) > 3
      }
    )
  }
  weak <- Filter(is_weak, split(settings, table$parameter[settings]))
  setdiff(as.integer(names(weak)), table$parameter[term_rows(constrained, table)])
}

#' @inheritParams find_weak_shape_parameters
#' @noRd
format_weak_shape_note <- function(fit) {
  parameters <- find_weak_shape_parameters(fit)
  if (length(parameters) > 0L) {
    paste0(
      "The data say little about ",
      name_list(row_names(fit, parameters)),
      ": a straight line may fit as well. Read the profile interval of confint(), and not the ",
      "standard error."
    )
  }
}

#' The largest z score for a difference between the two slopes, in mean, predictors or variance
#' @param row The row of a knot.
#' @inheritParams find_weak_shape_parameters
#' @noRd
bend_evidence <- function(row, fit) {
  table <- fit$table
  slopes <- paste0(table$lhs[row], "_slope", 1:2)
  sign <- function(names) c(-1, 1, 0)[match(names, slopes, nomatch = 3L)]
  own <- table$group == table$group[row] & table$parameter > 0L
  effects <- lapply(unique(table$rhs[table$role %in% c("means", "regressions")]), function(origin) {
    sign(table$lhs) * (table$op %in% c("~", "~1") & table$rhs == origin)
  })
  spread <- sign(table$lhs) * sign(table$rhs) * (table$op == "~~") * (1 + (table$lhs != table$rhs))
  scores <- vapply(c(effects, list(spread)), FUN.VALUE = 0, function(weights) {
    used <- own & weights != 0
    at <- table$parameter[used]
    variance <- sum(fit$results$covariance[at, at] * tcrossprod(weights[used]))
    abs(sum(weights[used] * fit$results$theta[at])) / sqrt(abs(variance))
  })
  max(0, scores[is.finite(scores)])
}
