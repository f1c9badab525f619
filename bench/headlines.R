# The calls that have targets of their own. Their inputs are made when they are first used.
source("tests/testthat/helper-ordinal.R")
on_demand <- function(name, seed, value) {
  delayedAssign(
    name,
    {
      set.seed(seed)
      suppressMessages(value)
    },
    assign.env = globalenv()
  )
}

# Simulated: a test score in old age, at 1 to 9 visits. Nobody's curvature differs from their
# class's, so the estimates lie on a boundary.
ageing <- function(persons) {
  visits <- sample(9L, persons, TRUE, c(5, 4, 3, 3, 2, 2, 2, 2, 3))
  id <- rep(seq_len(persons), visits)
  visit <- sequence(visits)
  age <- stats::runif(persons, 66, 85)[id] + 2.4 * (visit - 1) + stats::runif(length(id), 0, 0.6)
  decades <- (age - 75) / 10
  means <- rbind(c(70, -3, -1), c(62, -12, -6), c(45, -8, 0))
  growth <- means[sample(3L, persons, TRUE, c(5, 3, 2)), ] +
    cbind(stats::rnorm(persons, 0, 8), stats::rnorm(persons, 0, 2), 0)
  score <- rowSums(growth[id, ] * outer(decades, 0:2, `^`)) + stats::rnorm(length(id), 0, 9)
  panel(data.frame(id, visit, decades, score), id = "id", wave = "visit", own_times = "decades")
}
aged <- function(data, ...) sogmm(list(memory = "score"), data, shape = "quadratic", ...)

at_ages <- function(responses) {
  scores <- as.data.frame(as.matrix(nlsy97_panel(responses)))
  names(scores) <- paste0(c("nervous", "calm", "down", "happy", "depressed"), rep(1:3, each = 5L))
  born <- responses$R0536402 + (responses$R0536401 - 0.5) / 12
  scores[paste0("age", 1:3)] <- outer(-born, c(2000, 2002, 2004) + 0.5 - 18, `+`)
  panel(scores, own_times = "age")
}

likert <- function(persons, items, factors) {
  found <- ordinal_panel(persons, items, 1L, factors, cuts = c(-1.2, -0.4, 0.4, 1.2))
  columns <- matrix(names(found$data), dimnames = list(unlist(found$model)))
  list(syntax = wave_syntax(found$model, columns), data = found$data)
}

# Simulated: one factor with genetic and unique parts, in as many identical as fraternal pairs.
twin_items <- function(pairs, items) {
  zygosity <- rep(c("MZ", "DZ"), length.out = pairs)
  shared <- stats::rnorm(pairs)
  r <- ifelse(zygosity == "MZ", 0.6, 0.3)
  twin <- function(number) {
    trait <- sqrt(r) * shared + sqrt(1 - r) * stats::rnorm(pairs)
    scores <- 0.8 * trait + 0.6 * matrix(stats::rnorm(pairs * items), pairs)
    `colnames<-`(scores, paste0(letters[seq_len(items)], "_", number))
  }
  data.frame(zygosity, twin(1L), twin(2L))
}
unseen <- function(drawing) {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  force(drawing)
}

on_demand("responses", 1L, read_reference("nlsy97_extract.csv"))
on_demand("everyone", 1L, nlsy97_panel(responses))
on_demand("complete", 1L, as.data.frame(as.matrix(nlsy97_panel(complete_responses(responses)))))
on_demand("teenagers", 1L, at_ages(responses))
on_demand("wide", 2701L, simulate_panel(1000L, 20L, 5L, 3L))
on_demand("gaps", 2702L, simulate_panel(1000L, 10L, 4L, 2L, missing = 0.1))
on_demand("million", 2704L, simulate_panel(1e6, 5L, 3L, 1L))
on_demand("forty", 2705L, likert(1000L, 40L, 4L))
on_demand("inventory", 2706L, likert(2000L, 150L, 5L))
on_demand("big_five", 1L, stats::na.omit(psych::bfi[1:25]))
on_demand("twins", 1L, read_reference("twins_wellbeing.csv"))
on_demand("pairs", 2707L, twin_items(1500L, 10L))
on_demand("scores", 2703L, simulate_m1(truth = m1_truth(), spread = 0.3))
on_demand("children", 1L, as_children(scores))
on_demand("crowd", 2708L, as_children(simulate_m1(35000L, m1_truth())))
on_demand("elders", 2709L, ageing(500L))
on_demand("m1", 1L, sogmm(ext, children, classes = 2L))
on_demand("three_curves", 1L, aged(elders, classes = 3L))
on_demand("table_a1", 1L, mmod(two_factors, nlsy97_depression))
on_demand("twin_fit", 1L, fit_twin(letters[1:10], pairs, pathway = "common"))
wellbeing <- c("gff", "fc", "qol", "hap", "sat", "AD")

# fmt: skip
headlines <- alist(
  "Table A1" = mmod(two_factors, nlsy97_depression),
  "20 items x 5 waves" = mmod(wide$model, wide$data),
  "NLSY97, FIML" = mmod(two_factors, everyone),
  "NLSY97, MLR" = mmod(two_factors, everyone, estimator = "MLR"),
  "10 items x 4 waves, missing" = mmod(gaps$model, gaps$data),
  "A million persons" = mmod(million$model, million$data),
  "NLSY97, WLSMV" = fit_sem(wave_syntax(two_factors, everyone$columns), complete, ordered = TRUE),
  "40 items, WLSMV" = fit_sem(forty$syntax, forty$data),
  "150 items, WLSMV" = fit_sem(inventory$syntax, inventory$data),
  "bfi, geomin" = tidy(fit_efa(big_five, 5L, epsilon = 0.001)),
  "bfi, promax" = fit_efa(big_five, 5L, rotation = "promax", errors = FALSE),
  "Common pathway" = fit_twin(wellbeing, twins, pathway = "common"),
  "Ten twin items" = fit_twin(letters[1:10], pairs, pathway = "common"),
  "Ten twin items, plot()" = unseen(plot(twin_fit)),
  "M1" = sogmm(ext, children, classes = 2L, starts = 100L),
  "M2" = sogmm(ext, children, classes = 2L, vary = c("means", "covariances"), starts = 100L),
  "Four classes" = sogmm(ext, children, classes = 4L),
  "Own times" = sogmm(ext, panel(scores, id = "id", own_times = "age"), classes = 2L),
  "35,000 persons" = sogmm(ext, crowd, classes = 2L),
  "M1, blrt(draws = 100)" = blrt(m1, draws = 100L),
  "Three quadratic classes" = aged(elders, classes = 3L),
  "Three quadratic classes, blrt(draws = 100)" = blrt(three_curves, draws = 100L),
  "NLSY97 at own ages, 1 to 4 classes" = compare_classes(two_factors[1L], teenagers, classes = 1:4),
  "Report of Table A1" = write_report(table_a1, tempfile(fileext = ".html")),
  "Report of M1" = write_report(m1, tempfile(fileext = ".html"))
)
