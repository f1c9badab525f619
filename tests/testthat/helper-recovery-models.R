# Each builder's true model, written from its help page. `add_true_model()` lists the fields.

get_scale_model <- function(design) split(design$items$name, design$items$construct)

new_nested_model <- function(..., is_true = FALSE) list(arguments = list(...), is_true = is_true)

build_fit_sem_truth <- function(design) {
  factors <- design$constructs
  has_regression <- length(factors) > 1L && draw_flag(0.5)
  predictors <- if (has_regression) factors[-length(factors)] else factors
  outcome <- setdiff(factors, predictors)
  syntax <- c(
    paste(factors, "=~", vapply(get_scale_model(design), paste, "", collapse = " + ")),
    if (has_regression) paste(outcome, "~", paste(predictors, collapse = " + "))
  )
  build_terms <- function(component) {
    variances <- draw_values(predictors, 0.7, 1.3) * design$unit^2
    rbind(
      build_measurement(design, component, NULL, has_marker = TRUE, has_class_intercepts = TRUE),
      build_covariance_block(predictors, variances, c(0.1, 0.5), "covariance"),
      new_true_terms(outcome, "~", predictors, draw_values(predictors, 0.2, 0.5), "effect"),
      new_true_terms(outcome, "~~", outcome, 0.7 * design$unit^2, "covariance")
    )
  }
  # An ordinal item's loading is in the unit of its response, which differs between groups.
  is_true <- !is_ordinal_family(design$family)
  nested <- if (max(design$group_count, design$class_count) > 1L) {
    new_nested_model(group_equal = "loadings", is_true = is_true)
  } else {
    new_nested_model(constraints = paste("`A=~ab` ==", design$items$loading[2L]), is_true = is_true)
  }
  list(
    arguments = list(model = paste(syntax, collapse = "\n")),
    build_terms = build_terms,
    varying = TRUE,
    threshold_scope = "component",
    is_centered = TRUE,
    nested = list(nested)
  )
}

build_fit_efa_truth <- function(design) {
  factors <- design$constructs
  cross <- expand.grid(item = design$items$name, factor = factors, stringsAsFactors = FALSE)
  cross <- cross[design$items$construct != cross$factor, ]
  build_terms <- function(component) {
    rbind(
      build_measurement(design, component, NULL, has_marker = FALSE, has_class_intercepts = TRUE),
      new_true_terms(cross$factor, "=~", cross$item, 0, "cross_loading", item = cross$item),
      new_true_terms(factors, "~~", factors, 1),
      build_covariances(factors, 1, c(0.1, 0.4), "covariance")
    )
  }
  list(
    arguments = list(factors = length(factors)),
    build_terms = build_terms,
    varying = TRUE,
    threshold_scope = "component",
    is_centered = TRUE,
    restriction_count = length(factors) * (length(factors) - 1L),
    nested = if (length(factors) > 1L) list(new_nested_model(factors = length(factors) - 1L))
  )
}

build_mmod_truth <- function(design) {
  orders <- c("level", "slope", "curvature", "order3")[seq_len(design$wave_count)]
  powers <- outer(seq_along(orders), seq_along(orders) - 1L, "^")
  decomposition <- qr(powers)
  # Monic orthogonal polynomials (Estabrook, 2015, Equation 9).
  contrasts <- qr.Q(decomposition) %*% diag(diag(qr.R(decomposition)))
  order_units <- design$unit * c(1, rep(0.6, length(orders) - 1L)) / sqrt(colMeans(contrasts^2))
  scores <- outer(design$items$name, orders, paste, sep = "_")
  items <- design$items[c(row(scores)), ]
  units <- order_units[col(scores)]
  factors <- paste(items$construct, orders[col(scores)], sep = "_")
  grid <- expand.grid(score = seq_along(scores), wave = seq_along(orders))
  columns <- design$columns[cbind(row(scores)[grid$score], grid$wave)]
  weights <- contrasts[cbind(grid$wave, col(scores)[grid$score])]
  build_terms <- function(component) {
    residuals <- draw_values(scores, 0.45, 0.9) * units^2
    means <- draw_intercepts(design, component, TRUE) + 0.1 * design$unit * c(col(scores))
    rbind(
      new_true_terms(factors, "=~", c(scores), items$loading * units, "loading", item = items$name),
      new_true_terms(c(scores), "~~", c(scores), residuals, "residual", item = items$name),
      new_true_terms(scores[grid$score], "=~", columns, weights),
      new_true_terms(c(design$columns), "~1", "", means, "intercept"),
      new_true_terms(unique(factors), "~~", unique(factors), 1),
      build_covariances(unique(factors), 1, c(0.05, 0.25), "covariance"),
      build_count_terms(design, items$name)
    )
  }
  list(
    arguments = list(model = get_scale_model(design)),
    build_terms = build_terms,
    varying = TRUE,
    threshold_scope = "component",
    nested = list(new_nested_model(equal_loadings = seq_along(orders) - 1L, is_true = TRUE))
  )
}

