# Seeded models with factors, chains of regressions, a loop and covariances, as graphs.
random_graph <- function() {
  count <- sample(3:12, 1L)
  names <- paste0(strrep("v", sample(1:14, count, TRUE)), seq_len(count))
  pairs <- t(utils::combn(names, 2L))
  links <- function(share) {
    kept <- pairs[stats::runif(nrow(pairs)) < share | seq_len(nrow(pairs)) == 1L, , drop = FALSE]
    data.frame(from = kept[, 1L], to = kept[, 2L], value = stats::rnorm(nrow(kept)), panel = "")
  }
  paths <- links(0.35)
  paths <- rbind(paths, transform(paths[nrow(paths), ], from = to, to = from))
  list(
    paths = paths,
    arcs = links(0.1),
    boxes = sample(names, count %/% 2L),
    titles = identity,
    tails = c(v1 = "0.5")
  )
}

expect_clear_layout <- function(graph) {
  layout <- lay_out(graph)
  slots <- layout$slots[layout$slots$kind != "line", ]
  across <- abs(outer(slots$x, slots$x, "-")) < outer(slots$width, slots$width, "+") / 2
  overlaps <- across & abs(outer(slots$y, slots$y, "-")) < slot_height
  lines <- layout$lines
  starts <- which(lines$line[-1L] == lines$line[-nrow(lines)])
  along <- function(values) {
    c(values[starts] + outer(values[starts + 1L] - values[starts], 1:49 / 50))
  }
  inside <- t(abs(outer(slots$x, along(lines$x), "-")) < slots$width / 2 - 1e-9) &
    abs(outer(along(lines$y), slots$y, "-")) < slot_height / 2
  expect_identical(
    c(sum(overlaps) - nrow(slots), sum(inside), sum(slots$kind == "path")),
    c(0L, 0L, nrow(graph$paths))
  )
}

test_that("in random diagrams nothing overlaps, and no line crosses a node or a number", {
  skip_if_not_installed("igraph")
  set.seed(1801L)
  for (model in 1:40) {
    expect_clear_layout(random_graph())
  }
})

test_that("the same holds for each builder, and a long panel shows its first and last waves", {
  skip_if_not_installed("igraph")
  set.seed(1802L)
  long <- observe(simulate_dual(300L, 9L), 3L, 0.5)
  fits <- quietly(list(
    fit_sem("x5 ~ x4; x6 ~ x5 + x4", pupils),
    fit_efa(pupils[7:15], 3L),
    mmod(two_factors, nlsy97_depression),
    fit_twin(c("happy", "satisfied", "content"), simulated_twins),
    cross_lagged(three_items, long, residual_covariances = FALSE),
    change_scores(three_items[1L], long, residual_covariances = FALSE),
    sogmm(three_items[1L], long, residual_covariances = FALSE)
  ))
  for (fit in fits) {
    expect_clear_layout(model_graph(fit, 1L))
  }
  expect_setequal(sub(".*_", "", model_graph(fit, 1L)$paths$to), c("1", "9"))
})

test_that("the ladder's plot marks the step that fails, and keeps trivial changes small", {
  ladder <- invariance(list(ext = c("mother", "father", "teacher")), simulated_externalizing)
  built <- ggplot2::ggplot_build(ggplot2::autoplot(ladder))
  expect_identical(as.integer(unique(unlist(lapply(built$data, `[[`, "xintercept")))), 4L)
  built <- ggplot2::ggplot_build(ggplot2::autoplot(ladder[1:3, ]))
  expect_gt(diff(built$layout$panel_params[[3L]]$y.range), 0.03)
})
