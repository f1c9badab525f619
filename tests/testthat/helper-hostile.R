# Seeded calls with odd types, sizes, syntax and values. bench/hostile.R runs many more of them.

# fmt: skip
odd_values <- list(
  NULL, NA, NA_character_, NA_real_, NaN, Inf, -Inf, -1, 0, 1, 2, 3L, 0.5, 1e300, 2^31, TRUE, FALSE,
  "", " ", "a", "y1", "y1_1", "sex", "id", "50% %s", "{stop('x')}", "<script>",
  "a ~~ b", "\xff\xfe",
  strrep("x", 20000L), character(), numeric(), logical(), list(), list(1, "a"), list(a = NULL),
  list(f = character()), list(f = c("y1", NA)), list(f = "y1"), c(1, NA), 1:3, 3:1, c(a = 1, a = 2),
  c("y1", "y1"), c("y1", "y2"), c(TRUE, FALSE), factor(c("a", "b")), 1i, as.raw(1:2),
  as.Date("2020-01-01"),
  matrix(1:4, 2L), matrix("a"), array(0, c(2L, 2L, 2L)), data.frame(), data.frame(a = 1), mean,
  quote(x), quote(f(x)), ~sex, ~1, y ~ x, ~ log(absent), ~., emptyenv()
)

# fmt: skip
odd_columns <- list(
  function(x) NA, function(x) 1, function(x) paste(x), function(x) factor(x), function(x) x > 0,
  function(x) x * 1e150, function(x) x * 1e-150, function(x) x + 1e12, function(x) as.list(x),
  function(x) replace(x, 1L, Inf), function(x) replace(x, -1:-2, NA), function(x) x + 0i,
  function(x) cbind(x, x), function(x) ordered(round(x)),
  function(x) as.Date("2020-01-01") + round(x),
  function(x) replace(x, 2L, 1e9), function(x) data.frame(x),
  function(x) as.raw(seq_along(x) %% 3L)
)

pick <- function(choices) choices[[sample.int(length(choices), 1L)]]

spoil_table <- function(data) {
  column <- sample.int(ncol(data), 1L)
  switch(
    sample.int(6L, 1L, prob = c(6, 1, 1, 1, 1, 1)),
    {
      data[[column]] <- pick(odd_columns)(as.numeric(factor(data[[column]])) / 20 - 1)
      data
    },
    data[sample.int(nrow(data), pick(c(0L, 1L, 2L, 5L, 14L, 500L)), TRUE), ],
    data[-column],
    stats::setNames(
      data,
      replace(names(data), column, pick(c("", NA, names(data)[1L], "\xff", "a b")))
    ),
    replace(data, column, data[sample.int(ncol(data), 1L)]),
    as.matrix(data)
  )
}

spoil_syntax <- function(syntax) {
  pieces <- c(
    strsplit("~ ~~ =~ * + NA* 0* c(1,2)* ` := == | t1 ( 1e999* f y1_1 # % { ~*~ start( -", " ")[[
      1L
    ]],
    "\n",
    "\""
  )
  at <- sample.int(nchar(syntax), 1L)
  paste0(substring(syntax, 1L, at), pick(pieces), substring(syntax, at + pick(1:4)))
}

spoil <- function(value, subtle) {
  if (subtle && is.data.frame(value)) {
    spoil_table(value)
  } else if (subtle && is.character(value) && identical(grepl("~", value), TRUE)) {
    spoil_syntax(value)
  } else {
    pick(odd_values)
  }
}

