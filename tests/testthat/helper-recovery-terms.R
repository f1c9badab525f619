# The recovery suite's true models, as tables of terms in lavaan's notation. A component is a class
# or, without classes, a group. Free terms with the same `kind` and `key` are one parameter, in all
# components unless their kind varies. A term whose kind is "fixed" is no parameter.

new_true_terms <- function(lhs, op, rhs, value, kind = "fixed", key = paste(lhs, rhs), item = "") {
  if (length(lhs) > 0L) {
    fields <- list(
      lhs = lhs,
      op = op,
      rhs = rhs,
      value = value,
      kind = kind,
      key = key,
      item = item
    )
    list2DF(lapply(fields, rep_len, max(length(lhs), length(rhs))))
  }
}

draw_values <- function(names, minimum, maximum) stats::runif(length(names), minimum, maximum)

# Covariances between all pairs of `names`, with correlations in the range `correlations`.
build_covariances <- function(names, variances, correlations, kind, keys = names, item = "") {
  if (length(names) > 1L) {
    pairs <- utils::combn(length(names), 2L)
    left <- pairs[1L, ]
    right <- pairs[2L, ]
    variances <- rep_len(variances, length(names))
    values <- draw_values(left, correlations[1L], correlations[2L]) *
      sqrt(variances[left] * variances[right])
    key <- paste(keys[left], keys[right])
    new_true_terms(names[left], "~~", names[right], values, kind, key, item)
  }
}

build_covariance_block <- function(names, variances, correlations, kind) {
  rbind(
    new_true_terms(names, "~~", names, variances, kind),
    build_covariances(names, variances, correlations, kind)
  )
}

# The nodes that the items measure, as constructs by waves. A construct's only item is that node.
get_construct_nodes <- function(design) {
  if (design$item_count == 1L) {
    return(design$columns)
  }
  waves <- seq_len(design$wave_count)
  outer(design$constructs, if (length(waves) > 1L) paste0("_", waves) else "", paste0)
}

# What separates a class from the last one, in standard deviations; or a group's small difference.
draw_component_shift <- function(design, component, separation) {
  if (design$class_count > 1L) {
    separation * (design$class_count - component)
  } else {
    stats::runif(1L, -0.4, 0.4) * (component < design$group_count)
  }
}

# Intercepts of all columns. Classes differ in alternating directions, which no factor mimics.
draw_intercepts <- function(design, component, is_free) {
  shift <- if (is_free) 2 * (design$class_count - component) * (design$class_count > 1L) else 0
  rep(design$items$intercept + shift * (-1)^seq_len(nrow(design$items)), design$wave_count)
}

# Residual variances, dispersions and inflations, by the column's `key`.
build_residuals <- function(design, key) {
  columns <- c(design$columns)
  item <- rep(design$items$name, design$wave_count)
  variances <- if (design$family == "logit") pi^2 / 3 else draw_values(columns, 0.45, 0.9)
  rbind(
    if (!is_count_family(design$family)) {
      new_true_terms(columns, "~~", columns, variances, "residual", key, item)
    },
    build_count_terms(design, key)
  )
}

build_count_terms <- function(design, key) {
  columns <- c(design$columns)
  item <- rep(design$items$name, design$wave_count)
  dispersions <- draw_values(columns, 0.2, 0.35)
  inflations <- draw_values(columns, 0.15, 0.25)
  rbind(
    if (grepl("negative_binomial", design$family)) {
      new_true_terms(columns, ":", "dispersion", dispersions, "residual", key, item)
    },
    if (grepl("zero_inflated", design$family)) {
      new_true_terms(columns, ":", "inflation", inflations, "inflation", item, item)
    }
  )
}

# Each item's residual covariances over waves, or its stable part if it has no normal residual.
build_lagged_residuals <- function(design) {
  has_stable_part <- is_count_family(design$family) || design$family == "logit"
  terms <- lapply(seq_len(nrow(design$items) * (design$wave_count > 1L)), function(index) {
    item <- design$items$name[index]
    columns <- design$columns[index, ]
    if (!has_stable_part) {
      return(build_covariances(columns, 0.45, c(0.05, 0.3), "lagged", item = item))
    }
    stable <- paste0(item, "_stable")
    variance <- draw_values(stable, 0.3, 0.5) * design$unit^2
    rbind(
      new_true_terms(stable, "=~", columns, 1, item = item),
      new_true_terms(stable, "~~", stable, variance, "lagged", item = item)
    )
  })
  do.call(rbind, terms)
}