build_longitudinal_cfa_truth <- function(design) {
  is_strong <- draw_flag(0.4)
  nodes <- get_construct_nodes(design)
  is_free <- c(is_strong & col(nodes) > 1L)
  kind <- ifelse(is_free, "factor", "fixed")
  build_terms <- function(component) {
    variances <- ifelse(is_free, draw_values(nodes, 0.8, 1.4), 1)
    equal <- if (is_strong) c("loading", "intercept")
    rbind(
      build_measurement(design, component, equal, has_marker = FALSE, has_class_intercepts = TRUE),
      new_true_terms(c(nodes), "~~", c(nodes), variances, kind),
      new_true_terms(c(nodes), "~1", "", is_free * draw_values(nodes, -0.2, 0.5), kind),
      build_covariances(c(nodes), variances, c(0.35, 0.55), "covariance")
    )
  }
  nested <- if (is_strong) {
    new_nested_model(residual_covariances = FALSE)
  } else {
    new_nested_model(invariance = "strong", is_true = TRUE)
  }
  list(
    arguments = c(
      list(model = get_scale_model(design)),
      if (is_strong) list(invariance = "strong")
    ),
    build_terms = build_terms,
    varying = TRUE,
    threshold_scope = c("component", if (!is_strong) "wave"),
    nested = list(nested)
  )
}

# The means of growth factors, as constructs by terms. A measured construct's intercept has the
# mean 0 in the last component.
build_growth_means <- function(design, component, factors, means) {
  is_last <- component == if (design$class_count > 1L) design$class_count else design$group_count
  is_single <- design$item_count == 1L
  values <- design$unit * means[col(factors)] + design$origin * is_single * (col(factors) == 1L)
  kind <- ifelse(col(factors) > 1L, "growth_mean", if (is_last && !is_single) "fixed" else "mean")
  new_true_terms(c(factors), "~1", "", c(values), c(kind))
}

# The factors' disturbances, and the covariances of the constructs' errors within a wave.
build_disturbances <- function(design, is_equal_over_waves) {
  nodes <- get_construct_nodes(design)
  is_single <- design$item_count == 1L
  if (is_single && (is_count_family(design$family) || design$family == "logit")) {
    return(NULL)
  }
  variance <- 0.3 * design$unit^2
  covariances <- lapply(seq_len(design$wave_count), function(wave) {
    keys <- if (is_equal_over_waves) design$constructs else nodes[, wave]
    build_covariances(nodes[, wave], variance, c(0.2, 0.5), "disturbance", keys)
  })
  rbind(
    if (!is_single) {
      new_true_terms(c(nodes), "~~", c(nodes), variance, "disturbance", design$constructs)
    },
    do.call(rbind, covariances)
  )
}

build_sogmm_truth <- function(design) {
  nodes <- get_construct_nodes(design)
  is_single <- design$item_count == 1L
  is_quadratic <- design$wave_count > 4L && design$family == "normal" && draw_flag(0.3)
  terms <- c("intercept", "slope", if (is_quadratic) "quadratic")
  factors <- outer(design$constructs, terms, paste, sep = "_")
  grid <- expand.grid(node = seq_along(nodes), term = seq_along(terms))
  loadings <- (col(nodes)[grid$node] - 1)^(grid$term - 1)
  sources <- factors[cbind(row(nodes)[grid$node], grid$term)]
  time_units <- (design$wave_count - 1)^(1L - seq_along(terms))
  is_single_binary <- is_single && design$family == "binary"
  has_equal_residuals <- design$family == "logit" || is_single_binary
  equal <- c("loading", "intercept", if (has_equal_residuals) "residual")
  build_terms <- function(component) {
    shift <- draw_component_shift(design, component, 3.5)
    means <- c(shift, stats::runif(1L, 0.5, 1) - 0.3 * shift, -0.3)[seq_along(terms)] * time_units
    variances <- draw_values(factors, 0.7, 1.2) * (design$unit * time_units[col(factors)])^2
    rbind(
      build_measurement(design, component, equal, has_marker = TRUE),
      new_true_terms(sources, "=~", nodes[grid$node], loadings),
      build_growth_means(design, component, factors, means),
      build_covariance_block(c(factors), variances, c(-0.1, 0.25), "covariance"),
      build_disturbances(design, !is_single || has_equal_residuals)
    )
  }
  list(
    arguments = c(
      list(model = get_scale_model(design)),
      if (is_quadratic) list(shape = "quadratic")
    ),
    build_terms = build_terms,
    varying = c("mean", "growth_mean", "inflation"),
    least_squares_extra = is_single_binary *
      (design$wave_count - 1L) *
      choose(design$construct_count + 1L, 2L),
    nested = list(new_nested_model(random = "intercept"))
  )
}

