# Times fit_efa() beside lavaan and factanal(), and fit_twin() beside OpenMx.
source("bench/common.R")
describe_machine(c("longfactor", "lavaan", "OpenMx"))

compare <- function(name, target, ours, theirs, gap) {
  ours <- time_call(ours)
  theirs <- time_call(theirs, 4)
  found <- gap(ours$result, theirs$result)
  ratio <- theirs$seconds / ours$seconds
  times <- sprintf("%.2f ms against %.1f ms", 1000 * ours$seconds, 1000 * theirs$seconds)
  cat(sprintf("%s: %s, gap %.4f; ratio %.1f (target %d)\n", name, times, found, ratio, target))
  stopifnot(abs(found) < 0.01)
}

big_five <- stats::na.omit(psych::bfi[1:25])
compare(
  "bfi, geomin with errors",
  100L,
  function() tidy(fit_efa(big_five, 5L, epsilon = 0.001)),
  function() lavaan::efa(big_five, 5L),
  function(ours, theirs) {
    max(ours$std.all[1:125]) - max(lavaan::lavInspect(theirs[[1L]], "std")$lambda)
  }
)
compare(
  "bfi, promax",
  1L,
  function() fit_efa(big_five, 5L, rotation = "promax", errors = FALSE),
  function() stats::factanal(big_five, 5L, rotation = "promax"),
  function(ours, theirs) max(ours$loadings) - max(theirs$loadings)
)

openmx_common_pathway <- function(items, data) {
  columns <- paste0(items, rep(c("_T1", "_T2"), each = length(items)))
  count <- length(items)
  first <- data[columns[seq_len(count)]]
  spread <- vapply(first, stats::var, 0, na.rm = TRUE)
  algebra <- function(text, name) OpenMx::mxAlgebraFromString(text, name = name)
  part <- function(name) {
    list(
      OpenMx::mxMatrix("Full", 1L, 1L, TRUE, spread[1L] / 9, lbound = 0, name = paste0("f", name)),
      OpenMx::mxMatrix(
        "Diag",
        count,
        count,
        TRUE,
        spread / 5,
        lbound = 0,
        name = paste0("s", name)
      ),
      algebra(sprintf("L %%*%% f%s %%*%% t(L) + s%1$s", name), name)
    )
  }
  group <- function(name, shared) {
    OpenMx::mxModel(
      name,
      OpenMx::mxData(data[data$zygosity == name, columns], "raw"),
      algebra(sprintf("%s * top.A + top.C", shared), "B"),
      algebra("rbind(cbind(top.V, B), cbind(B, top.V))", "S"),
      algebra("cbind(top.M, top.M)", "M"),
      OpenMx::mxExpectationNormal("S", "M", columns),
      OpenMx::mxFitFunctionML()
    )
  }
  loadings <- sqrt(spread / spread[1L]) * sign(stats::cor(first, use = "complete")[, 1L])
  model <- OpenMx::mxModel(
    "top",
    OpenMx::mxMatrix("Full", count, 1L, seq_len(count) > 1L, loadings, name = "L"),
    OpenMx::mxMatrix("Full", 1L, count, TRUE, colMeans(first, na.rm = TRUE), name = "M"),
    unlist(lapply(c("A", "C", "E"), part)),
    algebra("A + C + E", "V"),
    group("MZ", 1),
    group("DZ", 0.5),
    OpenMx::mxFitFunctionMultigroup(c("MZ", "DZ"))
  )
  suppressWarnings(OpenMx::mxRun(model, silent = TRUE))
}

OpenMx::mxOption(NULL, "Number of Threads", 2L)
twins <- read_reference("twins_wellbeing.csv")
items <- c("gff", "fc", "qol", "hap", "sat", "AD")
compare(
  "twins_wellbeing, common pathway",
  50L,
  function() fit_twin(items, twins, pathway = "common"),
  function() openmx_common_pathway(items, twins),
  function(ours, theirs) -2 * c(logLik(ours)) - theirs$output$fit
)

source("tests/testthat/helper-twin-peers.R")
australians <- australian_twins()
compare(
  "twinData, sex limitation",
  100L,
  function() fit_twin("bmi", australians, sex = "sex"),
  function() {
    OpenMx::mxRun(openmx_sex_limitation(australians, "bmi"), silent = TRUE, suppressWarnings = TRUE)
  },
  function(ours, theirs) -2 * c(logLik(ours)) - theirs$output$fit
)

people <- stats::na.omit(psych::bfi[c(1:25, 26L, 28L)])
factors <- paste0("f", 1:5)
explored <- c(
  paste(
    paste0('efa("a")*', factors, collapse = " + "),
    "=~",
    paste(names(big_five), collapse = " + ")
  ),
  paste(paste(factors, collapse = " + "), "~ age + gender")
)
compare(
  "bfi, five exploratory factors on two predictors",
  100L,
  function() summary(fit_sem(explored, people)),
  function() lavaan::summary(lavaan::sem(explored, people), standardized = TRUE),
  function(ours, theirs) ours$indices$chisq - theirs$test$standard$stat
)

kinds <- list("", "loadings", c("loadings", "intercepts"), c("loadings", "intercepts", "residuals"))
ladder <- function(name, scales, data, group) {
  syntax <- paste(names(scales), "=~", vapply(scales, paste, "", collapse = " + "))
  compare(
    paste0(name, ", a ladder over two groups"),
    100L,
    function() invariance(scales, data, group = group),
    function() {
      lapply(kinds, function(equal) lavaan::cfa(syntax, data, group = group, group.equal = equal))
    },
    function(ours, theirs) ours$chisq[4L] - lavaan::lavTest(theirs[[4L]])$stat
  )
}
ladder("bfi", split(names(big_five), substring(names(big_five), 1L, 1L)), people, "gender")
ladder("Nine tests", split(paste0("x", 1:9), rep(c("a", "b", "c"), each = 3L)), pupils, "school")