# The items' terms. `equal` holds the kinds that are one parameter over waves. True loadings and
# intercepts are invariant over waves and groups, so that models which say so are true as well.
build_measurement <- function(design, component, equal, has_marker, has_class_intercepts = FALSE) {
  items <- design$items[c(row(design$columns)), ]
  columns <- c(design$columns)
  get_keys <- function(kind) if (kind %in% equal) items$name else columns
  residuals <- build_residuals(design, get_keys("residual"))
  if (design$item_count == 1L) {
    return(residuals)
  }
  nodes <- get_construct_nodes(design)[match(design$items$construct, design$constructs), ]
  loadings <- items$loading * if (has_marker) 1 else design$unit
  kind <- ifelse(has_marker & items$is_marker, "fixed", "loading")
  intercepts <- draw_intercepts(design, component, has_class_intercepts)
  rbind(
    new_true_terms(c(nodes), "=~", columns, loadings, kind, get_keys("loading"), items$name),
    new_true_terms(columns, "~1", "", intercepts, "intercept", get_keys("intercept"), items$name),
    residuals,
    build_lagged_residuals(design)
  )
}

# Adds each component's `terms` and `moments`, the class shares, and the items' cut points.
#
# `build_<builder>_truth()` returns a list with:
# * `arguments`: the call's model, and any argument that selects another true model;
# * `build_terms`: a function of the component's index;
# * `varying`: the kinds that differ between components, or TRUE for all;
# * `threshold_scope`: "wave" and "component", as far as each has its own thresholds;
# * `nested`: restricted models, each with the `arguments` of `update()` and whether it `is_true`;
# * optionally `restriction_count`, per component; `has_unit_variances`, if each ordinal response's
#   variance is fixed; `is_centered`, if each one's origin is its mean; `least_squares_extra`, the
#   parameters that only least squares has.
add_true_model <- function(design) {
  truth <- get(paste0("build_", design$builder, "_truth"))(design)
  design[names(truth)] <- truth
  component_count <- if (design$class_count > 1L) design$class_count else design$group_count
  terms <- lapply(seq_len(component_count), function(component) {
    cbind(truth$build_terms(component), component)
  })
  terms <- do.call(rbind, terms)
  varies <- isTRUE(truth$varying) | terms$kind %in% truth$varying
  terms$label <- paste(terms$kind, terms$op, terms$key, terms$component * varies)
  is_free <- terms$kind != "fixed"
  terms$value[is_free] <- terms$value[match(terms$label, terms$label)][is_free]
  design$terms <- terms
  design$moments <- lapply(split(terms, terms$component), compute_true_moments, design)
  # The documented order of classes is by size, so the true shares are far apart.
  shares <- list(1, c(0.3, 0.7), c(0.14, 0.3, 0.56))[[design$class_count]]
  design$class_shares <- lapply(seq_len(design$group_count), function(group) {
    proportions(shares * draw_values(shares, 0.9, 1.1))
  })
  add_cut_points(design)
}

# The reticular action model: nodes are (I - A)^-1 times disturbances with covariances S.
compute_true_moments <- function(terms, design) {
  columns <- c(design$columns)
  terms <- terms[terms$op %in% c("=~", "~", "~~", "~1"), ]
  nodes <- setdiff(c(columns, terms$lhs, terms$rhs), "")
  paths <- covariances <- matrix(0, length(nodes), length(nodes), dimnames = list(nodes, nodes))
  intercepts <- stats::setNames(numeric(length(nodes)), nodes)
  by_op <- split(terms, factor(terms$op, c("=~", "~", "~~", "~1")))
  paths[cbind(by_op$`=~`$rhs, by_op$`=~`$lhs)] <- by_op$`=~`$value
  paths[cbind(by_op$`~`$lhs, by_op$`~`$rhs)] <- by_op$`~`$value
  covariances[cbind(by_op$`~~`$lhs, by_op$`~~`$rhs)] <- by_op$`~~`$value
  covariances[cbind(by_op$`~~`$rhs, by_op$`~~`$lhs)] <- by_op$`~~`$value
  intercepts[by_op$`~1`$lhs] <- by_op$`~1`$value
  effects <- solve(diag(length(nodes)) - paths)
  total <- effects %*% covariances %*% t(effects)
  # A logistic residual is added to the normal part of the response. The ridge lets a response
  # without a residual have a Cholesky factor.
  ridge <- 1e-9 - (design$family == "logit") * pi^2 / 3
  list(
    mean = drop(effects %*% intercepts)[columns],
    covariance = total[columns, columns] + diag(ridge, length(columns)),
    total_sd = sqrt(diag(total)),
    disturbance_sd = sqrt(diag(covariances))
  )
}

