# The origin and scale of latent responses, for every builder.
#
# A builder writes an ordinal item's intercept and residual variance as it does a continuous item's,
# and says only what is equal. `identify_responses()` then fixes what the table and the observed
# data leave undetermined. A "response" is one ordinal outcome in one group or class.

#' Fix the origin and scale of each latent response that nothing else determines
#'
#' The reference response of an item is the first one that somebody has, and gets a unit scale.
#' Any other scale or origin is fixed exactly if it could change without changing the likelihood.
#' The same goes for a factor whose marker or reference wave nobody has.
#' @param spec A specification, whose table has the rows of each class or else of each group.
#'   Its `reference` component is tried first. The table's optional column `is_default` marks the
#'   rows that may be fixed; without it, those are all rows of a model with a `design`, else none.
#' @noRd
identify_responses <- function(spec) {
  is_default <- spec$table[["is_default"]] %||% rep(!is.null(spec$design), length(spec$table$op))
  reference <- spec[["reference"]] %||% 1L
  spec$table$is_default <- spec$reference <- NULL
  has_defaults <- is_ordinal(spec) && any(is_default)
  if (!has_defaults && !may_lack_outcomes(spec)) {
    return(spec)
  }
  coverage <- get_coverage(spec)
  if (!has_defaults && all(coverage$outcomes)) {
    return(spec)
  }
  spec$table$is_default <- is_default
  responses <- list_responses(spec, reference)
  is_observed <- coverage$outcomes[cbind(responses$outcome, responses$group)]
  references <- find_reference_responses(spec, take_rows(responses, is_observed))
  spec$table <- fix_response_scales(spec, references)
  coverage$thresholds <- c(coverage$thresholds, logical(length(spec$table$op) - length(is_default)))

  chosen <- choose_restrictions(spec, responses, coverage, reference)
  if (length(chosen$factor_rows) > 0L) {
    # A factor that complete data would not identify either is an error in the user's model.
    complete <- lapply(coverage, `|`, TRUE)
    if (length(choose_restrictions(spec, responses, complete, reference)$factor_rows) > 0L) {
      chosen$factor_rows <- integer()
    }
  }
  rows <- c(chosen$origin_rows, chosen$factor_rows)
  spec$table <- fix_rows(spec$table, rows, as.double(!spec$table$op[rows] %in% c("~1", "|")))
  table <- fix_response_scales(spec, chosen$responses)
  outcome <- match(table$lhs, spec$variables$outcomes)
  keep <- table$op != "~*~" | coverage$outcomes[cbind(outcome, table$group)]
  keep[chosen$unbounded_rows] <- FALSE
  table$is_default <- NULL
  spec$table <- take_table(table, which(keep)[order(table$group[keep])])
  spec
}

#' Whether some outcome could be missing for a whole group; a fast test that never misses one
#' @inheritParams identify_responses
#' @noRd
may_lack_outcomes <- function(spec) {
  source <- data_source(spec$data)
  is_candidate <- if (is.null(spec$groups)) is_empty_column else anyNA
  is_scores(source) && any(vapply(source$columns[spec$variables$outcomes], is_candidate, NA))
}

#' What the data show in each component; classes pool the groups
#' @inheritParams identify_responses
#' @return A list: `outcomes`, a logical matrix of outcomes by components, and `thresholds`, a
#'   logical vector along the table's rows.
#' @noRd
get_coverage <- function(spec) {
  data <- model_data(spec)
  table <- spec$table
  by_component <- function(counts) {
    if (is_mixture(spec)) matrix(rowSums(counts), nrow(counts), spec$classes) else counts
  }
  thresholds <- logical(length(table$op))
  if (is_ordinal(spec)) {
    counts <- category_counts(spec, data)
    rows <- which(table$op == "|")
    for (rows in split(rows, table$lhs[rows])) {
      is_used <- by_component(counts[[table$lhs[rows[1L]]]]) > 0L
      below <- as.integer(substring(table$rhs[rows], 2L))
      group <- table$group[rows]
      # A constant response shows no threshold, and yet bounds them all.
      thresholds[rows] <- colSums(is_used)[group] == 1L |
        is_used[cbind(below, group)] & below < max.col(t(is_used), "last")[group]
    }
  }
  list(outcomes = by_component(!unasked_outcomes(data)) > 0L, thresholds = thresholds)
}