# What differs between the groups of cross_lagged() and change_scores().
get_group_kinds <- function(design) {
  residuals <- if (design$family != "binary") c("residual", "lagged")
  c("mean", "growth_mean", "effect", "covariance", "disturbance", "inflation", residuals)
}

build_cross_lagged_truth <- function(design) {
  nodes <- get_construct_nodes(design)
  is_single <- design$item_count == 1L
  is_single_binary <- is_single && design$family == "binary"
  has_traits <- design$wave_count > 2L && !is_single_binary && draw_flag(0.4)
  has_states <- has_traits || is_single && is_count_family(design$family)
  states <- nodes
  if (has_states) {
    states[] <- paste(design$constructs, "state", col(nodes), sep = "_")
  }
  traits <- paste0(design$constructs, "_trait")[has_traits]
  lags <- expand.grid(to = which(col(nodes) > 1L), from = seq_along(design$constructs))
  origins <- states[cbind(lags$from, col(nodes)[lags$to] - 1L)]
  is_autoregressive <- row(nodes)[lags$to] == lags$from
  component_count <- if (design$class_count > 1L) design$class_count else design$group_count
  build_terms <- function(component) {
    effects <- draw_values(origins, -0.15, 0.15) + 0.35 * is_autoregressive
    means <- draw_component_shift(design, component, 3) + (col(nodes) > 1L) * 0.2
    means <- design$unit * means + design$origin * is_single
    is_anchor <- !is_single & col(nodes) == 1L & component == component_count
    innovations <- lapply(seq_len(design$wave_count), function(wave) {
      # A binary item's unit is its innovation's, in every group.
      variances <- if (is_single_binary) 1 else draw_values(design$constructs, 0.7, 1.1)
      build_covariance_block(states[, wave], variances * design$unit^2, c(0.1, 0.4), "covariance")
    })
    innovations <- do.call(rbind, innovations)
    innovations$kind[is_single_binary & innovations$lhs == innovations$rhs] <- "fixed"
    rbind(
      if (is_single) {
        build_count_terms(design, c(nodes))
      } else {
        build_measurement(design, component, c("loading", "intercept"), has_marker = TRUE)
      },
      if (has_states) new_true_terms(c(states), "=~", c(nodes), 1),
      new_true_terms(traits, "=~", c(nodes), 1),
      build_covariance_block(traits, design$unit^2, c(0.2, 0.5), "covariance"),
      new_true_terms(states[lags$to], "~", origins, effects, "effect"),
      new_true_terms(c(nodes), "~1", "", c(means), c(ifelse(is_anchor, "fixed", "mean"))),
      innovations
    )
  }
  list(
    arguments = c(list(model = get_scale_model(design)), if (has_traits) list(traits = TRUE)),
    build_terms = build_terms,
    varying = if (design$class_count > 1L) c("mean", "effect") else get_group_kinds(design),
    has_unit_variances = is_single_binary,
    nested = list(
      if (design$wave_count > 2L) {
        new_nested_model(stationary = TRUE)
      } else {
        new_nested_model(lags = 0L)
      }
    )
  )
}

