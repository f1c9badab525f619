one <- "f =~ x4 + a*x5 + b*x6 + c*x1"
with_syntax <- function(more, ..., data = pupils) quietly(fit_sem(paste(one, ";", more), data, ...))

test_that("ex5.20 has Mplus's likelihood, estimates and errors", {
  syntax <- "
    f1 =~ y1 + lam2*y2 + lam3*y3; f2 =~ y4 + lam5*y5 + lam6*y6; f1 ~~ vf1*f1; f2 ~~ vf2*f2
    y2 ~~ ve2*y2; y3 ~~ ve3*y3; y5 ~~ ve5*y5; y6 ~~ ve6*y6
    rel2 := lam2^2*vf1/(lam2^2*vf1 + ve2); rel5 := lam5^2*vf2/(lam5^2*vf2 + ve5)
    stan3 := lam3*sqrt(vf1)/sqrt(lam3^2*vf1 + ve3); stan6 := lam6*sqrt(vf2)/sqrt(lam6^2*vf2 + ve6)
    rel2 == rel5; 0 == stan6 - stan3; ve2 > ve5"
  fit <- fit_sem(syntax, read_reference("mplus/ex5.20.csv"))
  expect_within(glance(fit)[c("logLik", "npar", "chisq", "df")], c(-3898.949, 17, 4.090, 10), 1e-3)
  terms <- tidy(fit)[
    match(c("lam2", "lam6", "vf1", "ve2", "ve5", "rel2", "stan3"), tidy(fit)$label),
  ]
  expect_within(terms$estimate, c(1.060, 0.813, 0.942, 0.408, 0.277, 0.722, 0.805), 6e-4)
  expect_within(terms$std.error, c(0.052, 0.040, 0.092, 0.037, 0.025, 0.024, 0.015), 6e-4)
})

test_that("ex6.17 has Mplus's autoregressive residuals", {
  syntax <- "
    i =~ 1*y1 + 1*y2 + 1*y3 + 1*y4; s =~ 0*y1 + 1*y2 + 2*y3 + 3*y4
    i + s ~ 1; y1 + y2 + y3 + y4 ~ 0*1
    y1 ~~ v*y1 + p1*y2 + p2*y3 + p3*y4; y2 ~~ v*y2 + p1*y3 + p2*y4; y3 ~~ v*y3 + p1*y4; y4 ~~ v*y4
    corr := p1/v; p2 == v*corr^2; p3 == v*corr^3"
  fit <- fit_sem(syntax, read_reference("mplus/ex6.17.csv"))
  expect_within(glance(fit)[c("logLik", "npar", "chisq", "df")], c(-6593.460, 7, 2.469, 7), 1e-3)
  terms <- tidy(fit)[match(c("corr", "v", "p1", "p2", "p3"), tidy(fit)$label), ]
  expect_within(terms$estimate, c(0.502, 1.462, 0.734, 0.368, 0.185), 1e-3)
  expect_within(terms$std.error, c(0.067, 0.225, 0.209, 0.154, 0.102), 1e-3)
})

test_that("random models with constraints agree with lavaan", {
  found <- vapply(1:8, compare_constrained, numeric(5L))
  expect_within(found[c("gain", "df"), ], 0, 2e-3)
  expect_within(found["estimates", ], 0, 0.01)
  # lavaan leaves the constraints' own curvature out of the information.
  expect_within(found["errors", ], 0, 0.05)
})

test_that("a linear equality has lavaan's errors and tests under each estimator", {
  syntax <- paste(abilities, "; visual =~ a*x2 + b*x3; verbal =~ c*x5; a + b == c + 0.3")
  syntax <- sub(
    "x1 + x2 + x3; verbal =~ x4 + x5 + x6",
    "x1; verbal =~ x4 + x6",
    syntax,
    fixed = TRUE
  )
  gaps <- with_holes(pupils, paste0("x", 1:9), 0.1)
  both <- fit_both(syntax, gaps)
  expect_like_lavaan(both$ours, both$theirs)
  both <- fit_both(syntax, gaps, estimator = "MLR")
  terms <- beside_lavaan(both$ours, both$theirs)
  expect_within(terms$std.error / terms$se, 1, 2e-3)
  expect_within(glance(both$ours)$chisq, lavaan::fitMeasures(both$theirs, "chisq.scaled"), 0.02)
  answers <- as_answers(pupils[paste0("x", 1:9)])
  expect_scaled_like_lavaan(fit_sem(syntax, answers), lavaan::sem(syntax, answers))
})