# Each item's thresholds and floor, at quantiles of its response over all waves and components.
add_cut_points <- function(design) {
  probabilities <- function() {
    shares <- proportions(stats::runif(design$category_count, 1, 2.5))
    cumsum(shares)[-design$category_count]
  }
  quantiles <- lapply(seq_len(nrow(design$items)), function(index) {
    columns <- design$columns[index, ]
    means <- unlist(lapply(design$moments, function(moments) moments$mean[columns]))
    sds <- unlist(lapply(design$moments, function(moments) moments$total_sd[columns]))
    sd <- sqrt(mean(sds^2) + mean((means - mean(means))^2))
    stats::qnorm(c(stats::runif(1L, 0.1, 0.3), probabilities()), mean(means), sd)
  })
  design$floors <- round(vapply(quantiles, `[`, 0, 1L), 2L)
  design$thresholds <- lapply(quantiles, `[`, -1L)
  design
}

# Whether the data of each term's component can show it.
is_estimable_term <- function(design) {
  terms <- design$terms
  absent <- get_absent_columns(design)
  is_estimable <- logical(nrow(terms))
  for (component in seq_along(absent)) {
    is_absent <- matrix(design$columns %in% absent[[component]], nrow(design$items))
    absent_items <- design$items$name[rowSums(!is_absent) == 0L]
    is_estimable <- is_estimable |
      terms$component == component &
        !terms$lhs %in% absent[[component]] &
        !terms$rhs %in% absent[[component]] &
        !terms$item %in% absent_items
  }
  is_estimable
}

# By component. Classes share the data of all groups.
get_absent_columns <- function(design) {
  if (design$class_count == 1L) {
    return(design$absent_columns)
  }
  rep(list(Reduce(intersect, design$absent_columns)), design$class_count)
}

# The parameters of the model for continuous responses, plus each set of thresholds less the origin
# and the scale that it leaves undetermined, plus the class shares.
count_true_parameters <- function(design, is_least_squares) {
  terms <- design$terms[is_estimable_term(design) & design$terms$kind != "fixed", ]
  cells <- count_categories(design)
  cells <- cells[cells$is_ordinal, ]
  has_scope <- c("wave", "component") %in% design$threshold_scope
  sets <- paste(cells$item, cells$wave * has_scope[1L], cells$group * has_scope[2L])
  thresholds <- vapply(split(cells$categories, sets), function(x) length(unique(unlist(x))) - 1, 0)
  length(unique(terms$label)) +
    sum(thresholds - 2 + isTRUE(design$has_unit_variances)) +
    design$group_count * (design$class_count - 1L) +
    is_least_squares * sum(design$least_squares_extra) -
    length(design$moments) * sum(design$restriction_count)
}

# A row for each column that a group has, with the `categories` that occur if it is ordinal.
count_categories <- function(design) {
  cells <- expand.grid(
    item = seq_len(nrow(design$items)),
    wave = seq_len(design$wave_count),
    group = seq_len(design$group_count)
  )
  columns <- design$columns[cbind(cells$item, cells$wave)]
  groups <- rep(seq_len(design$group_count), design$group_sizes)
  cells$is_ordinal <- is_ordinal_family(design$items$family[cells$item])
  cells$categories <- Map(columns, cells$group, f = function(column, group) {
    setdiff(design$data[[column]][groups == group], NA)
  })
  cells[lengths(cells$categories) > 0L, ]
}

# The saturated model's parameters; NA if a category is empty somewhere.
count_sample_statistics <- function(design) {
  cells <- count_categories(design)
  ordinal_sizes <- lengths(cells$categories)[cells$is_ordinal]
  if (any(ordinal_sizes < design$category_count)) {
    return(NA)
  }
  sum(choose(table(cells$group), 2L)) + sum(ordinal_sizes - 1L) + 2L * sum(!cells$is_ordinal)
}
