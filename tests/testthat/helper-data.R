# The reference data are not part of the package. They are looked for in LONGFACTOR_REFERENCE_DATA,
# and then in shared/data beside the checkout.
reference_file <- function(name) {
  folders <- c(
    Sys.getenv("LONGFACTOR_REFERENCE_DATA"),
    file.path(c("..", "../../.."), "shared/data")
  )
  found <- Filter(file.exists, file.path(folders, name))
  if (length(found) == 0L) {
    testthat::skip(paste("The reference file", name, "is absent."))
  }
  found[1L]
}

read_reference <- function(name) {
  utils::read.csv(reference_file(name))
}

two_factors <- list(negative = c("nervous", "down", "depressed"), positive = c("calm", "happy"))
one_factor <- list(dep = unlist(two_factors, use.names = FALSE))

nlsy97_panel <- function(responses) {
  items <- c("nervous", "calm", "down", "happy", "depressed")
  columns <- split(names(responses)[7:21], factor(items, items))
  panel(responses, id = "R0000100", columns = columns, times = c(0, 2, 4), na = -5:-1)
}

pupils <- lavaan::HolzingerSwineford1939
abilities <- "visual =~ x1 + x2 + x3; verbal =~ x4 + x5 + x6; speed =~ x7 + x8 + x9"

with_holes <- function(data, columns, share, seed = 1L) {
  set.seed(seed)
  data[columns] <- lapply(data[columns], function(x) {
    replace(x, stats::runif(length(x)) < share, NA)
  })
  data
}

# Simulated: four items at three waves, wide and long.
small_panel <- function(seed = 1L, ...) {
  set.seed(seed)
  found <- simulate_panel(200L, 4L, 3L, 1L, loading = 0.8, ...)
  waves <- lapply(1:3, function(wave) {
    scores <- stats::setNames(found$data[paste0("y", 1:4, "_", wave)], paste0("y", 1:4))
    cbind(pid = seq_len(200L), wave, scores)
  })
  list(model = found$model, wide = found$data, long = do.call(rbind, waves))
}

# The four scales in Dolan, Neale and Nivard's slides.
neuroticism <- local({
  cov <- matrix(0, 4L, 4L, dimnames = list(paste0("n", 3:6)))
  cov[lower.tri(cov, TRUE)] <-
    c(35.376, 15.807, 4.956, 19.023, 18.159, 2.668, 11.654, 16.640, 4.274, 21.769)
  moments(cov, n = 361L)
})
