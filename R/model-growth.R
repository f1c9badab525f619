# The rows of a growth model. `plan` is a list as wave_plan() returns it, and `arguments` a list
# of sogmm()'s arguments.

#' Each construct's marker: an item with a fixed loading, or else the first that is invariant
#' @noRd
marker_items <- function(plan) {
  rows <- plan$rows
  vapply(
    plan$factors,
    function(construct) {
      own <- rows$op == "=~" & rows$lhs == construct
      open <- setdiff(rows$rhs[own & is.na(rows$value)], rows$rhs[own & rows$freed])
      c(rows$rhs[which(own & rows$value != 0)], intersect(open, plan$equal$loadings), open, "")[1L]
    },
    ""
  )
}

#' The items and their factors at each wave
#' @param design A list, as `growth_design()` returns it.
#' @param structure A string, as `residual_structure()` returns it.
#' @noRd
growth_measurement <- function(plan, arguments, design, structure) {
  markers <- marker_items(plan)
  rows <- plan$rows
  loading <- rows$op == "=~"
  rows$value[which(loading & rows$rhs == markers[rows$lhs] & is.na(rows$value) & !rows$freed)] <- 1
  # A construct with one item is that item.
  single <- rows$lhs %in% names(plan$single)
  as_item <- function(names) ifelse(names %in% names(plan$single), plan$single[names], names)
  rows[c("lhs", "rhs")] <- lapply(rows[c("lhs", "rhs")], as_item)
  plan$rows <- take_rows(rows, !(loading & single))

  measured <- setdiff(plan$items, plan$single)
  zero <- if (arguments$anchor == "marker") markers
  related <- over_wave_rows(plan, related_items(plan, arguments, structure), structure, design)
  bind_rows(
    take_rows(related, related$role == "residuals"),
    stated_rows(plan, "disturbances"),
    wave_threshold_rows(plan),
    at_waves(plan, intersect(plan$single, get_ordinal_items(plan)), "~1", "intercepts", 0),
    wave_count_rows(plan),
    at_waves(plan, measured, "~1", "intercepts", ifelse(measured %in% zero, 0, NA_real_)),
    at_waves(plan, plan$items, "~~", "residuals"),
    related,
    at_waves(
      plan,
      if (arguments$disturbances != "none") setdiff(plan$factors, names(plan$single)),
      "~~",
      "disturbances"
    )
  )
}

#' The covariances between constructs' deviations from their curves within each wave
#'
#' Without them, what two constructs share at one occasion would pass for related growth. They are
#' equal over waves where both variances are. A lone count or logit item has no normal residual.
#' @inheritParams growth_measurement
#' @param measured The rows that `growth_measurement()` returns.
#' @return A list: the `rows`, and the stems of those that are `steady` over waves.
#' @noRd
build_occasion_rows <- function(plan, arguments, measured) {
  nodes <- unname(curve_nodes(plan))
  is_lone <- plan$factors %in% names(plan$single)
  is_variance <- measured$op == "~~" & measured$lhs == measured$rhs
  is_exact <- nodes[, 1L] %in% measured$lhs[is_variance & measured$value %in% 0]
  is_steady <- ifelse(
    is_lone,
    plan$single[plan$factors] %in% plan$equal$residuals,
    arguments$disturbances == "equal"
  )
  # An autoregressive part that is an item's whole residual takes the covariance in its innovations.
  serial <- take_rows(measured, is_variance & measured$role == "lagged" & measured$group == 1L)
  is_normal <- !nodes[, 1L] %in% shaped_columns(plan$options)
  is_serial <- logical(length(is_lone))
  for (index in which(is_lone & is_exact & is_normal)) {
    sources <- serial$lhs[serial$stem == paste0(plan$single[[plan$factors[index]]], "_serial")]
    is_exact[index] <- length(sources) == 0L
    is_serial[index] <- !is_exact[index]
    nodes[index, seq_along(sources)] <- sources
  }
  open <- which(is_normal & !is_exact & (is_lone | arguments$disturbances != "none"))
  left <- as.integer(pair_members(open, 1L))
  right <- as.integer(pair_members(open, 2L))
  stems <- paste(plan$factors[left], "~~", plan$factors[right], recycle0 = TRUE)
  wave <- rep(seq_len(plan$waves), each = length(left))
  has_serial <- is_serial[left] | is_serial[right]
  rows <- wave_rows(
    c(nodes[left, ]),
    "~~",
    c(nodes[right, ]),
    "occasions",
    stems,
    wave,
    shown = !has_serial | wave == 1L
  )
  list(
    rows = in_groups(rows, plan$components),
    steady = stems[has_serial | is_steady[left] & is_steady[right]]
  )
}

