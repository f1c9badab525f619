# What a methods paragraph says about a model, in whole sentences. `fit` is a fit.

#' Words as a sentence lists them
#' @param words A character vector.
#' @noRd
spoken_list <- function(words) {
  count <- length(words)
  if (count < 2L) words else paste(paste(words[-count], collapse = ", "), "and", words[count])
}

#' @param ... The parts of a sentence, without its full stop; nothing if one of them is empty.
#' @noRd
sentence <- function(...) {
  paste0(..., ".", recycle0 = TRUE)
}

time_sentence <- function(fit) {
  if (is.null(fit$data$own_times)) {
    times <- format_times(fit$design$times, 4L)
    shown <- if (length(times) > 9L) {
      paste("from", times[1L], "to", utils::tail(times, 1L))
    } else {
      spoken_list(times)
    }
    return(sentence("There were ", length(times), " waves, at times ", shown))
  }
  ends <- format_own_times(range(own_time_matrix(fit$data), na.rm = TRUE), fit$data)
  sentence(
    "Time was each person's own ",
    time_title(fit$data),
    ", which ran from ",
    ends[1L],
    " to ",
    ends[2L]
  )
}

measurement_sentences <- function(fit) {
  table <- fit$table
  if (!any(table$role == "loadings")) {
    return(NULL)
  }
  kinds <- c(
    thresholds = "thresholds",
    loadings = "loadings",
    intercepts = "intercepts",
    residuals = "residual variances"
  )
  equal <- setdiff(
    invariance_levels[[fit$arguments$invariance]],
    if (!is_ordinal(fit)) "thresholds"
  )
  c(
    sentence("The factors were measured by ", counted(nrow(fit$data$columns), "item")),
    sentence(
      "The items' ",
      spoken_list(unname(kinds[equal])),
      " were equal over ",
      spoken_list(fit$arguments[["over"]] %||% "waves"),
      " (",
      fit$arguments$invariance,
      " invariance)"
    ),
    partial_sentence(fit),
    if (!is.null(fit$design[["lag"]])) {
      "Each item's residuals followed a first-order autoregression."
    } else if (any(table$role == "lagged")) {
      "Each item's residuals were correlated over time."
    }
  )
}

partial_sentence <- function(fit) {
  sentence(
    "Some or all of the parameters of ",
    spoken_list(unique(unlist(fit$arguments$partial))),
    " were left free"
  )
}

rotation_sentence <- function(fit) {
  settings <- fit$rotation$sets[[1L]]$settings
  if (!is.null(settings) && settings$method != "none" && length(fit$rotation$blocks[[1L]]) > 1L) {
    sentence(
      "The exploratory factors were given an ",
      if (settings$oblique) "oblique " else "orthogonal ",
      sub("bigeomin", "bi-geomin", settings$method),
      " rotation",
      if (endsWith(settings$method, "geomin")) {
        paste(", with an epsilon of", format_times(settings$epsilon))
      } else {
        ""
      },
      if (settings$normalise) ", after Kaiser normalisation" else ""
    )
  }
}

predictor_sentences <- function(fit) {
  named <- function(predictors) {
    spoken_list(unique(unlist(lapply(predictors, function(own) all.vars(own$terms)))))
  }
  c(
    sentence("The fixed predictors were ", named(curve_predictors(fit))),
    sentence("The predictors that changed over time were ", named(list(fit$wave_predictors))),
    sentence("Class membership was predicted by ", named(fit$predictors["class"])),
    sentence(
      "To make it likelier that scores were missing at random, we included ",
      named(fit$predictors["auxiliary"])
    )
  )
}

sharing_sentence <- function(fit) {
  free <- free_kinds(fit)$free
  if (length(free) > 0L) {
    sentence(
      "The ",
      if (is_mixture(fit)) "classes" else "groups",
      " differed in ",
      spoken_list(free)
    )
  }
}

#' The sentences that are particular to a model
#' @noRd
model_sentences <- function(fit) {
  UseMethod("model_sentences")
}

