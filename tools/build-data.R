# Rebuilds data/ from the printed tables in inst/extdata, and by simulation. Needs the package.
library(longfactor)

table_a1 <- utils::read.csv("inst/extdata/nlsy97_table_a1.csv")
nlsy97_depression <- panel(moments(table_a1, n = 1397), times = 1:3)
save(nlsy97_depression, file = "data/nlsy97_depression.rda", compress = "bzip2", version = 3)

table_1 <- utils::read.csv("inst/extdata/seccyd_table1.csv")
seccyd_externalizing <- panel(
  moments(table_1[-(2:4)], n = 1135, means = table_1$mean, sds = table_1$sd),
  times = c(0, 2, 3, 4)
)
save(seccyd_externalizing, file = "data/seccyd_externalizing.rda", compress = "bzip2", version = 3)

source("tests/testthat/helper-growth.R")
set.seed(2009L)
children <- simulate_m1()
high <- children$high
boy <- stats::runif(length(high)) < stats::plogis(log(2.34) * high - 0.07)
simulated_externalizing <- data.frame(
  children["id"],
  round(children[2:13], 2L),
  sex = factor(ifelse(boy, "boy", "girl"), c("girl", "boy")),
  grade = round(stats::rnorm(length(high), 70 - 5 * high, 10)),
  true_class = ifelse(high, "high", "normative")
)
save(
  simulated_externalizing,
  file = "data/simulated_externalizing.rda",
  compress = "xz",
  version = 3
)

# Twins from a common pathway model.
set.seed(1200)
pairs <- 1200L
identical <- seq_len(pairs) <= 500L
part <- function(variance, shared) {
  sqrt(variance) *
    (sqrt(shared) * rnorm(pairs) + sqrt(1 - shared) * matrix(rnorm(2L * pairs), pairs))
}
ace <- function(a, c, e) part(a, ifelse(identical, 1, 0.5)) + part(c, 1) + part(e, 0)
male <- matrix(runif(2L * pairs) < 0.5, pairs)
male[identical, 2L] <- male[identical, 1L]
age <- round(runif(pairs, 14, 20), 1L)
common <- ace(0.45, 0.15, 0.4) + 0.25 * male - 0.05 * (age - 17)
loadings <- c(happy = 0.8, satisfied = 0.75, content = 0.7, calm = 0.55)
scores <- lapply(loadings, function(loading) {
  loading * common + sqrt(1 - loading^2) * ace(0.25, 0.1, 0.65)
})
scores$calm <- scores$calm + 0.3 * male
twins <- lapply(1:2, function(twin) {
  own <- data.frame(
    sex = factor(male[, twin], c(FALSE, TRUE), c("female", "male")),
    lapply(scores, function(both) round(20 + 4 * both[, twin], 1L))
  )
  stats::setNames(own, paste0(names(own), "_T", twin))
})
twins[[2L]][sample(pairs, pairs / 20L), ] <- NA
simulated_twins <- data.frame(
  family = seq_len(pairs),
  zygosity = ifelse(identical, "MZ", "DZ"),
  age,
  twins
)
save(simulated_twins, file = "data/simulated_twins.rda", compress = "xz")

set.seed(2015L)
n <- 800L
woman <- stats::runif(n) < 0.55
higher <- stats::runif(n) < 0.4
rising <- stats::runif(n) < stats::plogis(-1.5 + 0.8 * woman)
ages <- stats::runif(n, 65, 82) +
  t(apply(cbind(0, matrix(stats::runif(7L * n, 1.4, 2.6), n)), 1L, cumsum))
noise <- function(sd) array(stats::rnorm(length(ages), sd = sd), dim(ages))
ill <- noise(1) + stats::rnorm(n, sd = 0.5) > 1.2 - 0.03 * (ages - 75)
recall <- stats::rnorm(n, 50 + 5 * higher, 6) +
  stats::rnorm(n, -0.2, 0.2) * (pmin(ages, 80) - 75) +
  stats::rnorm(n, -1.3, 0.4) * pmax(ages - 80, 0) -
  2 * ill +
  noise(3)
mood <- stats::rnorm(n, 0.8 * rising, 0.5) + (0.01 + 0.13 * rising) * (ages - 70) + noise(0.4)
answers <- function(loading, shift) {
  findInterval(loading * mood + stats::rnorm(n, sd = 0.3) + noise(0.7), c(0, 1, 2) + shift) + 1L
}
stays <- cbind(
  TRUE,
  array(stats::runif(7L * n), c(n, 7L)) > stats::plogis(-2.2 - 0.08 * (recall[, -8L] - 48))
)
seen <- t(apply(stays & ages < 96, 1L, cumprod)) == 1
simulated_ageing <- data.frame(
  id = seq_len(n),
  sex = factor(ifelse(woman, "woman", "man")),
  education = factor(ifelse(higher, "higher", "basic")),
  age = round(c(ages), 2L),
  ill = as.integer(ill),
  recall = round(c(recall), 1L),
  sad = answers(1, 0),
  tired = answers(0.8, -0.3),
  lonely = answers(1.1, 0.4),
  support = round(stats::rnorm(n, 10 - 1.5 * rising + woman, 3), 1L),
  true_class = factor(ifelse(rising, "rising", "steady"))
)[c(seen), ]
simulated_ageing <- simulated_ageing[order(simulated_ageing$id, simulated_ageing$age), ]
rownames(simulated_ageing) <- NULL
save(simulated_ageing, file = "data/simulated_ageing.rda", compress = "xz")
