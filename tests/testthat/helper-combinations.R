# Simulated: pairs of twins, or persons at two or three waves, with three items and two clear
# classes.
combination_data <- function() {
  set.seed(4)
  n <- 240L
  high <- stats::runif(n) < 0.4
  level <- stats::rnorm(n, 4 * high)
  factor <- level + outer(stats::rnorm(n, 0.3, 0.5), 0:2) + stats::rnorm(3L * n, sd = 0.6)
  items <- factor[, rep(1:3, each = 3L)] + stats::rnorm(9L * n)
  colnames(items) <- paste0(c("a", "b", "c"), "_", rep(1:3, each = 3L))
  data.frame(
    items,
    age = matrix(rep(0:2, each = n) + stats::runif(3L * n, -0.2, 0.2), n),
    site = c("north", "south"),
    zygosity = rep(c("MZ", "DZ"), each = n / 2L),
    x = stats::rnorm(n),
    w = stats::runif(n, 0.5, 2),
    school = seq_len(n) %% 40L %/% 2L
  )
}

# What each feature adds to a call. The others change the data.
feature_arguments <- list(
  groups = list(group = "site"),
  classes = list(classes = 2L, seed = 1L, starts = 2L),
  weights = list(weights = "w"),
  clusters = list(cluster = "school"),
  robust = list(estimator = "MLR"),
  least_squares = list(estimator = "WLSMV", ordered = TRUE),
  ordinal = list(ordered = TRUE),
  counts = list(family = "negative_binomial"),
  censored = list(family = "censored", limits = c(0, NA)),
  ordinal_ml = list(estimator = "ML", ordered = TRUE),
  logit = list(link = "logit", ordered = TRUE),
  delta = list(parameterization = "delta", ordered = TRUE),
  theta = list(parameterization = "theta", ordered = TRUE),
  constraints = list(),
  moments = list(),
  own_times = list()
)

# Each builder's small model, the items and waves that it uses, and a constraint that it can meet.
combination_models <- list(
  fit_sem = list(model = list("f =~ a_1 + b_1 + c_1"), waves = 1L, term = "f=~b_1"),
  fit_efa = list(
    model = list(factors = 1L, items = c("a_1", "b_1", "c_1")),
    waves = 1L,
    term = "f1=~b_1"
  ),
  mmod = list(model = list(list(f = c("a", "b", "c"))), waves = 1:2, term = "f_level=~b_level"),
  longitudinal_cfa = list(
    model = list(list(f = c("a", "b", "c")), residual_covariances = FALSE),
    waves = 1:2,
    term = "f_1=~b_1"
  ),
  sogmm = list(
    model = list(list(a = "a"), random = "intercept", residuals = "equal"),
    waves = 1:3,
    term = "a_slope~1"
  ),
  cross_lagged = list(
    model = list(list(f = c("a", "b", "c")), residual_covariances = FALSE),
    waves = 1:2,
    term = "f_2~f_1"
  ),
  change_scores = list(model = list(list(a = "a")), waves = 1:3, term = "a_slope~1"),
  fit_twin = list(model = list("a", components = "AE"), waves = 1:2, term = "A(a)")
)

# The fit with these features or the error that refuses it; `NULL` if they contradict each other.
fit_combination <- function(builder, features, data) {
  arguments <- do.call(c, unname(feature_arguments[features]))
  arguments <- arguments[!duplicated(paste(names(arguments), arguments))]
  if (anyDuplicated(names(arguments)) || all(c("ordered", "family") %in% names(arguments))) {
    return(NULL)
  }
  own <- combination_models[[builder]]
  columns <- lapply(c(a = "a", b = "b", c = "c"), paste0, "_", union(own$waves, 1:2))
  if (isTRUE(arguments$ordered)) {
    data[1:9] <- lapply(data[1:9], findInterval, c(1, 3))
  }
  if ("counts" %in% features) {
    data[1:9] <- lapply(data[1:9], function(own) floor(exp(own / 2)))
  } else if ("censored" %in% features) {
    data[1:9] <- lapply(data[1:9], pmax, 0)
  }
  if ("moments" %in% features) {
    halves <- split(data[1:9], data$zygosity)[c("MZ", "DZ")]
    several <- builder == "fit_twin" || "groups" %in% features
    data <- lapply(if (several) halves else list(data[1:9]), function(own) {
      moments(stats::cov(own), nrow(own), colMeans(own))
    })
    arguments$group <- NULL
  }
  timed <- if ("own_times" %in% features) "age"
  if ("moments" %in% features && !is.null(timed)) {
    return(NULL)
  }
  columns$age <- if (!is.null(timed)) paste0("age.", seq_along(columns$a))
  arguments$data <- panel(data, columns = columns, own_times = timed)
  if ("constraints" %in% features) {
    arguments$constraints <- paste0("`", own$term, "`^3 == 0.7")
  }
  tryCatch(
    suppressWarnings(quietly(do.call(builder, c(own$model, arguments)))),
    longfactor_error = identity
  )
}