#' Every response, from the `reference` component's first wave on
#' @inheritParams identify_responses
#' @param reference An integer: a component.
#' @return A list of vectors: the `name`, `outcome` index, `group`, `item` and `key` of each, and
#'   whether its scale `is_default`.
#' @noRd
list_responses <- function(spec, reference) {
  table <- spec$table
  outcomes <- spec$variables$outcomes
  indices <- which(outcomes %in% names(spec$options$categories))
  components <- union(reference, seq_len(count_stated(spec)))
  outcome <- rep(indices, length(components))
  group <- rep(components, each = length(indices))
  name <- outcomes[outcome]
  key <- paste(name, group)
  is_stated <- table$lhs == table$rhs &
    (table$op == "~*~" |
      table$op == "~~" & (!table$is_default | table$parameter == 0L & table$value != 0))
  is_default <- !key %in% paste(table$lhs[is_stated], table$group[is_stated])
  list(
    name = name,
    outcome = outcome,
    group = group,
    item = item_stems(spec, name),
    key = key,
    is_default = is_default
  )
}

#' The responses whose scale no earlier response of their item passes on
#'
#' Equal thresholds pass it on (Wu and Estabrook, 2016), and so does an equal unique variance. A
#' binary item's one threshold does so only together with an equal intercept, unless the response
#' has no unique variance by which it could be rescaled, as in an MMOD.
#' @inheritParams identify_responses
#' @param responses The observed responses, as `list_responses()` orders them.
#' @noRd
find_reference_responses <- function(spec, responses) {
  table <- spec$table
  locate <- function(rows, names = table$lhs[rows]) {
    match(paste(names, table$group[rows]), responses$key)
  }
  identify <- function(rows) paste(table$parameter[rows], table$value[rows])
  intercept_rows <- which(table$op == "~1" & !nzchar(table$curve))
  intercept <- identify(intercept_rows)[match(seq_along(responses$key), locate(intercept_rows))]
  intercept[lengths(spec$options$categories[responses$name]) > 2L] <- NA
  cut_rows <- which(table$op == "|")
  cut_owner <- locate(cut_rows)

  variance_rows <- which(table$op == "~~" & table$lhs == table$rhs & table$parameter > 0L)
  variance_owner <- locate(variance_rows, get_unique_targets(spec, variance_rows))
  intercept[!seq_along(intercept) %in% variance_owner] <- NA
  owner <- c(cut_owner, variance_owner)
  link <- paste(
    responses$item[owner],
    c(
      paste(table$rhs[cut_rows], identify(cut_rows), intercept[cut_owner]),
      table$parameter[variance_rows]
    )
  )
  sorted <- order(owner, na.last = NA)
  first_owner <- owner[sorted][match(link, link[sorted])]
  followers <- owner[which(first_owner < owner)]
  take_rows(responses, responses$is_default & !seq_along(responses$key) %in% followers)
}

#' The variable to which each of some variances is unique: an outcome itself, or the only variable
#' that a latent variable affects; else `NA`
#' @inheritParams identify_responses
#' @param rows An integer vector: variances in the table.
#' @noRd
get_unique_targets <- function(spec, rows) {
  table <- spec$table
  paths <- which(table$op == "=~")
  sources <- paste(table$lhs[paths], table$group[paths])
  is_sole <- !sources %in% sources[duplicated(sources)]
  names <- table$lhs[rows]
  targets <- table$rhs[paths][is_sole][match(paste(names, table$group[rows]), sources[is_sole])]
  ifelse(names %in% spec$variables$outcomes, names, targets)
}

