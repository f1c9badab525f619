# Times items that are not normal, with errors, beside the peers. Arguments select cases by number.
# It needs flexmix and mirt, which nothing else does.
source("bench/common.R")
source("tests/testthat/helper-ordinal.R")
describe_machine(c("longfactor", "lavaan", "OpenMx", "mirt", "flexmix"))

once <- function(call) time_call(call, 1e-9)
report <- function(name, ours, theirs, target) {
  cat(sprintf(
    "%s: %.3f s against %.3f s; ratio %.2f (target %s)\n",
    name,
    ours,
    theirs,
    theirs / ours,
    target
  ))
}

cases <- list(
  function() {
    everyone <- nlsy97_panel(read_reference("nlsy97_extract.csv"))
    ours <- time_call(function() mmod(two_factors, everyone, ordered = TRUE), 6)
    syntax <- wave_syntax(two_factors, everyone$columns)
    theirs <- time_call(budget = 8, function() {
      fit <- lavaan::cfa(
        syntax,
        as.data.frame(as.matrix(everyone)),
        ordered = TRUE,
        missing = "pairwise"
      )
      lavaan::fitMeasures(fit, c("chisq.scaled", "cfi.scaled", "rmsea.scaled", "srmr"))
    })
    report("Ordinal MMOD by ML; lavaan's pairwise WLSMV", ours$seconds, theirs$seconds, 1L)
  },
  # OpenMx evaluates the likelihood once. A numerical gradient takes one evaluation a parameter, and
  # the Hessian two for each pair. The iterations are taken to be as few as ours.
  function() {
    set.seed(1401L)
    data <- likert_growth(1000L, dropout = FALSE)
    ours <- time_call(function() {
      sogmm(list(f = letters[1:3]), data, ordered = TRUE, estimator = "ML")
    })
    OpenMx::mxOption(NULL, "Number of Threads", 2L)
    model <- as_openmx(ours$result)
    model <- OpenMx::mxModel(model, OpenMx::mxComputeOnce("fitfunction", "fit"))
    theirs <- once(function() OpenMx::mxRun(model, silent = TRUE))
    count <- glance(ours$result)$npar
    evaluations <- ours$result$results$iterations * (count + 1) + count * (count + 1)
    cat(sprintf(
      "  One evaluation %.2f s; its log-likelihood less ours %.2f\n",
      theirs$seconds,
      -theirs$result$output$fit / 2 - logLik(ours$result)
    ))
    report("Ordinal growth; OpenMx, scaled", ours$seconds, evaluations * theirs$seconds, 1000L)
  },
  function() {
    set.seed(2703L)
    scores <- answers <- simulate_m1(truth = m1_truth(), spread = 0.3)
    items <- grep("mother|father|teacher", names(scores))
    cuts <- stats::quantile(unlist(scores[items]), c(0.3, 0.6, 0.85), na.rm = TRUE)
    answers[items] <- lapply(scores[items], findInterval, cuts)
    ours <- time_call(function() sogmm(ext, as_children(answers), classes = 2L, ordered = TRUE), 8)
    normal <- time_call(function() sogmm(ext, as_children(scores), classes = 2L))
    report("Two normal classes; two ordinal ones", normal$seconds, ours$seconds, "at most 30")
  },
  function() {
    set.seed(1402L)
    graded <- ordinal_panel(2000L, 30L, 1L, 3L, cuts = c(-1.2, -0.4, 0.4, 1.2))
    syntax <- wave_syntax(
      graded$model,
      matrix(names(graded$data), dimnames = list(unlist(graded$model)))
    )
    ours <- time_call(
      function() fit_sem(syntax, graded$data, link = "logit", scaling = "variance"),
      6
    )
    pattern <- sapply(graded$model, function(items) as.integer(unlist(graded$model) %in% items))
    model <- mirt::mirt.model(pattern, COV = 1L - diag(3L) > 0)
    answers <- data.frame(lapply(graded$data[paste0(unlist(graded$model), "_1")], as.integer))
    theirs <- once(function() mirt::mirt(answers, model, SE = TRUE, verbose = FALSE))
    cat(sprintf(
      "  mirt's log-likelihood less ours %.3f\n",
      theirs$result@Fit$logLik - logLik(ours$result)
    ))
    report("Graded responses; mirt", ours$seconds, theirs$seconds, 20L)
  },
  function() {
    absences <- read_reference("absences.csv")
    terms <- panel(absences, times = 0:4)
    ours <- time_call(function() {
      sogmm(
        list(term = "term"),
        terms,
        classes = 3L,
        random = FALSE,
        family = "poisson",
        starts = 100L
      )
    })
    long <- stats::na.omit(data.frame(
      y = unlist(absences),
      time = rep(0:4, each = 1000L),
      id = 1:1000
    ))
    theirs <- time_call(budget = 5, function() {
      flexmix::flexmix(y ~ time | id, long, k = 3L, model = flexmix::FLXMRglm(family = "poisson"))
    })
    report(
      "A start of three Poisson classes; flexmix",
      ours$seconds / ours$result$results$starts,
      theirs$seconds,
      200L
    )
  },
  function() {
    set.seed(1403L)
    fit <- function(data) sogmm(list(f = letters[1:3]), data, ordered = TRUE)
    sizes <- lapply(c(1e4L, 1e5L), likert_growth)
    seconds <- vapply(sizes, function(data) once(function() fit(data))$seconds, 0)
    report("10,000 persons; 100,000", seconds[1L], seconds[2L], "at most 12")
    cat("  Peak memory, MB:", round(resident_bytes() / 2^20), "\n")
    for (after in c(0.7, 3, 9)) {
      cat(sprintf(
        "  Ctrl-C after %.1f s lands in %.2f s\n",
        after,
        interrupt_delay(function() fit(sizes[[2L]]), after)
      ))
    }
  }
)
chosen <- as.integer(commandArgs(trailingOnly = TRUE))
for (case in if (length(chosen) > 0L) cases[chosen] else cases) {
  suppressWarnings(case())
}
