#' Check the arguments that every fitting function has
#' @param source Scores or a list of moments.
#' @param arguments A list of the builder's arguments.
#' @noRd
fit_options <- function(source, arguments) {
  choices <- list(
    estimator = c("ML", "MLR", "WLSMV", "ULSMV"),
    missing = c("fiml", "pairwise", "listwise"),
    link = c("probit", "logit"),
    parameterization = c("delta", "theta")
  )
  options <- arguments[
    names(arguments) %in%
      c(names(choices), "group", "weights", "cluster", "bounds", "starts", "seed")
  ]
  for (name in names(options)[!vapply(options, is.null, NA)]) {
    value <- options[[name]]
    check_not_lavaan(name, value)
    switch(
      name,
      bounds = ,
      group = NULL,
      starts = check_count(value, name, 1L, 1e5),
      seed = check_count(value, name, 0L),
      weights = ,
      cluster = check_string(value, name),
      check_choice(value, name, choices[[name]])
    )
  }
  check_flag(options$bounds, "bounds")
  options$means <- is_scores(source) || !is.null(.subset2(source[[1L]], "means"))
  if (!is_scores(source)) {
    check_moment_options(source, options)
  }
  options
}

# Values that lavaan takes, with what takes their place.
lavaan_values <- list(
  missing = c(
    ml = "fiml",
    ML = "fiml",
    FIML = "fiml",
    direct = "fiml",
    ml.x = "fiml",
    fiml.x = "fiml"
  ),
  estimator = c(
    MLM = "MLR",
    MLF = "MLR",
    MLMV = "MLR",
    DWLS = "WLSMV",
    WLSM = "WLSMV",
    ULS = "ULSMV",
    MML = "ML"
  )
)

#' @param name A string: an argument.
#' @param value Its value.
#' @noRd
check_not_lavaan <- function(name, value) {
  if (rlang::is_string(value) && value %in% names(lavaan_values[[name]])) {
    refuse(
      "bad_argument",
      "{.arg {name}} cannot be {.val {value}}.",
      i = "For that choice of lavaan's, give {.code {name} = \"{lavaan_values[[name]][[value]]}\"}."
    )
  }
}

#' @param source A list of moments.
#' @param options A list, as `fit_options()` returns it.
#' @noRd
check_moment_options <- function(source, options) {
  if (!all(options$missing %in% "listwise")) {
    refuse(
      "bad_argument",
      "{.code missing = \"{options$missing}\"} needs raw data, and these are moments."
    )
  }
  if (length(source) > 1L) {
    check_limit(length(source), "groups")
    if (any(vapply(source, function(moments) is.null(moments$means), NA) == options$means)) {
      refuse("bad_moments", "Give {.arg means} for every group, or for none.")
    }
  }
}

#' Find the items that are not normal, and settle the options whose defaults depend on them
#' @param spec A specification.
#' @param columns A character matrix of items by waves, with the items as row names.
#' @param ordered,family What the user says of the items, as in the arguments of those names.
#' @param indicators A character vector: the items that are ordinal by default if they have two
#'   values and no `family`.
#' @noRd
with_items <- function(
  spec,
  columns,
  ordered = spec$arguments$ordered,
  family = spec$arguments$family,
  indicators = rownames(columns)
) {
  options <- spec$options
  source <- data_source(spec$data)
  if (!is.null(family)) {
    declared <- names(family) %||% indicators
    indicators <- setdiff(indicators, c(declared, item_of(declared, columns)))
  }
  options$categories <- find_categories(source, columns, ordered, indicators)
  if (is.null(options$categories)) {
    check_continuous_options(options)
  }
  options <- c(
    options,
    find_families(family, spec$arguments$limits, columns, names(options$categories))
  )
  options$link <- options$link %||% "probit"
  spec$options <- options
  spec$options <- with_estimator(spec, source, columns)
  if (!is_normal(spec)) {
    check_combination(spec)
  }
  spec
}

#' The options with an estimator, its way with missing scores, and the scale of ordinal items
#' @inheritParams with_items
#' @inheritParams check_moment_options
#' @noRd
with_estimator <- function(spec, source, columns) {
  options <- spec$options
  ordinal <- !is.null(options$categories)
  # Gaps change the estimator, and not the scale of the estimates.
  by_moments <- ordinal && is.null(options$estimator) && combines(spec, "least_squares")
  options$estimator <- options$estimator %||%
    if (by_moments && suits_pairs(source, columns, options)) "WLSMV" else "ML"
  if (has_sampling(options) && options$estimator == "ML") {
    options$estimator <- "MLR"
  }
  squares <- is_least_squares(options)
  options$missing <- missing_method(source, options)
  options$parameterization <- options$parameterization %||%
    if (squares || by_moments || ordinal && !combines(spec, "theta")) "delta" else "theta"
  options
}

#' @inheritParams check_moment_options
#' @noRd
missing_method <- function(source, options) {
  method <- if (is_least_squares(options)) "pairwise" else "fiml"
  if (!all(options$missing %in% c(method, "listwise"))) {
    refuse(
      "bad_argument",
      "With {options$estimator}, {.arg missing} must be {.val {method}} or {.val listwise}."
    )
  }
  if (is_scores(source)) options$missing %||% method else "none"
}

#' Whether pairwise statistics are asked for, or the gaps are too few to bias them
#'
#' If m of n persons lack a score, and they would have been two standard deviations out, a statistic
#' moves by 2m/sqrt(n) standard errors. That is held to a quarter.
#' @param source Scores.
#' @inheritParams with_items
#' @inheritParams check_moment_options
#' @noRd
suits_pairs <- function(source, columns, options) {
  if (!is.null(options$missing)) {
    return(options$missing != "fiml")
  }
  gaps <- lapply(key_columns(source, c(columns)), function(column) which(is.na(unclass(column))))
  is_empty <- tabulate(unlist(gaps), source$rows) == length(gaps)
  group <- replace(find_groups(source, options$group)$codes %||% rep(1L, source$rows), is_empty, NA)
  sizes <- tabulate(group)
  all(vapply(gaps, function(rows) all(tabulate(group[rows], length(sizes)) <= sqrt(sizes) / 8), NA))
}

#' Refuse the options that only ordinal items have
#' @inheritParams check_moment_options
#' @noRd
check_continuous_options <- function(options) {
  needs <- "ordinal items: see {.arg ordered}"
  check_effect("link", identical(options$link, "probit"), needs)
  check_effect("parameterization", !is.null(options$parameterization), needs)
  if (identical(options$link, "logit") || is_least_squares(options)) {
    what <- if (is_least_squares(options)) options$estimator else "The logit link"
    refuse("bad_argument", paste0("{what} needs ", needs, "."))
  }
}

#' @param options A list with an `estimator`.
#' @noRd
is_least_squares <- function(options) {
  any(options$estimator == c("WLSMV", "ULSMV"))
}

#' @inheritParams check_moment_options
#' @param what A string: the things that need means.
#' @noRd
check_means <- function(options, what) {
  if (!options$means) {
    refuse(
      "bad_moments",
      "{what} need means, and the data have no means.",
      i = "Give {.arg means} in {.fn moments}."
    )
  }
}
