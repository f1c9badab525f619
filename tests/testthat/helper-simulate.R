# Simulated data for the tests and the benchmarks.

# Estabrook's Simulation 1: factors correlate 0.5 within a wave, and decay by `stability` a lag.
simulate_panel <- function(n, items, waves, factors, loading = 0.6, stability = 0.4, missing = 0) {
  names <- paste0("y", seq_len(items))
  owner <- sort(rep_len(seq_len(factors), items))
  within <- 0.5 + diag(0.5, factors)
  between <- stability^abs(outer(seq_len(waves), seq_len(waves), "-"))
  sigma <- loading^2 * kronecker(between, within[owner, owner])
  diag(sigma) <- 1
  scores <- matrix(stats::rnorm(n * ncol(sigma)), n) %*% chol(sigma)
  if (missing > 0) {
    scores[stats::runif(length(scores)) < missing] <- NA
  }
  colnames(scores) <- paste0(names, "_", rep(seq_len(waves), each = items))
  list(model = split(names, paste0("f", owner)), data = as.data.frame(scores))
}

# How far a bounded MMOD of complete data is from the Karush-Kuhn-Tucker conditions, worked out
# from its estimates alone in standardised units: 0 at an optimum.
optimality_gap <- function(fit, data) {
  terms <- tidy(fit)
  sample <- stats::cov(derivatives(data)) * (nrow(data) - 1) / nrow(data)
  sds <- sqrt(diag(sample))
  loadings <- terms[terms$op == "=~", ]
  factors <- unique(loadings$lhs)
  lambda <- matrix(0, length(sds), length(factors), dimnames = list(names(sds), factors))
  lambda[cbind(loadings$rhs, loadings$lhs)] <- loadings$estimate / sds[loadings$rhs]
  covariances <- terms[terms$op == "~~" & terms$lhs %in% factors, ]
  psi <- crossprod(lambda) * 0
  psi[cbind(covariances$lhs, covariances$rhs)] <- covariances$estimate
  psi[cbind(covariances$rhs, covariances$lhs)] <- covariances$estimate
  residuals <- terms[terms$op == "~~", ]
  theta <- residuals$estimate[match(names(sds), residuals$lhs)] / sds^2

  sigma <- lambda %*% psi %*% t(lambda) + diag(theta)
  slope <- solve(sigma, t(solve(sigma, sigma - stats::cov2cor(sample))))
  # The multiplier of psi's bound has a free diagonal, since psi's own is fixed.
  dual <- t(lambda) %*% slope %*% lambda
  diag(dual) <- diag(dual) - diag(dual %*% psi)
  lowest <- function(matrix) min(eigen(matrix, symmetric = TRUE)$values)
  max(
    abs((slope %*% lambda %*% psi)[cbind(loadings$rhs, loadings$lhs)]),
    -theta,
    -diag(slope),
    abs(theta * diag(slope)),
    -lowest(psi),
    -lowest(dual),
    abs(dual %*% psi)
  )
}

# A random model in lavaan syntax, with data that it fits only roughly.
random_sem <- function(seed) {
  set.seed(seed)
  chance <- function(p) stats::runif(1L) < p
  groups <- sample(3L, 1L)
  factors <- paste0("f", seq_len(sample(4L, 1L)))
  owner <- rep(seq_along(factors), sample(3:5, length(factors), replace = TRUE))
  items <- paste0("y", seq_along(owner))
  loadings <- stats::runif(length(items), 0.45, 0.9) * sample(c(1, 1, 1, -1), length(items), TRUE)
  data <- do.call(
    rbind,
    lapply(seq_len(groups), function(group) {
      random_group(sample(120:400, 1L), loadings, owner, group)
    })
  )
  data[items] <- Map(`*`, data[items], exp(stats::rnorm(length(items), sd = 0.3)))
  if (chance(0.5)) {
    data[items] <- lapply(data[items], function(x) replace(x, stats::runif(length(x)) < 0.08, NA))
  }
  list(
    syntax = paste(random_syntax(items, owner, loadings, groups, chance), collapse = "\n"),
    data = data,
    group = if (groups > 1L) "g",
    scaling = if (chance(0.35)) "variance" else "marker"
  )
}

# A modifier that gives each of `names` its label in every group.
in_every_group <- function(labels, names, groups) {
  paste0("c(", vapply(labels, function(x) toString(rep(x, groups)), ""), ")*", names)
}