test_that("a nonlinear equality has the errors of the model that is written without it", {
  # The product a*b as a chain through a factor without variance.
  chained <- "f =~ x4 + a*x5 + b*x6 + a*g; g =~ NA*x1 + b*x1; g ~~ 0*g; x1 ~~ x1"
  theirs <- lavaan::sem(chained, pupils, missing = "ml")
  ours <- with_syntax("c == a*b")
  expect_within(logLik(ours), lavaan::logLik(theirs), 1e-5)
  names <- c("a", "b", "f~~f", "x1~~x1")
  expect_within(sqrt(diag(vcov(ours))[names] / diag(lavaan::vcov(theirs))[names]), 1, 1e-3)
  expect_identical(attr(logLik(ours), "df"), 11L)
  expect_true(is.na(tidy(with_syntax("c == a*b; gap := c - a*b"))$std.error[15L]))
})

test_that("constraints do not depend on units, and repeated ones count once", {
  plain <- with_syntax("c == a*b/2")
  huge <- transform(pupils, x5 = 1e5 * x5, x1 = x1 / 1e3)
  expect_within(
    glance(with_syntax("1e3*c == a/1e5*b/2", data = huge))$chisq,
    glance(plain)$chisq,
    1e-5
  )
  expect_same_fit(with_syntax("c == a*b/2; 2*c/a == b"), plain)
  expect_same_fit(fit_sem(one, pupils, constraints = "`f =~ x1` == a*b/2"), plain)
})

test_that("an inequality is idle, or acts as the equality without adding a degree of freedom", {
  free <- fit_sem(one, pupils)
  expect_same_fit(with_syntax("a > b; c >= 0"), free)
  expect_message(
    held <- fit_sem(paste(one, "; a < b"), pupils),
    "a < b",
    class = "longfactor_boundary"
  )
  equal <- with_syntax("a == b")
  expect_within(glance(held)[c("logLik", "df")], c(logLik(equal), glance(free)$df), 1e-6)
  expect_within(sqrt(vcov(held)["a", "a"] / vcov(equal)["a", "a"]), 1, 1e-4)
  limit <- with_syntax("c > 0.6")
  term <- tidy(limit)[4L, ]
  expect_true(term$boundary && is.na(term$std.error) && glance(limit)$boundary)
  # The upper limit is where fixing the loading costs 3.84.
  upper <- confint(limit, "c", method = "profile")
  expect_within(upper[1L], 0.6, 1e-4)
  fixed <- with_syntax(paste("c ==", upper[2L]))
  expect_within(2 * (logLik(limit) - logLik(fixed)), stats::qchisq(0.95, 1), 5e-3)
})

test_that("faulty constraints are refused by their cause", {
  expect_refusal(with_syntax("a > b + 1; b > a"), "unmet_constraints", "a > b + 1")
  expect_refusal(with_syntax("a == 1; a == 2"), "unmet_constraints", "a == 2")
  expect_refusal(with_syntax("a^2 == -1"), "unmet_constraints", "a^2 == -1")
  expect_refusal(with_syntax("a > z"), "bad_syntax", "\"z\", which is not a label")
  expect_refusal(with_syntax("a > b > c"), "bad_syntax", "one comparison")
  expect_refusal(with_syntax("a == unlink(b)"), "unsupported_syntax", "unlink()")
  expect_refusal(fit_sem(one, pupils, constraints = "f ~ x2"), "bad_syntax", "may hold only")
})

test_that("effects coding is lavaan's, in any unit and with factors of factors", {
  ours <- fit_sem(abilities, pupils, scaling = "effects")
  expect_like_lavaan(ours, lavaan::sem(abilities, pupils, missing = "ml", effect.coding = TRUE))
  written <- "f =~ NA*x4 + a*x4 + b*x5 + c*x6; a + b + c == 3"
  for (unit in c(1e-4, 1e5)) {
    data <- unit * pupils[c("x4", "x5", "x6")]
    expect_within(coef(fit_sem(written, data))[1:3], coef(ours)[4:6], 0.02)
    expect_true(glance(fit_sem("f =~ x4 + x5 + x6", data, scaling = "effects"))$converged)
  }
  higher <- paste(abilities, "; g =~ visual + verbal + speed")
  expect_same_fit(fit_sem(higher, pupils, scaling = "effects"), fit_sem(higher, pupils))
  equal <- "f =~ c(a, a)*x4 + c(b, b)*x5 + c(c, c)*x6"
  expect_identical(glance(fit_sem(equal, pupils, group = "school", scaling = "effects"))$df, 2)
})

test_that("effects coding over waves changes no fit, and keeps the items' unit", {
  ext <- list(externalizing = c("mother", "father", "teacher"))
  for (level in c("configural", "weak", "strong")) {
    plain <- longitudinal_cfa(ext, seccyd_externalizing, invariance = level)
    coded <- update(plain, scaling = "effects")
    expect_same_fit(coded, plain)
    terms <- tidy(coded)
    expect_within(with(terms[terms$op == "=~", ], tapply(estimate, lhs, mean)), 1, 1e-6)
  }
})

