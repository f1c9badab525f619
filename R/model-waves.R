# A measurement model repeated at every wave, for every model over waves but mmod().

invariance_levels <- list(
  configural = character(),
  thresholds = "thresholds",
  weak = c("thresholds", "loadings"),
  strong = c("thresholds", "loadings", "intercepts"),
  strict = c("thresholds", "loadings", "intercepts", "residuals")
)

#' Rows that know their place in a model over waves
#' @inheritParams new_rows
#' @param ... Passed to `new_rows()`.
#' @noRd
wave_rows <- function(lhs, op, rhs, role, stem, wave = NA_integer_, ...) {
  new_rows(as.character(lhs), op, rhs, role = role, stem = stem, wave = wave, ...)
}

#' Everything that a builder needs to know about one occasion and its waves
#' @param spec A specification. The plan holds it, with its panel and its options settled.
#' @inheritParams measurement_rows
#' @param spread A flag: whether the model is about the items' variances, and so refuses
#'   correlations.
#' @noRd
wave_plan <- function(spec, direct = FALSE, spread = TRUE) {
  components <- count_stated(spec)
  invariance <- spec$arguments$invariance
  check_choice(invariance, "invariance", names(invariance_levels))
  source <- data_source(spec$data)
  rows <- measurement_rows(spec$arguments$model, components, "model", direct)
  variables <- classify_variables(rows)
  loading <- rows$op == "=~" & rows$group == 1L
  itself <- loading & rows$lhs == rows$rhs & direct
  variables$outcomes <- c(variables$outcomes, rows$rhs[itself])
  check_first_order(take_rows(rows, rows$lhs != rows$rhs | !direct), variables)
  data <- panel_of(spec$data, variables$outcomes)
  check_limit(length(data$columns), "variables")
  spec$wave_predictors <- describe_wave_predictors(spec$arguments$wave_predictors, data)
  spec <- with_items(spec, data$columns)
  spec[c("data", "occasions")] <- list(data, colnames(data$columns))
  spec$statements <- attr(rows, "statements")
  spec <- set_exchangeable_classes(spec, rows)
  # Models of change compare their groups or classes with the last.
  spec$reference <- if (direct) components
  options <- spec$options
  if (invariance == "thresholds" && is.null(options$categories)) {
    refuse("bad_argument", "Equal thresholds need ordinal items.")
  }
  if (spread && !is_scores(source) && "correlation" %in% vapply(source, `[[`, "", "kind")) {
    refuse(
      "bad_moments",
      "Correlations have lost the differences in spread that this model is about.",
      i = "Give {.arg sds} and {.arg means} in {.fn moments}."
    )
  }
  indicators <- split(rows$rhs[loading], factor(rows$lhs[loading], variables$latents))
  single <- unlist(indicators[lengths(indicators) == 1L])
  if (any(single %in% rows$rhs[loading][duplicated(rows$rhs[loading])])) {
    refuse("bad_model", "A factor's only item cannot also measure another factor.")
  }
  factors <- outer(variables$latents, colnames(data$columns), paste, sep = "_")
  rownames(factors) <- variables$latents
  list(
    spec = spec,
    rows = rows,
    data = data,
    options = options,
    components = components,
    indicators = indicators,
    single = single,
    items = variables$outcomes,
    factors = variables$latents,
    waves = ncol(factors),
    over = spec$arguments[["over"]] %||% "waves",
    names = rbind(data$columns, factors),
    equal = equal_items(variables$outcomes, invariance_levels[[invariance]], spec$arguments$partial)
  )
}

#' @param rows A set of rows for one occasion.
#' @param variables A list, as `classify_variables()` returns it.
#' @noRd
check_first_order <- function(rows, variables) {
  if (any(rows$rhs[rows$op == "=~"] %in% variables$latents)) {
    refuse_syntax("a factor of factors at one occasion", "Write that model out for {.fn fit_sem}.")
  }
}

#' @param plan A list, as `wave_plan()` returns it.
#' @noRd
get_ordinal_items <- function(plan) {
  unique(item_of(names(plan$options$categories), plan$data$columns))
}

#' The user's `partial` argument, as a list by kind if it names items alone
#' @param partial That argument.
#' @noRd
as_partial <- function(partial) {
  if (is.character(partial)) list(loadings = partial, residuals = partial) else partial
}

#' For each kind of parameter, the items that have them equal over waves
#' @param items A character vector.
#' @param kinds A character vector: what the level of invariance equates.
#' @param partial The user's `partial` argument.
#' @param all_items A flag: whether those are all the items, and so `partial` can name no other.
#' @noRd
equal_items <- function(items, kinds, partial, all_items = TRUE) {
  all <- invariance_levels$strict
  partial <- as_partial(partial)
  named <- is.list(partial) && is_names(names(partial)) && all(names(partial) %in% all)
  if (!is.null(partial) && !(named && all(vapply(partial, is_names, NA)))) {
    refuse(
      "bad_argument",
      "{.arg partial} must be items, or a list of items named by {.val {all}}."
    )
  }
  check_present(if (all_items) unlist(partial), items, "item")
  # Without common thresholds, nothing about a latent response can be compared.
  partial$loadings <- c(partial[["loadings"]], partial[["thresholds"]])
  partial$residuals <- c(partial[["residuals"]], partial[["thresholds"]])
  # An intercept has no common meaning where the loading differs.
  partial$intercepts <- c(partial[["intercepts"]], partial[["loadings"]])
  lapply(stats::setNames(all, all), function(kind) {
    if (kind %in% kinds) unique(items[!items %in% partial[[kind]]])
  })
}