hostile_cases <- function() {
  small <- small_panel(missing = 0.03)
  wide <- cbind(small$wide, id = 1:200, sex = c("f", "m"), w = 1:2)[1:120, ]
  scale <- list(f = paste0("y", 1:3))
  syntax <- "f =~ y1_1 + a*y2_1 + y3_1; y4_1 ~ f; b := a^2"
  items <- paste0("y", 1:4, "_1")
  explored <- "efa('a')*f + efa('a')*g =~ y1_1 + y2_1 + y3_1 + y1_3 + y2_3 + y3_3"
  counts <- floor(exp(wide[seq_along(small$wide)]))
  twins <- simulated_twins[441:560, ]
  visits <- withr::with_seed(1L, simulate_visits(60L, 5L, levelling))
  truth <- population("f =~ 1*y1 + 1*y2 + 1*y3")
  fits <- suppressWarnings(suppressMessages(list(
    mmod(scale, wide),
    fit_sem(syntax, wide, group = "sex"),
    fit_efa(wide[1:8], 2L),
    sogmm(list(y = "y1"), wide, classes = 2L, seed = 1L),
    fit_twin("happy", twins),
    fit_sem(
      "f =~ y1_1 + y2_1 + y3_1",
      data.frame(wide[1:3] > 0),
      ordered = TRUE,
      missing = "pairwise"
    ),
    sogmm(list(y = "y1"), counts, family = "poisson", random = "intercept")
  )))
  table <- anova(fits[[1L]])
  with_fit <- function(.call, ...) lapply(fits, function(fit) list(.call, list(fit, ...)))
  c(
    list(
      list("panel", list(data = small$long, id = "pid", wave = "wave")),
      list("panel", list(data = wide)),
      list("moments", list(cov = as.data.frame(stats::cov(stats::na.omit(wide[1:3]))), n = 50)),
      list("sample_moments", list(data = wide[1:4])),
      list("derivatives", list(data = wide)),
      list("describe_panel", list(data = wide)),
      list("contrasts", list(x = 1:4, max_order = 2L, method = "gold")),
      list("mmod", list(model = scale, data = wide)),
      list("mmod", list(model = "f =~ y1 + y2 + y3 + y4; y1 ~~ y2", data = wide)),
      list("longitudinal_cfa", list(model = scale, data = wide)),
      list("invariance", list(model = scale, data = wide)),
      list("sogmm", list(model = scale, data = wide)),
      list("sogmm", list(model = list(y = "y1"), data = wide, classes = 2L, starts = 2L)),
      list(
        "compare_classes",
        list(model = list(y = "y1"), data = wide, classes = 1:2, starts = 2L)
      ),
      list("panel", list(data = visits, id = c("id", "rare"), own_times = "time")),
      list(
        "sogmm",
        list(
          model = list(y = "y"),
          data = by_visit(visits),
          wave_predictors = ~x,
          shape = "exponential"
        )
      ),
      list(
        "sogmm",
        list(
          model = list(y = "y1"),
          data = wide,
          residual_covariances = "autoregressive",
          growth_predictors = list(slope = ~sex)
        )
      ),
      list("trajectories", list(fit = fits[[4L]], times = 0:2)),
      list("class_stability", list(fit = fits[[4L]], draws = 2L)),
      list("fit_sem", list(model = syntax, data = wide)),
      list("fit_sem", list(model = syntax, data = wide, group = "sex", weights = "w")),
      list("fit_sem", list(model = syntax, data = wide, constraints = "a > 0.5; b == a/2 + 0.4")),
      list(
        "sogmm",
        list(model = list(y = "y1"), data = counts, family = "zero_inflated_negative_binomial")
      ),
      list(
        "mmod",
        list(
          model = scale,
          data = counts,
          family = c(y1 = "censored", y2 = "poisson"),
          limits = c(0, NA)
        )
      ),
      list(
        "longitudinal_cfa",
        list(model = scale, data = data.frame(counts > 0), ordered = TRUE, missing = "fiml")
      ),
      list(
        "fit_sem",
        list(
          model = explored,
          data = wide,
          group = "sex",
          group_equal = "loadings",
          rotation = "oblimin"
        )
      ),
      list("invariance", list(model = list(f = items), data = wide, group = "sex", search = TRUE)),
      list("invariance", list(model = scale, data = wide, over = "orders")),
      list("noninvariance", list(ladder = suppressMessages(invariance(scale, wide)))),
      list("cross_lagged", list(model = list(a = "y1", b = "y2"), data = wide, traits = TRUE)),
      list("cross_lagged", list(model = scale, data = wide, traits = scale, lags = 0L)),
      list("change_scores", list(model = scale, data = wide)),
      list("compare_orders", list(fit = fits[[1L]])),
      list("r_squared", list(fit = fits[[2L]])),
      list("twin_correlations", list(fit = fits[[5L]])),
      list("fit_twin", list(model = "happy", data = twins, sex = "sex")),
      list("fit_twin", list(model = "happy", data = twins, moderator = "age", components = "AE")),
      list("fit_efa", list(data = wide[1:8], factors = 2L)),
      list("compare_factors", list(data = wide[1:8], factors = 1:2)),
      list("parallel_analysis", list(data = wide[1:5], draws = 10L)),
      list("principal_components", list(data = wide[1:5])),
      list("explore_mmod", list(data = wide, draws = 10L)),
      list("sum_scores", list(model = list(f = items), data = wide)),
      list("mediation_test", list(model = list(f = items), data = wide, predictors = ~sex)),
      list("fit_twin", list(model = c("happy", "calm"), data = twins, covariates = ~sex)),
      list(
        "fit_twin",
        list(model = c("happy", "calm", "content"), data = twins, pathway = "common")
      ),
      list("population", list(model = "f =~ 1*a + 0.5*b; a | 0*t1; b ~ 2*1")),
      list("simulate", list(object = truth, nsim = 1L, n = 20L, dropout = 0.1)),
      list(
        "run_study",
        list(
          design = data.frame(a = 1:2),
          generate = identity,
          analyse = function(data, cell) cell,
          replications = 1L
        )
      ),
      list(
        "power_analysis",
        list(population = truth, test = function(data) 0.01, n = 20L, replications = 2L)
      ),
      list("detect_mmod", list(model = scale, null = list(equal_loadings = 0:1))),
      list("detect_noninvariance", list(model = scale)),
      list("detect_classes", list(model = scale)),
      list("classification", list(x = diag(2L))),
      list("relate_classes", list(fit = fits[[4L]], predictors = ~sex, data = wide)),
      list("blrt", list(fit = fits[[4L]], draws = 1L, starts = 2L)),
      list("tidy", list(table, details = FALSE))
    ),
    Map(
      function(name, fit) list(name, list(fit = fit)),
      c(
        "as_lavaan",
        "as_mplus",
        "modification_indices",
        "lmr_test",
        "scale_reliability",
        "item_curves"
      ),
      fits[c(1:4, 3L, 6L)]
    ),
    with_fit("predict", newdata = wide)[1:4],
    list(list("predict", list(fits[[6L]], newdata = data.frame(wide[1:3] > 0)))),
    with_fit("confint", parm = 1L, level = 0.9, method = "wald"),
    with_fit("simulate", nsim = 1L, n = 30L, missing = 0)[1:4],
    with_fit("residuals", type = "raw", space = "observed")[1:2],
    lapply(fits[1:3], function(fit) list("anova", list(fit, fit))),
    with_fit("update", bounds = TRUE)[1:3],
    with_fit("tidy", conf.int = TRUE, conf.level = 0.9)[1:2]
  )
}