build_change_scores_truth <- function(design) {
  nodes <- get_construct_nodes(design)
  is_dual <- design$wave_count > 2L
  terms <- c("intercept", if (is_dual) "slope" else "change")
  factors <- outer(design$constructs, terms, paste, sep = "_")
  true_scores <- matrix(paste(design$constructs, "true", col(nodes), sep = "_"), nrow(nodes))
  previous <- true_scores[, -design$wave_count, drop = FALSE]
  changes <- sub("_true_", "_step_", true_scores[, -1L, drop = FALSE])
  changes[] <- if (is_dual) sub("_step_", "_change_", changes) else changes
  lags <- expand.grid(to = seq_along(changes), from = seq_along(design$constructs))
  to <- row(changes)[lags$to]
  origins <- previous[cbind(lags$from, col(changes)[lags$to])]
  has_equal_residuals <- design$item_count == 1L || design$family == "logit"
  equal <- c("loading", "intercept", if (has_equal_residuals) "residual")
  build_terms <- function(component) {
    shift <- draw_component_shift(design, component, 4)
    variances <- draw_values(factors, 0.8, 1.2) * design$unit^2 * c(1.5, 0.4)[col(factors)]
    effects <- draw_values(origins, -0.08, 0.08) - c(0.3, 0.5)[to] * (to == lags$from)
    means <- c(shift, stats::runif(1L, 0.3, 0.6) + 0.3 * design$origin * (design$item_count == 1L))
    rbind(
      build_measurement(design, component, equal, has_marker = TRUE),
      new_true_terms(c(true_scores), "=~", c(nodes), 1),
      new_true_terms(factors[, 1L], "=~", true_scores[, 1L], 1),
      new_true_terms(factors[, 2L], "=~", c(changes), 1),
      new_true_terms(c(previous, changes), "=~", c(true_scores[, -1L]), 1),
      build_growth_means(design, component, factors, means),
      build_covariance_block(c(factors), variances, c(-0.1, 0.25), "covariance"),
      if (is_dual) {
        rbind(
          new_true_terms(changes[lags$to], "~", origins, effects, "effect", paste(to, lags$from)),
          build_disturbances(design, TRUE)
        )
      }
    )
  }
  list(
    arguments = list(model = get_scale_model(design)),
    build_terms = build_terms,
    varying = if (design$class_count > 1L) c("mean", "growth_mean") else get_group_kinds(design),
    nested = list(
      if (is_dual) {
        new_nested_model(proportional = FALSE)
      } else {
        new_nested_model(residual_covariances = FALSE)
      }
    )
  )
}

# The components are MZ and DZ pairs. The parts' parameters and shares are terms with op ":=".
build_fit_twin_truth <- function(design) {
  items <- design$items$name
  is_common <- length(items) > 2L && draw_flag(0.5)
  parts <- strsplit(draw_element(c("ACE", "ADE", "AE"), c(4, 1, 1)), "")[[1L]]
  loadings <- if (is_common) design$items$loading else draw_values(items, 0.5, 1)
  covariances <- lapply(stats::setNames(parts, parts), function(part) {
    specific <- diag(draw_values(items, 0.4, 0.8), length(items))
    stats::runif(1L, 0.25, 0.45) * design$unit^2 * (tcrossprod(loadings) + specific)
  })
  total <- diag(Reduce(`+`, covariances))
  shares <- unlist(lapply(covariances, function(covariance) diag(covariance) / total))
  share_names <- paste0(rep(tolower(parts), each = length(items)), "2(", items, ")")
  parameter_count <- if (is_common) {
    length(items) - 1L + length(parts) * (length(items) + 1L)
  } else {
    length(parts) * choose(length(items) + 1L, 2L)
  }
  columns <- c(design$columns)
  build_terms <- function(component) {
    resemblance <- list(c(A = 1, C = 1, D = 1, E = 0), c(A = 0.5, C = 1, D = 0.25, E = 0))
    blocks <- Map(resemblance[[component]][parts], covariances, f = function(r, covariance) {
      kronecker(matrix(c(1, r, r, 1), 2L), covariance)
    })
    pair <- Reduce(`+`, blocks)
    rbind(
      new_true_terms(columns[row(pair)], "~~", columns[col(pair)], c(pair)),
      new_true_terms(columns, "~1", "", design$items$intercept, "intercept", items),
      new_true_terms(share_names, ":=", "", shares),
      new_true_terms(paste("part", seq_len(parameter_count)), "parameter", "", 0, "part"),
      build_count_terms(design, items)
    )
  }
  components <- paste(parts, collapse = "")
  list(
    arguments = c(
      list(model = items),
      if (is_common) list(pathway = "common"),
      if (components != "ACE") list(components = components)
    ),
    build_terms = build_terms,
    varying = character(),
    nested = list(new_nested_model(components = if (components == "AE") "E" else "AE"))
  )
}