#' One term for each of `stems` at each wave, in every group or class
#' @param plan A list, as `wave_plan()` returns it.
#' @param stems A character vector of items or factors.
#' @param op A string: `"~~"` for variances, or `"~1"`.
#' @param role A string.
#' @param value A numeric vector, recycled over stems, then waves, and then groups.
#' @noRd
at_waves <- function(plan, stems, op, role, value = NA_real_) {
  names <- c(plan$names[stems, ])
  wave <- rep(seq_len(plan$waves), each = length(stems))
  rows <- wave_rows(names, op, if (op == "~~") names else "", role, as.character(stems), wave)
  rows <- in_groups(rows, plan$components)
  rows$value[] <- rep_len(value, length(rows$op))
  rows
}

#' Whether each of some waves of some groups takes its scale from an earlier wave or group
#' @inheritParams at_waves
#' @param waves,groups Integer vectors.
#' @noRd
is_follower <- function(plan, waves, groups) {
  waves > 1L & "waves" %in% plan$over | groups > 1L & "groups" %in% plan$over
}

#' The user's terms at each wave
#' @inheritParams at_waves
#' @param factor_role A string: the role of a covariance between factors.
#' @noRd
stated_rows <- function(plan, factor_role) {
  rows <- plan$rows
  loading <- rows$op == "=~"
  rows$role <- ifelse(
    loading,
    "loadings",
    ifelse(rows$lhs %in% plan$factors, factor_role, "residuals")
  )
  crossed <- rows$rhs %in% unlist(plan$indicators)[duplicated(unlist(plan$indicators))]
  whole <- ifelse(loading, crossed, rows$lhs != rows$rhs)
  rows$stem <- ifelse(whole, paste(rows$lhs, rows$op, rows$rhs), rows$rhs)
  rows <- lapply(rows, rep.int, plan$waves)
  rows$wave <- rep(seq_len(plan$waves), each = length(loading))
  place <- function(stems) plan$names[cbind(match(stems, rownames(plan$names)), rows$wave)]
  rows[c("lhs", "rhs")] <- lapply(rows[c("lhs", "rhs")], place)
  rows
}

#' Join rows, of which the first to fill a place keeps it, and label those that are equal
#' @param rows A set of rows from `wave_rows()`.
#' @inheritParams at_waves
#' @param over_waves A character vector: roles that are equal over waves, besides the plan's. One
#'   term of a role is named by its role and its stem, with a space between.
#' @param varying A character vector: roles that differ between groups or classes.
#' @noRd
tie_rows <- function(rows, plan, over_waves, varying) {
  names <- unique(c(rows$lhs, rows$rhs))
  place <- paste(rows$op, pair_keys(rows$lhs, rows$rhs, names), rows$group, rows$follows)
  rows <- take_rows(rows, !duplicated(place))
  measured <- ifelse(rows$role == "loadings", rows$rhs, rows$lhs)
  item <- item_of(measured, plan$names)
  equal <- is_equal_item(plan$equal, rows$role, item)
  constant <- is.na(rows$wave) |
    rows$role %in% over_waves |
    paste(rows$role, rows$stem) %in% over_waves |
    equal & "waves" %in% plan$over
  shared <- "groups" %in% plan$over & equal & (rows$op != "~~" | rows$lhs == rows$rhs)
  stated <- nzchar(rows$label)
  label <- paste0(
    ifelse(stated, rows$label, paste0(sub("s$", "", rows$role), ":", rows$stem)),
    ifelse(constant, "", paste0("_", colnames(plan$data$columns)[rows$wave])),
    ifelse(rows$role %in% varying & !stated & !shared, group_suffix(rows$group), "")
  )
  # Fixed rows stay apart, except that a mean or a latent response's scale holds for all that
  # share it.
  scale <- rows$role == "residuals" & rows$lhs %in% names(plan$options$categories)
  label[!stated & !is.na(rows$value) & rows$role != "means" & !scale] <- ""
  rows$label <- ifelse(stated | label %in% label[duplicated(label)], label, "")
  number_parameters(rows)
}

#' The variances and covariances of some variables
#' @param names,stems Character vectors: the variables, and their names at any wave.
#' @inheritParams wave_rows
#' @noRd
covariance_rows <- function(names, role, stems = names, wave = NA_integer_) {
  both <- function(own, member) c(own, pair_members(own, member))
  titles <- c(stems, paste(pair_members(stems, 1L), "~~", pair_members(stems, 2L), recycle0 = TRUE))
  wave_rows(both(names, 1L), "~~", both(names, 2L), role, titles, wave)
}

#' Some variables' regressions on fixed predictors
#' @param explained A character vector.
#' @param predictors A list, as `describe_predictors()` returns it, or `NULL`.
#' @noRd
regression_rows <- function(explained, predictors) {
  names <- as.character(predictors$names)
  left <- rep(explained, each = length(names))
  wave_rows(left, "~", names, "regressions", paste(left, "~", names))
}

#' Check what is to vary over classes, groups and waves
#' @param spec A specification.
#' @param kinds A character vector: what `vary` may hold.
#' @noRd
check_variation <- function(spec, kinds) {
  arguments <- spec$arguments
  vary <- arguments$vary
  if (!is.null(vary) && !(is.character(vary) && all(vary %in% kinds))) {
    refuse("bad_argument", "{.arg vary} may hold {.val {kinds}}.")
  }
  if (is_ordinal(spec) && "intercepts" %in% vary) {
    refuse(
      "bad_argument",
      "Ordinal items cannot have intercepts that vary, because theirs are 0 to give them an origin."
    )
  }
  check_choice(arguments$wave_effects, "wave_effects", c("equal", "free"))
  idle <- arguments$wave_effects != "equal" && is.null(arguments$wave_predictors)
  check_effect("wave_effects", idle, "{.arg wave_predictors}")
}