#' The restrictions that remove every transformation under which the likelihood is invariant
#'
#' Each is taken, in order of preference, if it removes one that the earlier ones leave. Scales come
#' first, because an origin of 0 cannot set a scale.
#' @inheritParams list_responses
#' @param responses A list, as `list_responses()` returns it.
#' @param coverage A list, as `get_coverage()` returns it.
#' @return A list: the `responses` that need a unit scale, the table's `origin_rows` and
#'   `factor_rows` to fix, and the `unbounded_rows`. Those are shared thresholds of an empty
#'   category, whose probability a transformation would take to 0.
#' @noRd
choose_restrictions <- function(spec, responses, coverage, reference) {
  table <- spec$table
  system <- build_transformations(spec, coverage)
  is_observed <- coverage$outcomes[cbind(responses$outcome, responses$group)]
  responses <- take_rows(responses, responses$is_default & is_observed)
  select_rows <- function(is_selected) {
    rows <- which(is_selected & table$parameter > 0L & system$is_informed[seq_along(table$op)])
    rows[order(table$group[rows] != reference, table$group[rows], table$wave[rows])]
  }
  is_ordinal_row <- table$is_default & table$lhs %in% names(spec$options$categories)
  intercepts <- select_rows(is_ordinal_row & table$op == "~1")
  has_intercept <- table$lhs %in% table$lhs[intercepts]
  origins <- c(intercepts, select_rows(is_ordinal_row & table$op == "|" & !has_intercept))

  is_factor_row <- table$lhs %in% spec$variables$latents & !is_turned(table, spec)
  markers <- table$lhs[table$op == "=~" & table$parameter == 0L & table$value != 0]
  factor_scales <- c(
    select_rows(is_factor_row & table$op == "=~" & table$lhs %in% markers),
    select_rows(is_factor_row & table$op == "~~" & table$lhs == table$rhs)
  )
  factor_means <- select_rows(is_factor_row & table$op == "~1")

  scales <- system$scale_rows[cbind(responses$outcome, responses$group)]
  is_response_observed <- coverage$outcomes[cbind(
    match(table$lhs, spec$variables$outcomes),
    table$group
  )]
  probes <- which(table$op == "|" & !coverage$thresholds & is_response_observed)
  selected <- select_independent_rows(
    system,
    probes,
    c(scales, factor_scales, origins, factor_means)
  )
  list(
    responses = take_rows(responses, scales %in% selected),
    origin_rows = intersect(origins, selected),
    factor_rows = intersect(c(factor_scales, factor_means), selected),
    unbounded_rows = intersect(probes, selected)
  )
}

#' The table with the parameters of some rows fixed, in every row that shares them
#' @param table A parameter table.
#' @param rows An integer vector of free rows.
#' @param values A numeric vector: the value of each parameter.
#' @noRd
fix_rows <- function(table, rows, values) {
  index <- match(table$parameter, table$parameter[rows])
  fixed <- which(!is.na(index))
  table$value[fixed] <- table$value[fixed] * rep_len(values, length(rows))[index[fixed]]
  table$parameter[fixed] <- 0L
  is_origin <- table$op[fixed] %in% c("~1", "|") & !nzchar(table$written[fixed])
  table$label[fixed[is_origin]] <- ""
  table
}

#' The table with a unit scale for some responses
#'
#' Under the theta parameterization that is the residual variance, or the variance of the state that
#' stands in for it. A response without either gets a total variance of 1, as under delta.
#' @inheritParams find_reference_responses
#' @noRd
fix_response_scales <- function(spec, responses) {
  table <- spec$table
  if (length(responses$key) == 0L) {
    return(table)
  }
  if (spec$options$parameterization == "theta") {
    rows <- which(
      table$op == "~~" &
        table$lhs == table$rhs &
        table$parameter > 0L &
        (table$lhs %in% responses$name | table$role == "innovations")
    )
    rows <- rows[match(responses$key, paste(get_unique_targets(spec, rows), table$group[rows]))]
    table <- fix_rows(table, rows[!is.na(rows)], unit_rows("", spec$options)$value)
    responses <- take_rows(responses, is.na(rows))
  }
  cuts <- which(table$op == "|")
  cuts <- take_rows(table, cuts[match(responses$key, paste(table$lhs[cuts], table$group[cuts]))])
  has_role <- nzchar(cuts$role)
  units <- new_rows(
    responses$name,
    "~*~",
    responses$name,
    value = 1,
    # A twin model shows only its labelled parameters.
    shown = spec$unit != "pair",
    group = responses$group,
    role = c("", "scales")[1L + has_role],
    stem = replace(responses$item, !has_role, ""),
    wave = cuts$wave
  )
  units[c("parameter", "is_default")] <- list(integer(length(has_role)), logical(length(has_role)))
  bind_rows(table, units[names(table)])
}
