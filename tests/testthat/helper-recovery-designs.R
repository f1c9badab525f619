# The recovery suite fits default calls to data simulated from random true models.
# `run_recovery_design(seed)` runs one design, and `draw_recovery_design(seed)` returns its data and
# call. Only helper-recovery-checks.R and helper-recovery-workflows.R call the package.
#
# This file draws a design's features. A new builder needs an entry in `recovery_builders` and a
# `build_<name>_truth()` in helper-recovery-models.R; a new family needs an entry in
# `recovery_families` and its distribution in helper-recovery-simulate.R and -likelihood.R.

# Sampling weights of the builders and the families.
recovery_builders <- c(
  fit_sem = 3,
  fit_efa = 2,
  mmod = 2,
  longitudinal_cfa = 2,
  sogmm = 4,
  cross_lagged = 2,
  change_scores = 2,
  fit_twin = 2
)
recovery_families <- c(
  normal = 40,
  ordinal = 24,
  binary = 10,
  mixed = 4,
  logit = 3,
  censored = 5,
  poisson = 4,
  negative_binomial = 3,
  zero_inflated_poisson = 2,
  zero_inflated_negative_binomial = 1
)

is_count_family <- function(family) grepl("poisson|binomial", family)
is_ordinal_family <- function(family) family %in% c("ordinal", "binary", "logit", "mixed")

draw_element <- function(values, weights = NULL) values[[sample.int(length(values), 1L, , weights)]]
draw_name <- function(weights) draw_element(names(weights), weights)
draw_flag <- function(probability) stats::runif(1L) < probability

# The features, true model, simulated `data` and `call` of one design. Arguments in `...` replace
# drawn features, as in `builder = "sogmm"`.
draw_recovery_design <- function(seed, ...) {
  withr::local_seed(
    seed,
    .rng_kind = "Mersenne-Twister",
    .rng_normal_kind = "Inversion",
    .rng_sample_kind = "Rejection"
  )
  design <- list(seed = seed, ...)
  for (feature in setdiff(names(recovery_features), names(design))) {
    design[[feature]] <- recovery_features[[feature]](design)
  }
  design <- add_true_model(add_items(design))
  design$data <- simulate_recovery_data(design)
  design$arguments <- c(design$arguments, build_data_arguments(design))
  design$call <- as.call(c(as.name(design$builder), design$arguments, data = quote(data)))
  design
}

# Each feature as a function of those before it. Combinations that are slow to fit are rare and
# small. Those that the manual refuses, or that no data identify, are not drawn.
recovery_features <- list(
  builder = function(design) draw_name(recovery_builders),
  family = function(design) {
    excluded <- if (design$builder %in% c("mmod", "fit_twin")) "logit"
    draw_name(recovery_families[setdiff(names(recovery_families), excluded)])
  },
  class_count = function(design) draw_class_count(design),
  missingness = function(design) {
    complete <- if (is_ordinal_family(design$family)) 9 else 4
    draw_name(c(none = complete, random = 2, dropout = 3))
  },
  group_count = function(design) {
    if (design$builder == "fit_twin") {
      return(2L)
    }
    is_fast <- design$class_count == 1L && !needs_integration(design)
    draw_element(c(1L, 2L, 3L, draw_element(4:20)), if (is_fast) c(6, 2, 1, 1) else c(40, 8, 2, 1))
  },
  absence = function(design) {
    has_waves <- !design$builder %in% c("fit_sem", "fit_efa", "fit_twin")
    has_groups <- design$group_count > 1L && design$builder != "fit_twin"
    weights <- c(none = 8, first_wave = has_waves, group = 3 * has_groups)
    if (is_integrated_mixture(design)) "none" else draw_name(weights)
  },
  is_small = function(design) {
    design$group_count > 3L || design$class_count > 1L || needs_integration(design)
  },
  item_count = function(design) draw_item_count(design),
  construct_count = function(design) draw_construct_count(design),
  wave_count = function(design) draw_wave_count(design),
  category_count = function(design) {
    if (design$family == "binary") 2L else draw_element(3:7, c(2, 3, 4, 1, 1))
  },
  has_weights = function(design) draw_flag(0.12),
  has_clusters = function(design) draw_flag(0.12),
  cluster_seed = function(design) sample.int(1e9, 1L),
  group_sizes = function(design) {
    minimum <- max(200L, (200L * design$class_count) %/% design$group_count)
    maximum <- minimum + if (design$is_small) 150L else 600L
    sample(minimum:maximum, design$group_count, replace = TRUE)
  }
)

draw_class_count <- function(design) {
  is_growth <- design$builder == "sogmm"
  if (design$family != "normal") {
    return(1L + draw_flag(0.07 * is_growth))
  }
  is_mixture <- design$builder != "fit_twin" && draw_flag(if (is_growth) 0.4 else 0.12)
  if (is_mixture) 2L + draw_flag(0.25) else 1L
}

needs_integration <- function(design) {
  is_least_squares <- design$family %in%
    c("ordinal", "binary", "mixed") &&
    design$missingness == "none" &&
    design$class_count == 1L
  design$family != "normal" && !is_least_squares
}

