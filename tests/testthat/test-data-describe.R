test_that("a description agrees with psych, t.test() and counts by hand", {
  data <- simulated_externalizing
  data[1:100, c("mother5", "father5", "teacher5")] <- NA
  data[paste0("age", c(1, 3, 4, 5))] <- outer(seq_len(nrow(data)) / 1000, c(6, 8, 9, 10), "+")
  found <- describe_panel(panel(data, own_times = "age"), predictors = ~grade)
  # psych's type 1 kurtosis counts missing values, so it gets none.
  scores <- lapply(data[paste0(found$item, found$wave)], function(x) x[!is.na(x)])
  theirs <- do.call(rbind, lapply(scores, psych::describe, type = 1L))
  fields <- c("n", "mean", "sd", "skew", "kurtosis")
  expect_within(found[fields], as.data.frame(theirs)[fields], 1e-10)
  stayed <- rowSums(!is.na(data[c("mother5", "father5", "teacher5")])) > 0L
  attrition <- attr(found, "attrition")
  expect_within(attrition$p.value[1L], stats::t.test(data$mother1 ~ stayed)$p.value, 1e-10)
  waves <- attr(found, "waves")
  expect_within(
    waves[4L, c("persons", "own.sd")],
    c(sum(stayed), stats::sd(data$age5[stayed])),
    1e-10
  )
  patterns <- attr(found, "patterns")
  expect_identical(sum(patterns$persons[endsWith(patterns$pattern, "x")]), sum(stayed))
  both <- sum(!is.na(data$father1 + data$teacher5)) / sum(patterns$persons)
  expect_within(attr(found, "coverage")["father1", "teacher5"], both, 1e-12)
  expect_match(printed(found), "Persons by wave.*Completers against dropouts.*FIML means")
})

test_that("floors and ceilings are the item's over all waves", {
  data <- data.frame(y1 = c(1, 1, 2, 3), y2 = c(2, 4, 4, 4))
  expect_within(describe_panel(data)[c("floor", "ceiling")], c(0.5, 0, 0, 0.75), 0)
  expect_within(describe_panel(data.frame(lapply(data, ordered, 1:4)))$mean, c(1.75, 3.5), 0)
})
