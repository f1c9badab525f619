frequencies <- c("never", "rarely", "often", "always")

test_that("numbers in text or in a factor count by their value", {
  numbers <- data.frame(lapply(as_answers(pupils[c("x1", "x2", "x3")]), function(x) {
    c(-12, 1, 2, 10)[x]
  }))
  syntax <- "f =~ x1 + x2 + x3"
  clean <- suppressWarnings(fit_sem(syntax, numbers, ordered = TRUE))
  codings <- list(
    as.character,
    function(x) factor(as.character(x)),
    function(x) ordered(as.character(x)),
    function(x) factor(x, c(2, 10, -12, 1)),
    function(x) paste0(x, c("", ".0")[1L + seq_along(x) %% 2L]),
    function(x) factor(c("(8) never", "(9) rarely", "(10) often", "(11) always")[factor(x)])
  )
  for (coding in codings) {
    fit <- suppressWarnings(update(clean, data = data.frame(lapply(numbers, coding))))
    expect_equal(coef(fit), coef(clean))
    expect_equal(predict(fit), predict(clean))
  }
  downwards <- data.frame(lapply(numbers, ordered, c(10, 2, 1, -12)))
  expect_match(printed(summary(suppressWarnings(fit_sem(syntax, downwards)))), "10 < 2 < 1 < -12")
})

test_that("words in alphabetical order are refused wherever items are ordinal", {
  as_words <- function(data, ...) {
    data.frame(lapply(as_answers(data), function(x) factor(frequencies[x], ...)))
  }
  small <- small_panel()
  waves <- as_words(small$wide)
  twins <- cbind(simulated_twins["zygosity"], as_words(simulated_twins[c("happy_T1", "happy_T2")]))
  refused <- function(code) expect_refusal(code, "bad_variable", "alphabetical order")
  refused(fit_sem("f =~ y1_1 + y2_1 + y3_1", waves, ordered = TRUE))
  refused(fit_efa(waves, 1L, items = names(waves)[1:4], ordered = TRUE))
  refused(sample_moments(waves, variables = names(waves)[1:2], ordered = TRUE))
  refused(mmod(small$model, waves, ordered = TRUE))
  refused(mmod(small$model, waves, ordered = TRUE, embed = 2L))
  refused(longitudinal_cfa(small$model, waves, ordered = TRUE))
  refused(fit_twin("happy", twins, ordered = TRUE))

  # One wave that states the order settles it for the others.
  stated <- as_words(small$wide, levels = frequencies)
  waves[paste0("y", 1:4, "_2")] <- stated[paste0("y", 1:4, "_2")]
  fit <- quietly(longitudinal_cfa(small$model, waves, ordered = TRUE))
  expect_equal(coef(fit), coef(quietly(longitudinal_cfa(small$model, as_answers(small$wide)))))
  expect_match(printed(summary(fit)), "categories: never < rarely < often < always")
})

test_that("two words need no order, and the summary shows their direction", {
  data <- data.frame(lapply(pupils[c("x4", "x5", "x6")], function(x) {
    factor(ifelse(x > stats::median(x), "yes", "no"))
  }))
  data$x6 <- as_answers(pupils["x6"])$x6
  fit <- fit_sem("f =~ x4 + x5 + x6", data, ordered = TRUE)
  expect_match(printed(summary(fit)), "no < yes (x4, x5); 1 < 2 < 3 < 4 (x6)", fixed = TRUE)
})

test_that("an answer that nobody gave does not shift a sum", {
  numbers <- data.frame(a = c(0, 1, 10, 4, NA), b = c(3, 3, 10, 7, 2))
  score <- function(data, ...) sum_scores(list(s = c("a", "b")), data, ...)$s
  for (coding in list(ordered, factor, as.character, function(x) ordered(as.character(x)))) {
    data <- data.frame(lapply(numbers, coding))
    expect_equal(score(data, reverse = "b", range = c(0, 10)), numbers$a + 10 - numbers$b)
  }
  words <- data.frame(
    a = ordered(frequencies, frequencies),
    b = droplevels(ordered(frequencies[c(2, 2, 4, 4)], frequencies))
  )
  expect_equal(score(words), 1:4 + c(2, 2, 4, 4))
  expect_equal(score(words, reverse = "b", range = c(0, 3)), 0:3 + 3 - c(1, 1, 3, 3))
  expect_refusal(score(words, reverse = "b", range = c(1, 5)), "bad_argument", "nobody gave")

  waves <- data.frame(a_1 = ordered(c(0, 2, 2, 5)), a_2 = ordered(c(1, 1, 5, 5)))
  expect_equal(describe_panel(waves, items = "a")$mean, c(2.25, 3))
})