#' The items whose residuals are related over waves
#' @inheritParams growth_measurement
#' @noRd
related_items <- function(plan, arguments, structure) {
  alone <- if (is.character(arguments$residual_covariances)) plan$single
  if (structure == "exchangeable") {
    intercepts <- paste0(names(alone), "_intercept", recycle0 = TRUE)
    random <- intercepts %in% random_factors(intercepts, plan$factors, arguments$random, FALSE)
    if (any(random)) {
      inform(
        "same_model",
        paste0(
          "The random intercept already makes the residuals of ",
          name_list(alone[random]),
          " exchangeable."
        )
      )
    }
    alone <- alone[!random]
  }
  c(setdiff(plan$items, plan$single), unname(alone))
}

#' The growth factors of one class or group
#' @param component Its number.
#' @param design A list, as `growth_design()` returns it.
#' @param predictors A list, as `growth_predictors()` returns it.
#' @noRd
growth_rows <- function(component, plan, design, arguments, predictors) {
  curves <- lapply(plan$factors, function(construct) {
    curve_rows(
      construct,
      design$shapes[[component]][[construct]],
      plan,
      design,
      fixed_means(construct, component, plan, arguments)
    )
  })
  rows <- do.call(bind_rows, curves)
  factors <- rows$lhs[rows$role == "means"]
  is_last <- component == plan$components
  random <- random_factors(factors, plan$factors, arguments$random, is_last)
  effects <- lapply(predictors, function(own) {
    explained <- random_factors(
      factors,
      plan$factors,
      own$factors,
      is_last && length(unique(design$shapes)) == 1L
    )
    regression_rows(explained, own)
  })
  rows <- do.call(bind_rows, c(list(rows, covariance_rows(random, "covariances")), unname(effects)))
  check_limit(length(rows$op) * plan$components, "terms over all groups or classes")
  rows$group[] <- component
  rows
}

#' Which of a construct's growth means are 0 in a class: `"none"`, the `"intercept"`'s, or `"all"`
#' @param construct A string.
#' @inheritParams growth_rows
#' @noRd
fixed_means <- function(construct, component, plan, arguments) {
  reference <- component == plan$components || "intercepts" %in% arguments$vary
  if (construct %in% names(plan$single) || !reference) {
    return("none")
  }
  # With no intercept equal over waves, the items' own intercepts take up the mean curve.
  linked <- any(plan$indicators[[construct]] %in% plan$equal$intercepts)
  if (arguments$anchor == "marker") {
    "none"
  } else if (linked) {
    "intercept"
  } else {
    "all"
  }
}

#' One construct's growth loadings and means
#' @param construct A string.
#' @param shape A string, or the user's loadings.
#' @inheritParams growth_rows
#' @param fixed A string, as `fixed_means()` returns it.
#' @noRd
curve_rows <- function(construct, shape, plan, design, fixed) {
  loadings <- shape_loadings(shape, design$times, design)
  terms <- colnames(loadings)
  factors <- paste(construct, terms, sep = "_")
  timed <- if (follows_time(shape)) terms else character(length(terms))
  wave <- c(row(loadings))
  own <- match(replace(timed, is_estimated(timed, design), "time"), design$own_terms)
  own <- (own[col(loadings)] - 1L) * plan$waves + wave
  loadings[!is.na(own)] <- design$own_means[own[!is.na(own)]] %||% numeric()
  names <- factors[col(loadings)]
  zero <- fixed == "all" | fixed == "intercept" & terms == "intercept"
  rows <- wave_rows(
    names,
    "=~",
    unname(curve_nodes(plan)[construct, ]),
    "shape",
    names,
    wave,
    own = replace(own, is.na(own), 0L),
    value = c(loadings)
  )
  bind_rows(
    with_formulas(rows, timed[col(loadings)], construct, design),
    wave_rows(factors, "~1", "", "means", factors, value = ifelse(zero, 0, NA_real_))
  )
}