is_integrated_mixture <- function(design) design$class_count > 1L && design$family != "normal"

# Items per construct. A construct that lacks an item somewhere keeps three.
draw_item_count <- function(design) {
  minimum <- 3L + (design$absence != "none")
  if (design$builder == "fit_twin") {
    return(draw_element(if (design$family == "mixed") 2:3 else 1:if (design$is_small) 2L else 4L))
  }
  if (design$builder %in% c("fit_sem", "fit_efa")) {
    return(draw_element((minimum + 1L):if (design$is_small) 5L else 8L))
  }
  if (draw_single_item_flag(design)) {
    return(1L)
  }
  if (design$is_small) minimum else draw_element(minimum:5L)
}

draw_single_item_flag <- function(design) {
  allows_single <- design$builder %in%
    c("sogmm", "cross_lagged", "change_scores") &&
    design$absence == "none" &&
    design$family != "mixed" &&
    !(design$builder == "cross_lagged" && design$family == "logit")
  is_count_mixture <- design$class_count > 1L && is_count_family(design$family)
  allows_single && (is_count_mixture || draw_flag(if (design$is_small) 0.7 else 0.4))
}

draw_construct_count <- function(design) {
  if (design$builder %in% c("fit_sem", "fit_efa")) {
    return(if (design$is_small) 1L + draw_flag(0.35) else draw_element(1:3))
  }
  if (design$item_count == 1L) {
    return(1L + draw_flag(if (design$builder == "cross_lagged") 1 else 0.25))
  }
  1L + (design$builder != "fit_twin" && !design$is_small && draw_flag(0.2))
}

draw_wave_count <- function(design) {
  minimum <- 2L + (design$absence == "first_wave")
  extra <- !design$is_small && design$construct_count == 1L && draw_flag(0.4)
  is_single <- design$item_count == 1L
  switch(
    design$builder,
    fit_sem = ,
    fit_efa = 1L,
    fit_twin = 2L,
    mmod = ,
    longitudinal_cfa = minimum + extra,
    cross_lagged = if (is_single) draw_element(3:4) else minimum + extra,
    sogmm = if (is_single) draw_element(4:6) else 3L + extra,
    change_scores = if (is_single) draw_element(5:6) else draw_element(c(4L, 2L[minimum == 2L]))
  )
}

# Adds `items`, `columns` (items by waves) and the cells of `columns` that each group lacks.
add_items <- function(design) {
  constructs <- LETTERS[seq_len(design$construct_count)]
  construct <- rep(constructs, each = design$item_count)
  position <- rep(seq_len(design$item_count), design$construct_count)
  family <- switch(
    design$family,
    mixed = c("normal", "ordinal")[2L - position %% 2L],
    binary = "ordinal",
    design$family
  )
  # The unit keeps counts in a usual range, and factors as strong beside logistic residuals.
  design$unit <- if (is_count_family(design$family)) 0.5 else 1 + 1.2 * (design$family == "logit")
  design$origin <- 1.2 * is_count_family(design$family)
  design$constructs <- constructs
  design$items <- data.frame(
    name = paste0(tolower(construct), letters[position]),
    construct,
    family,
    is_marker = position == 1L,
    loading = ifelse(position == 1L, 1, stats::runif(length(position), 0.7, 1.25)),
    intercept = design$origin + design$unit * stats::runif(length(position), -0.5, 0.5)
  )
  waves <- seq_len(design$wave_count)
  suffixes <- paste0(if (design$builder == "fit_twin") "_T" else "_", waves)
  design$columns <- outer(design$items$name, if (length(waves) > 1L) suffixes else "", paste0)
  absent <- design$columns[design$item_count, ]
  design$absent_columns <- rep(list(character()), design$group_count)
  if (design$absence == "first_wave") {
    design$absent_columns[] <- absent[1L]
  } else if (design$absence == "group") {
    design$absent_columns[[draw_element(seq_len(design$group_count))]] <- absent
  }
  design
}

# The arguments that describe the data. No design sets an estimator, a start or another remedy.
build_data_arguments <- function(design) {
  items <- design$items
  # Two-valued items are ordinal by default.
  is_declared <- design$family != "binary" || draw_flag(0.6)
  floors <- lapply(stats::setNames(design$floors, items$name), c, NA)
  arguments <- list(
    ordered = if (design$family == "mixed") {
      items$name[items$family == "ordinal"]
    } else if (is_ordinal_family(design$family) && is_declared) {
      TRUE
    },
    link = if (design$family == "logit") "logit",
    family = if (!is_ordinal_family(design$family) && design$family != "normal") design$family,
    limits = if (design$family == "censored") floors,
    group = if (design$group_count > 1L && design$builder != "fit_twin") "site",
    classes = if (design$class_count > 1L) design$class_count,
    weights = if (design$has_weights) "weight",
    cluster = if (design$has_clusters) "school"
  )
  Filter(Negate(is.null), arguments)
}