test_that("a composite is the latent variable without residual that lavaan fits", {
  written <- "ability =~ 0; ability ~ 1*x1 + x2 + x3; ability ~~ 0*ability; x4 + x5 ~ ability"
  theirs <- lavaan::sem(written, pupils, missing = "ml")
  ours <- fit_sem("ability <~ x1 + x2 + x3; x4 + x5 ~ ability", pupils)
  expect_within(glance(ours)[c("chisq", "df")], lavaan::fitMeasures(theirs, c("chisq", "df")), 1e-4)
  expect_within(
    coef(ours)[c("ability<~x2", "x4~ability")],
    lavaan::coef(theirs)[c("ability~x2", "x4~ability")],
    1e-4
  )
  expect_identical(tidy(ours)$op[1:3], rep("<~", 3L))
  expect_match(printed(summary(ours)), "Composites", fixed = TRUE)
  expect_same_fit(update(ours, scaling = "variance"), ours)
})

test_that("a statement in a model over waves holds at each, and suffixes compare them", {
  syntax <- "mood =~ a*nervous + b*down + depressed; ratio := a/b
    gain := ratio_slope - ratio_level"
  fit <- mmod(syntax, nlsy97_depression)
  ratios <- coef(fit)[paste0("a_", fit$design$orders)] / coef(fit)[paste0("b_", fit$design$orders)]
  defined <- utils::tail(tidy(fit), 4L)
  expect_identical(defined$lhs, c(paste0("ratio_", fit$design$orders), "gain"))
  expect_within(defined$estimate, c(ratios, ratios[2L] - ratios[1L]), 1e-10)
  expect_match(printed(summary(fit)), "gain :=", fixed = TRUE)
  tied <- update(fit, constraints = "a == 0.8*b")
  expect_identical(glance(tied)$df - glance(fit)$df, 3)
  expect_within(utils::tail(tidy(tied)$estimate, 4L), c(0.8, 0.8, 0.8, 0), 1e-6)
  growth <- sogmm(
    "ext =~ mother + a*father + b*teacher; ratio := a/b",
    seccyd_externalizing,
    constraints = "relative := `ext_slope~1` / sqrt(`ext_slope~~ext_slope`)"
  )
  expect_identical(names(growth$defined), c("ratio", "relative"))
  expect_match(printed(summary(growth)), "Defined parameters", fixed = TRUE)
  expect_s3_class(ggplot2::autoplot(growth, type = "estimates"), "ggplot")
})

test_that("exports keep the constraints", {
  fit <- with_syntax("c == a*b/2; a > 1.2")
  theirs <- suppressWarnings(do.call(lavaan::lavaan, as_lavaan(fit)))
  expect_within(lavaan::logLik(theirs), logLik(fit), 1e-3)
  expect_match(paste(as_mplus(fit), collapse = " "), "0 < (p1) - (1.2)", fixed = TRUE)
  skip_if_not_installed("OpenMx")
  expect_within(-run_openmx(as_openmx(fit))$output$fit / 2, logLik(fit), 1e-3)
})

test_that("equality tests are lavaan's score tests", {
  syntax <- "f =~ x4 + a*x5 + b*x6 + c*x1 + d*x2 + d*x3; a == 1.1*b; c == a*b/2"
  ours <- equality_tests(fit_sem(syntax, pupils))
  # Some versions of lavaan stop short of the multipliers, unless they start at their own solution.
  peer <- lavaan::sem(syntax, pupils, start = lavaan::parTable(lavaan::sem(syntax, pupils)))
  theirs <- lavaan::lavTestScore(peer)$uni
  expect_within(ours$statistic, sort(theirs$X2, TRUE), 2e-3)
  expect_setequal(paste(ours$lhs, ours$op, ours$rhs), c("f =~ x3", "a == 1.1*b", "c == a*b/2"))
  free <- coef(fit_sem(sub("; c == a*b/2", "", syntax, fixed = TRUE), pupils))
  expect_within(ours$epc[ours$lhs == "c"], free[["c"]] - free[["a"]] * free[["b"]] / 2, 0.02)
  expect_identical(nrow(equality_tests(fit_sem(abilities, pupils, scaling = "effects"))), 0L)
  indices <- modification_indices(fit_sem(syntax, pupils))
  peer <- lavaan::modindices(lavaan::sem(syntax, pupils), sort. = TRUE)
  expect_within(indices$statistic[1:5], peer$mi[1:5], 0.01)
})