# What follows a fit, each as a function of it.
followers <- list(
  summary = function(fit) printed(summary(fit)),
  own_test = stats::anova,
  residuals = stats::residuals,
  score_tests = function(fit) list(modification_indices(fit), equality_tests(fit)),
  profile = function(fit) stats::confint(fit, 2L, method = "profile"),
  bootstrap = function(fit) stats::confint(fit, 2L, method = "bootstrap", draws = 20L),
  simulate = stats::simulate,
  expected = expected_scores,
  plots = function(fit) {
    Filter(is.function, fit_plots(fit)[c("scores", "residuals")]) |>
      lapply(function(draw) draw(fit))
  }
)

# The pairs that the manual refuses, stated apart from the package's own table. Each entry is two
# sets: a builder, feature or follower of the first does not combine with one of the second.
expected_conflicts <- local({
  ordinal <- c("ordinal", "least_squares", "ordinal_ml", "logit", "delta", "theta")
  not_normal <- c(ordinal, "counts", "censored")
  list(
    list("moments", c(not_normal, "classes", "weights", "clusters", "robust")),
    list("moments", c("bootstrap", "expected")),
    list("own_times", c("fit_sem", "fit_efa", "fit_twin", "mmod", "cross_lagged", "change_scores")),
    list("least_squares", c("classes", "own_times", "logit")),
    list("logit", "delta"),
    list(c("mmod", "fit_twin"), c("logit", "theta")),
    list("fit_twin", c("classes", "groups", "score_tests")),
    list("fit_efa", "constraints"),
    list("own_test", c("classes", "own_times", "counts", "logit")),
    list("residuals", c("counts", "logit"))
  )
})

is_expected_conflict <- function(names) {
  # A factor at each wave has no use for persons' times.
  if ("longitudinal_cfa" %in% names) {
    names <- setdiff(names, "own_times")
  }
  has_both <- function(sets) any(sets[[1L]] %in% names) && any(sets[[2L]] %in% names)
  any(vapply(expected_conflicts, has_both, NA))
}

# A sentence if `result` is an error other than an expected conflict, or is not an expected one.
format_combination_fault <- function(result, names) {
  is_expected <- is_expected_conflict(names)
  problem <- if (is_expected && !inherits(result, "longfactor_conflict")) {
    "expected a conflict"
  } else if (!is_expected && inherits(result, "error")) {
    conditionMessage(result)
  } else if (inherits(result, "longfactor_fit") && !result$results$converged) {
    "not converged"
  }
  paste0(paste(names, collapse = " + "), ": ", problem, recycle0 = TRUE)
}

# A sentence for each thing that goes wrong with a combination.
combination_faults <- function(builder, features, data, follow = followers) {
  fit <- fit_combination(builder, features, data)
  if (is.null(fit)) {
    return(character())
  }
  faults <- format_combination_fault(fit, c(builder, features))
  if (length(faults) > 0L || inherits(fit, "error")) {
    return(faults)
  }
  unlist(lapply(names(follow), function(name) {
    result <- tryCatch(suppressWarnings(quietly(follow[[name]](fit))), error = identity)
    format_combination_fault(result, c(builder, features, name))
  }))
}
