# The size and power of the test of fit with clusters, and the coverage of a loading's interval.
# All data are simulated. `misfit` is a covariance between two items that the model leaves out.
calibrate_clustered <- function(samples) {
  # One factor holds between and within clusters, with an intraclass correlation of `icc`.
  clustered <- function(sizes, items = 6L, icc = 0.2, groups = 1L, nested = TRUE, misfit = 0) {
    cluster <- rep(seq_along(sizes), sizes)
    n <- length(cluster)
    draw <- function(...) sqrt(icc) * rnorm(length(sizes))[cluster] + sqrt(1 - icc) * rnorm(n)
    scores <- draw() + vapply(seq_len(items), draw, numeric(n))
    scores[, 2:3] <- scores[, 2:3] + sqrt(misfit) * draw()
    group <- (if (nested) cluster else seq_len(n)) %% groups
    data.frame(y = scores, cluster, group)
  }
  # Later items are missing more often for those who score low on the first.
  with_gaps <- function(data) {
    for (item in grep("^y", names(data))[-1L]) {
      data[[item]][runif(nrow(data)) < plogis(-1.5 - 0.7 * data$y.1)] <- NA
    }
    data
  }
  as_ordinal <- function(data) {
    items <- grep("^y", names(data))
    replace(data, items, lapply(data[items], cut, c(-Inf, -1, 0, 1, Inf), ordered_result = TRUE))
  }
  one_factor <- function(data, ...) {
    items <- paste(grep("^y", names(data), value = TRUE), collapse = " + ")
    fit_sem(paste("f =~", items), data, cluster = "cluster", ...)
  }
  embedded <- function(persons, gaps = 0, misfit = 0) {
    n <- persons * 30L
    series <- function() c(replicate(persons, rnorm(1L) + c(arima.sim(list(ar = 0.5), 30L))))
    scores <- series() + matrix(rnorm(4L * n), n)
    scores[, 2:3] <- scores[, 2:3] + sqrt(misfit) * series()
    scores[runif(4L * n) < gaps] <- NA
    data <- data.frame(id = rep(seq_len(persons), each = 30L), day = 1:30, y = scores)
    mmod(list(f = paste0("y.", 1:4)), panel(data, id = "id", wave = "day"), embed = 5L)
  }
  even <- rep(20L, 30L)
  uneven <- rep(c(3L, 5L, 8L, 14L, 30L, 60L), 5L)
  equal <- "f =~ y.1 + c(b, b)*y.2 + c(c, c)*y.3 + c(d, d)*y.4 + c(e, e)*y.5 + c(g, g)*y.6"
  equal_groups <- function(data) fit_sem(equal, data, group = "group", cluster = "cluster")
  cases <- list(
    "30 clusters" = \(...) one_factor(clustered(even, ...)),
    "200 clusters of 3" = \(...) one_factor(clustered(rep(3L, 200L), ...)),
    "no intraclass correlation" = \(...) one_factor(clustered(even, icc = 0, ...)),
    "intraclass correlation .5" = \(...) one_factor(clustered(even, icc = 0.5, ...)),
    "2 df" = \(...) one_factor(clustered(even, 4L, ...)),
    "90 df" = \(...) one_factor(clustered(even, 15L, ...)),
    "sizes 3 to 60" = \(...) one_factor(clustered(uneven, ...)),
    "missing at random" = \(...) one_factor(with_gaps(clustered(uneven, ...))),
    "4 groups of 15 clusters" = \(...) {
      one_factor(clustered(rep(20L, 60L), 5L, groups = 4L, ...), group = "group")
    },
    "2 equal groups of 15" = \(...) equal_groups(clustered(uneven, groups = 2L, ...)),
    "2 groups in each cluster" = \(...) {
      data <- with_gaps(clustered(even, groups = 2L, nested = FALSE, ...))
      equal_groups(data)
    },
    "WLSMV" = \(...) one_factor(as_ordinal(clustered(even, ...))),
    "WLSMV, 54 df, sizes 3 to 60" = \(...) one_factor(as_ordinal(clustered(uneven, 12L, ...))),
    "WLSMV, 2 groups of 15" = \(...) {
      one_factor(as_ordinal(clustered(even, groups = 2L, ...)), group = "group")
    },
    "embedded, 30 persons" = \(...) embedded(30L, ...),
    "embedded, 30 with gaps" = \(...) embedded(30L, gaps = 0.15, ...),
    "embedded, 150 persons" = \(...) embedded(150L, ...)
  )
  outcome <- function(seed, case, misfit) {
    set.seed(seed)
    fit <- suppressWarnings(suppressMessages(case(misfit = misfit)))
    test <- glance(fit)
    loadings <- grep("^(f=~y.3|c)$", names(coef(fit)))
    # Where the first item sets the scale, every loading is 1.
    marked <- length(loadings) > 0L && inherits(fit, "longfactor_fit_sem")
    limits <- if (marked) confint(fit, loadings[1L]) else c(NA, NA)
    c(
      size = test$p.value < 0.05,
      scaled = pchisq(test$chisq, test$df, lower.tail = FALSE) < 0.05,
      coverage = limits[1L] < 1 && limits[2L] > 1
    )
  }
  rates <- function(case) {
    true <- vapply(seq_len(samples), outcome, logical(3L), case, 0)
    false <- vapply(seq_len(samples %/% 5L), outcome, logical(3L), case, 0.3)
    c(
      rowMeans(true, na.rm = TRUE),
      power = mean(false["size", ]),
      untested = sum(is.na(true[1L, ]))
    )
  }
  table <- t(vapply(cases, rates, numeric(5L)))
  print(round(table, 3L))
  stopifnot(table[, "size"] >= 0.02, table[, "size"] <= 0.09, table[, "untested"] == 0)
}