#' @export
model_sentences.default <- function(fit) {
  sizes <- lengths(fit$variables)
  c(
    sentence(
      "It had ",
      spoken_list(unlist(Map(
        counted,
        sizes,
        c(outcomes = "observed outcome", covariates = "covariate", latents = "factor")[names(sizes)]
      )[sizes > 0L]))
    ),
    sentence(
      "The ",
      spoken_list(gsub("[_.]", " ", fit$arguments$group_equal)),
      " were equal over the groups"
    ),
    partial_sentence(fit)
  )
}

#' @export
model_sentences.longfactor_longitudinal_cfa <- function(fit) {
  c(if (!is_by_visit(fit$data)) time_sentence(fit), measurement_sentences(fit))
}

#' @export
model_sentences.longfactor_sogmm <- function(fit) {
  shapes <- vapply(
    unlist(fit$design$shapes, FALSE),
    function(own) if (is.numeric(own)) "given by its loadings" else own,
    ""
  )
  shapes <- sub("^basis$", "freely estimated", sub("^level$", "flat", unique(shapes)))
  knots <- fit$design$knots
  written <- function(times) {
    if (has_dates(fit$data)) format_own_times(times, fit$data) else format_times(times, 4L)
  }
  c(
    time_sentence(fit),
    sentence(
      "The curve was ",
      paste(shapes, collapse = " or "),
      ", with its intercept at ",
      written(fit$design$origin)
    ),
    if (anyNA(knots)) {
      "The time at which it bends was estimated."
    } else {
      sentence("It bent at ", spoken_list(written(knots)))
    },
    measurement_sentences(fit)
  )
}

#' @export
model_sentences.longfactor_mmod <- function(fit) {
  orders <- fit$design$orders
  c(
    time_sentence(fit),
    sentence(
      "Each of the ",
      counted(nrow(fit$data$columns), "item"),
      " was restated as its ",
      spoken_list(orders),
      " by ",
      toupper(fit$arguments$method),
      " contrasts, and factors were fitted to each of these"
    ),
    sentence(
      "The loadings were equal for ",
      spoken_list(orders[sort(unique(fit$arguments$equal_loadings)) + 1L])
    ),
    partial_sentence(fit),
    if (fit$arguments$orthogonal) "Different factors were uncorrelated."
  )
}

#' @export
model_sentences.longfactor_cross_lagged <- function(fit) {
  lags <- fit$arguments$lags
  c(
    time_sentence(fit),
    if (lags > 0L) {
      sentence(
        "Each construct was regressed on all constructs at the ",
        if (lags == 1L) "wave" else paste(lags, "waves"),
        " before, with effects that were ",
        if (fit$arguments$stationary) "equal over waves" else "free at each wave"
      )
    },
    measurement_sentences(fit)
  )
}

#' @export
model_sentences.longfactor_change_scores <- function(fit) {
  c(
    time_sentence(fit),
    if (any(fit$table$role == "paths")) {
      sentence(
        "The change over each step of ",
        format_times(fit$design$step),
        " was a person's own constant plus effects of the true scores before it"
      )
    },
    measurement_sentences(fit)
  )
}

#' @export
model_sentences.longfactor_fit_twin <- function(fit) {
  design <- fit$design
  parts <- c(
    A = "additive genetic",
    C = "shared environmental",
    D = "dominance",
    E = "unique environmental"
  )
  pathway <- if (is.null(design$stems)) {
    ""
  } else {
    paste0(
      ", in a",
      if (fit$arguments$pathway == "independent") "n",
      " ",
      fit$arguments$pathway,
      " pathway model"
    )
  }
  limitation <- c(
    qualitative = "The sexes could differ in the parts' sizes, and in the genes that act.",
    quantitative = "The parts could differ in size between the sexes."
  )
  c(
    sentence(
      "The variance of ",
      spoken_list(design$items),
      " was split into ",
      spoken_list(unname(parts[design$parts])),
      " parts",
      pathway
    ),
    unname(limitation[intersect(design$limitation, names(limitation))]),
    sentence(
      "The ",
      spoken_list(unname(parts[design$moderated])),
      " paths changed linearly with ",
      fit$arguments[["moderator"]]
    ),
    sentence("The means were adjusted for ", spoken_list(names(design$covariates$columns)))
  )
}