random_loadings <- function(items, owner, loadings, groups, chance) {
  later <- duplicated(owner)
  if (groups > 1L && chance(0.5)) {
    items[later] <- in_every_group(paste0("l", which(later)), items[later], groups)
  } else if (chance(0.4) && loadings[2L] * loadings[3L] > 0) {
    items[2:3] <- in_every_group(c("same", "same"), items[2:3], groups)
  }
  paste0("f", unique(owner), " =~ ", vapply(split(items, owner), paste, "", collapse = " + "))
}

random_syntax <- function(items, owner, loadings, groups, chance) {
  factors <- paste0("f", unique(owner))
  last <- factors[length(factors)]
  c(
    random_loadings(items, owner, loadings, groups, chance),
    random_structure(factors, chance),
    if (length(factors) > 1L && chance(0.3)) paste(last, "=~ y2"),
    if (length(factors) > 1L && chance(0.4)) paste("y3 ~~", items[length(items)]),
    if (chance(0.3)) paste(items[1:2], "~~", in_every_group(c("e", "e"), items[1:2], groups)),
    if (chance(0.15)) paste0("y3 ~~ c(", toString(rep(0.5, groups)), ")*y3"),
    if (groups > 1L && chance(0.3)) {
      c(
        paste(items[owner == 1L], "~", in_every_group(paste0("i", which(owner == 1L)), 1, groups)),
        paste0("f1 ~ c(0, ", toString(rep(NA, groups - 1L)), ")*1")
      )
    },
    if (chance(0.3)) paste("outcome ~", last, if (chance(0.5)) "+ y1 + x2")
  )
}

random_structure <- function(factors, chance) {
  c(
    if (length(factors) > 2L && chance(0.3)) {
      paste("general =~", paste(factors, collapse = " + "))
    } else if (length(factors) > 1L && chance(0.5)) {
      paste(factors[-1L], "~", factors[-length(factors)])
    },
    if (chance(0.4)) paste(factors, "~ x1 + x2")
  )
}

random_group <- function(n, loadings, owner, group) {
  normal <- function(columns) matrix(stats::rnorm(n * columns), n)
  x <- normal(2L)
  scores <- 0.7 * normal(max(owner)) + 0.6 * stats::rnorm(n) + 0.3 * x[, 1L] + 0.2 * group
  items <- t(t(scores[, owner]) * loadings + t(normal(length(owner))) * sqrt(1 - loadings^2)) + 3
  items <- items + outer(stats::rnorm(n), stats::rnorm(length(owner), sd = 0.12))
  colnames(items) <- paste0("y", seq_along(owner))
  outcome <- 0.5 * scores[, max(owner)] + stats::rnorm(n)
  data.frame(items, x1 = x[, 1L] + 2, x2 = x[, 2L], outcome, g = group)
}

# Both programs' unbounded fits of a random model; `theirs` is NULL unless lavaan converged.
fit_random_sem <- function(seed) {
  case <- random_sem(seed)
  # lavaan 0.7 would swap a weak marker for another item, which changes a constrained model.
  as_written <- list(bad.marker.crit = 0)["bad.marker.crit" %in% names(lavaan::lavOptions())]
  arguments <- list(
    case$syntax,
    case$data,
    group = case$group,
    std.lv = case$scaling == "variance",
    missing = "ml",
    baseline = FALSE,
    control = list(iter.max = 1000L)
  )
  theirs <- suppressWarnings(do.call(
    "sem",
    c(arguments, as_written),
    envir = asNamespace("lavaan")
  ))
  ours <- suppressMessages(fit_sem(
    case$syntax,
    case$data,
    group = case$group,
    scaling = case$scaling,
    bounds = FALSE
  ))
  list(ours = ours, theirs = if (lavaan::lavInspect(theirs, "converged")) theirs)
}

# Our terms beside lavaan's free ones, matched by name and group.
beside_lavaan <- function(ours, theirs, estimates = lavaan::parameterEstimates(theirs)) {
  key <- function(terms, group) {
    swap <- terms$op == "~~" & terms$lhs > terms$rhs
    left <- ifelse(swap, terms$rhs, terms$lhs)
    right <- ifelse(terms$op == ":=", "", ifelse(swap, terms$lhs, terms$rhs))
    paste(left, terms$op, right, ifelse(terms$op == ":=", "", group))
  }
  terms <- tidy(ours)
  labels <- c(NA, lavaan::lavInspect(theirs, "group.label"))
  group <- if (is.null(terms$group)) "" else labels[estimates$group + 1L]
  at <- match(key(estimates, group), key(terms, if (is.null(terms$group)) "" else terms$group))
  both <- cbind(terms[at, ], estimates[intersect(c("est", "est.std", "se"), names(estimates))])
  both[is.na(both$se) | both$se > 1e-8, ]
}
