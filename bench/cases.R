# A call of every exported function, and a small and a large input for them.

at_wave <- function(model, wave) lapply(model, paste0, "_", wave)
as_syntax <- function(model) {
  paste(names(model), "=~", vapply(model, paste, "", collapse = " + "), collapse = "\n")
}
thirds <- function(data) {
  data.frame(lapply(data, function(x) ordered(findInterval(x, c(-0.5, 0.5)))))
}

inputs <- function(seed, persons, items, waves, factors) {
  set.seed(seed)
  found <- simulate_panel(persons, items, waves, factors, loading = 0.75)
  model <- found$model
  wide <- found$data
  first <- at_wave(model, 1L)
  one <- wide[unlist(first)]
  grouped <- cbind(wide, group = rep_len(1:4, persons), x = stats::rnorm(persons))
  long <- stats::reshape(
    cbind(id = seq_len(persons), wide),
    names(wide),
    direction = "long",
    sep = "_",
    idvar = "id"
  )
  all <- as_syntax(stats::setNames(
    unlist(lapply(seq_len(waves), at_wave, model = model), FALSE),
    paste0("f", seq_len(waves * factors))
  ))
  syntax <- as_syntax(first)
  ordinal <- thirds(one)
  shifted <- grouped
  shifted[names(wide)] <- wide + 2 * (grouped$group == 1L)

  few <- lapply(model[1L], utils::head, 3L)
  fit <- mmod(model, wide)
  sem <- fit_sem(syntax, one)
  peer <- lavaan::cfa(syntax, one, meanstructure = TRUE)
  mixture <- sogmm(few, shifted, classes = 2L)
  twins <- simulate(
    fit_twin(c("happy", "satisfied", "content", "calm"), simulated_twins),
    n = persons
  )[[1L]]
  twin <- fit_twin(c("happy", "satisfied", "content", "calm"), twins, pathway = "common")
  items_fit <- fit_sem(syntax, ordinal)
  cov <- stats::cov(wide)
  truth <- population(moments(cov, persons))
  posteriors <- as.matrix(predict(mixture)[paste0("posterior_", 1:2)])
  environment()
}

lavaan_fit <- function(...) {
  lavaan::fitMeasures(lavaan::cfa(...), c("chisq", "cfi", "rmsea", "srmr"))
}

# Each case is our call, and then perhaps the peer's.
# fmt: skip
cases <- list(
  "panel(), wide" = alist(panel(wide)),
  "panel(), long" = alist(panel(long, id = "id", wave = "time")),
  "moments()" = alist(moments(cov, persons)),
  "sample_moments()" = alist(sample_moments(wide), stats::cov(wide)),
  "sample_moments(), polychoric" = alist(sample_moments(ordinal), lavaan::lavCor(ordinal)),
  "describe_panel()" = alist(describe_panel(wide), psych::describe(wide)),
  "contrasts()" = alist(contrasts(seq_len(waves))),
  "derivatives()" = alist(derivatives(wide)),
  "mmod(), list" = alist(mmod(model, wide)),
  "mmod(), syntax" = alist(mmod(as_syntax(model), wide)),
  "mmod(), long" = alist(mmod(model, panel(long, id = "id", wave = "time"))),
  "explore_mmod()" = alist(explore_mmod(wide)),
  "longitudinal_cfa()" = alist(
    longitudinal_cfa(model, wide, residual_covariances = FALSE),
    lavaan_fit(all, wide)
  ),
  "invariance()" = alist(invariance(model, wide)),
  "fit_sem(), all waves" = alist(fit_sem(all, wide), lavaan_fit(all, wide)),
  "fit_sem(), one wave" = alist(fit_sem(syntax, one), lavaan_fit(syntax, one)),
  "fit_sem(), four groups" = alist(
    fit_sem(syntax, grouped, group = "group"),
    lavaan_fit(syntax, grouped, group = "group")
  ),
  "fit_sem(), WLSMV" = alist(fit_sem(syntax, ordinal), lavaan_fit(syntax, ordinal)),
  "sogmm()" = alist(sogmm(model, wide)),
  "sogmm(), two classes" = alist(sogmm(few, shifted, classes = 2L)),
  "compare_classes()" = alist(compare_classes(few, shifted, classes = 1:3)),
  "lmr_test()" = alist(lmr_test(mixture)),
  "blrt(), 20 draws" = alist(blrt(mixture, 20L)),
  "classification()" = alist(classification(posteriors)),
  "relate_classes()" = alist(relate_classes(mixture, ~x)),
  "fit_efa()" = alist(fit_efa(one, factors), lavaan::efa(one, factors)),
  "compare_factors()" = alist(
    compare_factors(one, seq_len(factors)),
    lavaan::efa(one, seq_len(factors), se = "none")
  ),
  "parallel_analysis()" = alist(
    parallel_analysis(one),
    utils::capture.output(psych::fa.parallel(one, fa = "pc", n.iter = 100L, plot = FALSE))
  ),
  "principal_components()" = alist(principal_components(one), stats::prcomp(one, scale. = TRUE)),
  "sum_scores()" = alist(sum_scores(first, one)),
  "scale_reliability()" = alist(scale_reliability(sem)),
  "mediation_test()" = alist(mediation_test(first, grouped, ~x)),
  "fit_twin()" = alist(update(twin)),
  "confint(), twin shares" = alist(confint(twin)),
  "summary()" = alist(utils::capture.output(summary(fit))),
  "tidy()" = alist(tidy(fit)),
  "glance()" = alist(glance(fit)),
  "augment()" = alist(augment(sem), lavaan::lavPredict(peer)),
  "modification_indices()" = alist(modification_indices(sem), lavaan::modindices(peer)),
  "item_curves()" = alist(item_curves(items_fit)),
  "population()" = alist(population(moments(cov, persons))),
  "simulate()" = alist(
    simulate(sem),
    lavaan::simulateData(lavaan::parTable(peer), sample.nobs = persons)
  ),
  "power_analysis(), detect_mmod(), 5 runs" = alist(
    power_analysis(truth, detect_mmod(model, null = list(equal_loadings = 0:1)), persons, 5L)
  ),
  "as_lavaan()" = alist(as_lavaan(fit)),
  "as_openmx()" = alist(as_openmx(fit)),
  "as_mplus()" = alist(as_mplus(fit)),
  "write_report()" = alist(write_report(fit, tempfile(fileext = ".html")))
)

sizes <- suppressMessages(list(
  small = inputs(2801L, 400L, 8L, 3L, 2L),
  large = inputs(2802L, 5000L, 40L, 5L, 4L)
))
