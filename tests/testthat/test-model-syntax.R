test_that("unsupported syntax is refused by name", {
  refused <- c(
    "f =~ x1 + lower(0)*x2 + x3" = "lower",
    "f =~ efa('e')*x1 + x2 + x3" = "efa",
    "x1 ~ x2:x3" = "interaction x2:x3",
    "level: 1 \n f =~ x1 + x2 + x3 \n level: 2 \n f =~ x1 + x2 + x3" = "levels",
    "x1 ~ 3*2*x2" = "two modifiers of one kind",
    "x1 ~ a*x2 \n a :~ b + c*data(ageyr)" = "the operator :~",
    "x1 ~ data(ageyr)*x2" = "data(ageyr)",
    "x1 ~ x2 + offset(x3)" = "offset(x3)",
    "0.5*x1 ~ x2" = "left-hand side",
    "x1 ~ x2 + 2" = "number",
    "x1 ~ a*x2; k := system(a)" = "system()"
  )
  for (syntax in names(refused)) {
    expect_refusal(fit_sem(syntax, pupils), "unsupported_syntax", refused[[syntax]])
  }
})

test_that("faulty syntax is refused by its cause", {
  expect_refusal(fit_sem("visual", pupils), "bad_syntax", "cannot be read")
  expect_refusal(fit_sem("stray \n f =~ x1 + x2 + x3", pupils), "bad_syntax", "stray")
  expect_refusal(fit_sem(list("x1 ~ x2"), pupils), "bad_syntax", "string")
  expect_refusal(fit_sem("x1 ~ c(a, b)*x2", pupils), "bad_syntax", "1 group")
  expect_refusal(fit_sem("x1 ~ a*x2; k := a*b", pupils), "bad_syntax", "\"b\"")
  expect_refusal(fit_sem("x1 ~ a*x2; k := m; m := k", pupils), "bad_syntax", "not a label")
  expect_refusal(fit_sem("f =~ x1 + x2 + x3; x2 ~ f", pupils), "bad_syntax", "repeats")
  expect_refusal(
    fit_sem("x1 ~ 1*x2 + a*x2 + 2*x3 + a*x3", pupils),
    "bad_syntax",
    "two different values"
  )
  expect_refusal(fit_sem("f =~ x1 + x2 + xx3", pupils), "unknown_name", "Did you mean \"x3\"")
})

test_that("comments and line breaks are lavaan's", {
  plain <- fit_sem("f =~ x1 + x2 + x3 + x4", pupils)
  expect_same_fit(fit_sem("# a > `b \n f =~ x1 + x2 + ! 2*3*4 \n x3 + x4", pupils), plain)
  expect_within(
    coef(fit_sem("x1 ~ a*x2 + x3; a == 0.25", pupils)),
    coef(fit_sem("x1 ~ 0.25*x2 + x3", pupils)),
    1e-8
  )
})

test_that("any name in backticks stays text", {
  names <- c("50% %s", "a ~~ b", "<script>{x}", "gr\u00f6\u00dfe #1")
  odd <- stats::setNames(pupils[paste0("x", 1:4)], names)
  syntax <- paste("`my factor` =~", paste0("`", names, "`", collapse = " + "))
  fit <- fit_sem(syntax, odd)
  expect_same_fit(fit, fit_sem("f =~ x1 + x2 + x3 + x4", pupils))
  expect_identical(tidy(fit)$rhs[1:4], names)
  for (name in names[1:3]) {
    expect_refusal(fit_sem(syntax, replace(odd, name, 1)), "bad_variable", name)
    expect_match(printed(summary(fit)), name, fixed = TRUE)
  }
})

test_that("a statement that the parser returns as a constraint is refused by its operator", {
  parsed <- lavaan::lavParseModelString("x1 ~ x2")
  attr(parsed, "constraints") <- list(list(op = "<->", lhs = "a", rhs = "b"))
  rows <- new_rows("x1", "~", "x2")
  expect_refusal(check_supported_rows(rows, parsed), "unsupported_syntax", "the operator <->")
})

test_that("chained and mixed modifiers mean what their repeated terms mean in lavaan", {
  democracy <- transform(lavaan::PoliticalDemocracy, half = rep(1:2, length.out = 75L))
  pairs <- list(
    c(
      "f =~ NA*start(2)*a*y1 + a*y2 + y3 + y4; f ~~ 1*f",
      "f =~ NA*y1 + a*y1 + a*y2 + y3 + y4; f ~~ 1*f"
    ),
    c("f =~ y1 + 0.5?b*y2 + b*-0.3?y3 + y4", "f =~ y1 + b*y2 + b*y3 + y4"),
    c("f =~ y1 + y2 + y3 + y4; y1 ~ m*5*1; y2 ~ m*1", "f =~ y1 + y2 + y3 + y4; y1 + y2 ~ 5*1")
  )
  for (pair in pairs) {
    expected <- lavaan::fitMeasures(lavaan::sem(pair[2L], democracy), c("chisq", "df"))
    expect_within(glance(quietly(fit_sem(pair[1L], democracy)))[c("chisq", "df")], expected, 1e-3)
  }
  mixed <- fit_sem("f =~ y1 + c(0.8, a)*y2 + c(NA, a)*y3 + y4", democracy, group = "half")
  repeated <- "f =~ y1 + c(0.8, NA)*y2 + c(u, a)*y2 + c(v, a)*y3 + y4"
  expect_within(
    logLik(mixed),
    lavaan::logLik(lavaan::sem(repeated, democracy, group = "half")),
    1e-3
  )
})

test_that("references to default terms, and phantoms, give lavaan's chi-square", {
  democracy <- transform(lavaan::PoliticalDemocracy, half = rep(1:2, length.out = 75L))
  base <- "f =~ y1 + y2 + y3; g =~ y5 + y6 + y7; "
  models <- c(
    ".p2. == .p5.",
    ".p7. == 2*.p10.",
    "y4 ~ .p2.*f",
    "y5 ~~ equal('y1~~y1')*y5",
    "y2 ~~ equal('f~~g')*y6",
    "p =~ 0; p ~~ 1*p; f ~ start(1)*p; f ~~ 0*f",
    "p =~ 0; p ~ 1*f; p ~~ 0*p; y8 ~ g"
  )
  expect_same_test <- function(model, ...) {
    reference <- suppressWarnings(lavaan::sem(model, democracy, ...))
    fit <- quietly(fit_sem(model, democracy, ..., bounds = FALSE))
    expect_within(
      glance(fit)[c("chisq", "df")],
      lavaan::fitMeasures(reference, c("chisq", "df")),
      1e-3
    )
  }
  lapply(paste0(base, models), expect_same_test)
  expect_same_test(paste0(base, ".p2. == .p25."), group = "half")
  expect_refusal(fit_sem(paste0(base, ".p2. == .p99."), democracy), "bad_syntax", ".p99.")
  expect_refusal(fit_sem(paste0(base, "y1 ~~ equal('y9~~y9')*y1"), democracy), "bad_syntax", "y9")
})

test_that("syntax that leaves out its zero residuals is told which to write", {
  model <- "trait =~ 1*y1 + 1*y2 + 1*y3; a =~ 1*y1; b =~ 1*y2; c =~ 1*y3; b ~ a; c ~ b"
  expect_refusal(
    fit_sem(model, lavaan::PoliticalDemocracy),
    "unidentified",
    "y1 ~~ 0*y1; y2 ~~ 0*y2"
  )
})