#' Constructs by waves: the node that each curve leads to, which is the factor or its only item
#' @noRd
curve_nodes <- function(plan) {
  single <- plan$factors %in% names(plan$single)
  nodes <- plan$names[ifelse(single, plan$single[plan$factors], plan$factors), , drop = FALSE]
  rownames(nodes) <- plan$factors
  nodes
}

#' The user's `growth_predictors`, each as `describe_predictors()` returns it, with its `factors`
#' @param formulas That argument.
#' @param source Scores or a list of moments.
#' @param name A string: the argument's name.
#' @noRd
growth_predictors <- function(formulas, source, name = "growth_predictors") {
  each <- is.list(formulas)
  if (each && (!is_names(names(formulas)) || anyDuplicated(names(formulas)))) {
    refuse(
      "bad_argument",
      "A list of {.arg {name}} needs each growth factor's name, once.",
      i = "For example: {.code list(intercept = ~ education, slope = ~ sex)}."
    )
  }
  formulas <- Filter(
    function(own) !is.null(own) && !(each && identical(own, "~1")),
    if (each) formulas else list(formulas)
  )
  found <- Map(
    function(formula, factors) {
      c(describe_predictors(formula, source, name), list(factors = factors))
    },
    formulas,
    names(formulas) %||% TRUE[length(formulas) > 0L]
  )
  stats::setNames(found, trimws(paste("growth", names(formulas)))[seq_along(found)])
}

#' The effects of predictors that change over waves, on every construct
#' @inheritParams growth_measurement
#' @param nodes A character matrix of constructs by waves: where the effects arrive.
#' @noRd
wave_predictor_rows <- function(plan, design, nodes = curve_nodes(plan)) {
  predictors <- plan$spec$wave_predictors
  columns <- rep(seq_along(predictors$means), length(plan$factors))
  construct <- rep(plan$factors, each = length(predictors$means))
  wave <- (columns - 1L) %% plan$waves + 1L
  left <- nodes[cbind(match(construct, plan$factors), wave)]
  right <- as.character(names(predictors$means)[columns])
  stem <- paste(construct, "~", predictors$names[(columns - 1L) %/% plan$waves + 1L])
  rows <- wave_rows(left, "~", right, "effects", stem, wave)
  if (isTRUE(predictors$own)) {
    rows$curve[] <- "setting"
    formulas <- wave_rows(
      left,
      "~1",
      "",
      "effects",
      stem,
      wave,
      value = unname(predictors$means[columns]),
      shown = FALSE,
      own = length(design$own_terms) * plan$waves + columns,
      curve = "linear",
      follows = paste0(left, "~", right)
    )
    rows <- bind_rows(rows, formulas)
  }
  in_groups(rows, plan$components)
}

#' The growth factors that a user names
#' @param factors,constructs Character vectors.
#' @param random The user's `random` argument, or another of its form.
#' @param check A flag: whether every name in it must be one of these factors.
#' @noRd
random_factors <- function(factors, constructs, random, check) {
  if (is.logical(random)) {
    return(factors[rep(random, length(factors))])
  }
  named <- lapply(random, function(term) {
    intersect(factors, c(term, paste(constructs, term, sep = "_")))
  })
  if (check && any(lengths(named) == 0L)) {
    refuse(
      "unknown_name",
      "There is no growth factor {.val {random[lengths(named) == 0L]}}.",
      i = "There are: {name_list(factors)}."
    )
  }
  intersect(factors, unlist(named))
}