# One spoilt call. Paths are left alone, so that nothing is written.
hostile_call <- function(cases, seed) {
  set.seed(seed)
  case <- pick(cases)
  arguments <- case[[2L]]
  method <- case[[1L]] %in%
    c("tidy", "predict", "confint", "residuals", "anova", "update") ||
    case[[1L]] %in% c("simulate", "contrasts")
  optional <- if (!method) setdiff(names(formals(case[[1L]])), c("...", "checkpoint", "folder"))
  for (change in seq_len(pick(c(1L, 1L, 2L)))) {
    given <- seq_along(arguments)[!method | seq_along(arguments) > 1L]
    # Spoilt data get further than a spoilt option, often as far as the engine.
    at <- if (is.data.frame(arguments$data) && stats::runif(1L) < 0.25) {
      "data"
    } else if (length(optional) > 0L && stats::runif(1L) < 0.5) {
      pick(optional)
    } else {
      pick(if (length(given) > 0L) given else 1L)
    }
    old <- if (is.numeric(at) || at %in% names(arguments)) arguments[[at]]
    arguments[at] <- list(spoil(old, subtle = stats::runif(1L) < 0.75 && change == 1L))
  }
  list(name = case[[1L]], arguments = arguments)
}

# How the call and the printing of its result end: "result", "refusal", or a description of a fault.
hostile_outcome <- function(call) {
  setTimeLimit(elapsed = 30, transient = TRUE)
  on.exit(setTimeLimit())
  error <- tryCatch(
    suppressWarnings(suppressMessages({
      result <- do.call(call$name, call$arguments, quote = TRUE)
      if (any(startsWith(class(result), "longfactor"))) {
        utils::capture.output(print(
          if (inherits(result, "longfactor_fit")) summary(result) else result
        ))
      }
      NULL
    })),
    error = identity
  )
  if (is.null(error)) {
    return("result")
  }
  if (inherits(error, "longfactor_error") && !inherits(error, "longfactor_internal")) {
    return("refusal")
  }
  paste0(
    call$name,
    ": ",
    iconv(conditionMessage(error), sub = "byte"),
    " in ",
    deparse(conditionCall(error))[1L]
  )
}
