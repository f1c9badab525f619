staff <- withr::with_seed(3L, {
  n <- 240L
  data <- data.frame(
    `work site` = sample(c("north", "east", "south"), n, TRUE),
    shift = factor(sample(c("night", "day"), n, TRUE), c("night", "unused", "day")),
    senior = runif(n) < 0.4,
    check.names = FALSE
  )
  data$north <- as.numeric(data$`work site` == "north")
  data$south <- as.numeric(data$`work site` == "south")
  data$day <- as.numeric(data$shift == "day")
  strain <- 0.6 * data$north - 0.5 * data$day + 0.3 * data$senior + rnorm(n)
  for (k in 1:4) {
    data[[paste0("y", k)]] <- strain + rnorm(n, 0, 0.7)
    data[[paste0("u", k)]] <- findInterval(data[[paste0("y", k)]], c(-0.5, 0.5))
  }
  data
})
measured <- "f =~ y1 + y2 + y3 + y4;"

test_that("categories give lavaan's slopes on columns of 0 and 1", {
  fit <- fit_sem(paste(measured, "f ~ `work site` + b*shift + senior; twice := 2*b"), staff)
  theirs <- lavaan::sem(
    paste(measured, "f ~ north + south + b*day + senior"),
    transform(staff, senior = as.numeric(senior))
  )
  expect_within(
    coef(fit)[c("f~work sitenorth", "f~work sitesouth", "b", "f~senior")],
    lavaan::coef(theirs)[c("f~north", "f~south", "b", "f~senior")],
    1e-4
  )
  expect_within(predict(fit), lavaan::lavPredict(theirs), 1e-4)
  expect_equal(predict(fit, droplevels(staff[7L, ]))$f, predict(fit)$f[7L])
  expect_match(printed(summary(fit)), "Slopes on shift compare day against night")

  drawn <- simulate(fit, seed = 1L)[[1L]]
  expect_identical(drawn$shift, staff$shift)
  expect_named(coef(update(fit, data = drawn)), names(coef(fit)))
  expect_identical(nrow(simulate(fit, seed = 1L, n = 50L)[[1L]]), 50L)
  expect_identical(
    anova(fit, update(fit, paste(measured, "f ~ `work site` + 0*shift + senior")))$df.diff[2L],
    1
  )
  expect_within(lavaan::logLik(do.call(lavaan::lavaan, as_lavaan(fit))), logLik(fit), 1e-4)
})

test_that("categories work with groups, classes, ordinal items and blanks", {
  data <- staff
  data[1:3, c("work site", "north", "south")] <- list("", NA, NA)
  same <- function(items, ...) {
    fit <- function(terms) quietly(fit_sem(paste(items, "f ~", terms), data, ...))
    expect_within(coef(fit("`work site` + shift")), coef(fit("north + south + day")), 1e-6)
  }
  same(measured, group = "senior")
  same("f =~ u1 + u2 + u3 + u4;", ordered = TRUE)
  mixed <- function(name) {
    syntax <- paste("y1 ~ c(b, b)*", name, "; y1 ~~ c(v, v)*y1")
    suppressWarnings(quietly(
      fit_sem(syntax, data, classes = 2L, class_predictors = paste("~", name), seed = 1L)
    ))
  }
  expect_within(logLik(mixed("shift")), logLik(mixed("day")), 1e-6)
})

test_that("what is no category, or has no one slope, is refused", {
  with_x <- function(x, term = "x") fit_sem(paste(measured, "f ~", term), cbind(staff, x))
  expect_refusal(with_x(staff$`work site`, "b*x"), "bad_syntax", "xnorth, xsouth")
  expect_refusal(with_x(staff$`work site`, "0*x"), "bad_syntax", "fixed value")
  expect_refusal(with_x("same"), "bad_variable", "constant")
  expect_refusal(with_x(c(".", staff$day[-1L])), "bad_variable", "It holds \".\"")
  expect_refusal(with_x(sub(".", ",", round(staff$y1, 1L), fixed = TRUE)), "bad_variable", "text")
  expect_refusal(with_x(factor(1:240)), "bad_variable", "240 categories")
  expect_refusal(predict(with_x(staff$shift), cbind(staff, x = "dusk")), "bad_variable", "dusk")
})

test_that("`ordered` may name covariates and items that the model leaves out", {
  syntax <- "f =~ u1 + u2 + u3; f ~ day + shift2"
  data <- cbind(staff, shift2 = ordered(staff$senior))
  fit <- fit_sem(syntax, data, ordered = c(paste0("u", 1:4), "day", "shift2"))
  expect_identical(coef(fit), coef(fit_sem(syntax, data, ordered = TRUE)))
  expect_named(
    update(fit, data = simulate(fit, seed = 1L)[[1L]])$options$categories,
    paste0("u", 1:3)
  )
  expect_named(update(fit, "f =~ u2 + u3 + u4")$options$categories, paste0("u", 2:4))
  expect_refusal(fit_sem(syntax, data, ordered = c("u1", "u22")), "unknown_name", "u22")
  expect_refusal(fit_sem(syntax, data, ordered = "u"), "unknown_name", "Did you mean")

  items <- c("a", "b", "c", "d")
  waves <- withr::with_seed(1L, rep(rnorm(200L), 8L) + matrix(rnorm(1600L), 200L))
  waves <- (waves > -0.5) + (waves > 0.5)
  colnames(waves) <- paste0(items, rep(1:2, each = 4L))
  subscale <- function(ordered) {
    coef(quietly(longitudinal_cfa(list(f = items[1:3]), waves, ordered = ordered)))
  }
  expect_identical(subscale(items), subscale(TRUE))
})

test_that("a statement means the same on several lines", {
  lines <- c(
    "f =~ y1 + # the marker\n\n  a*y2\n  + b *\n y3 + y4",
    "f\n ~ g*north + start(0.1)*\n south",
    "y1 +\n y2 ~ day",
    "both :=\n a*b*g +\r\n  a*g*b\n  - (a *\n b)",
    "a ==\n b"
  )
  broken <- fit_sem(lines, staff)
  whole <- fit_sem(gsub("# the marker|[\r\n]", "", lines), staff)
  expect_equal(tidy(broken)$estimate, tidy(whole)$estimate)
  expect_refusal(fit_sem("f =~ y1 + b*\n a*y2 + y3", staff), "unsupported_syntax", "two modifiers")
  expect_refusal(fit_sem("y1 ~ day +\n 2", staff), "unsupported_syntax", "a number as a predictor")
  expect_equal(
    coef(fit_sem("f =~ y1 + c(1,\n a)*y2 + y3", staff, group = "senior")),
    coef(fit_sem("f =~ y1 + c(1, a)*y2 + y3", staff, group = "senior"))
  )
})

test_that("a label that is written in two ways does not become two", {
  typed <- function(odd) cbind(staff, x = replace(staff$`work site`, 1L, odd))
  for (odd in c("North", "north ", "north.")) {
    expect_refusal(fit_sem("y1 ~ x", typed(odd)), "bad_variable", "look like one label")
    expect_refusal(fit_sem("y1 ~ y2", typed(odd), group = "x"), "bad_variable", "one label")
  }
  expect_refusal(fit_sem("y1 ~ y2", typed(" east"), cluster = "x"), "bad_variable", "one label")
  expect_length(coef(fit_sem("y1 ~ x", transform(typed("North"), x = factor(x)))), 5L)
  long <- data.frame(id = c("a", "a ", "b", "b"), wave = 1:2, y = 1:4)
  expect_refusal(panel(long, id = "id", wave = "wave"), "bad_variable", "one label")
})
