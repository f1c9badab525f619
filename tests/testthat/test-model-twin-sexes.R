test_that("sex limitation agrees with OpenMx on its twinData, in any order of the twins", {
  skip_if_not_installed("OpenMx")
  twins <- australian_twins()
  fit <- quietly(fit_twin("bmi", twins, sex = "sex"))
  peer <- run_openmx(openmx_sex_limitation(twins, "bmi"))
  expect_within(logLik(fit), -peer$output$fit / 2, 1e-3)
  terms <- tidy(fit)
  ours <- terms$estimate[match(c("A(bmi, f)", "E(bmi, m)", "rA_sexes(bmi)"), terms$label)]
  expect_within(ours, peer$output$estimate[c("p_af", "p_em", "p_r")]^c(2, 2, 1), 2e-3)
  narrow <- quietly(update(fit, sex_limitation = "quantitative"))
  expect_within(
    logLik(narrow),
    -run_openmx(openmx_sex_limitation(twins, "bmi", FALSE))$output$fit / 2,
    1e-3
  )
  expect_identical(
    anova(fit, narrow, quietly(update(fit, sex_limitation = "none")))$df.diff[-1L],
    c(1, 3)
  )

  swapped <- seq_len(nrow(twins)) %% 2L == 0L
  twins[swapped, c("bmi1", "bmi2", "sex1", "sex2")] <- twins[
    swapped,
    c("bmi2", "bmi1", "sex2", "sex1")
  ]
  other <- quietly(update(fit, data = twins))
  expect_within(logLik(other), logLik(fit), 1e-4)
  expect_within(twin_correlations(other)$estimate[5L], twin_correlations(fit)$estimate[5L], 1e-4)
  expect_named(simulate(other)[[1L]], c("zygosity", "sex1", "sex2", "bmi1", "bmi2"))
  expect_refusal(fit_twin("bmi", twins, sex = "zygosity"), "bad_data", "which twin")
})

test_that("a share's interval leaves a path of 0, as OpenMx's profile does", {
  skip_if_not_installed("OpenMx")
  twins <- australian_twins()
  fit <- quietly(fit_twin("bmi", twins, sex = "sex"))
  limit <- confint(fit, "c2(bmi, f)")
  expect_identical(limit[1L], 0)
  peer <- OpenMx::mxModel(
    openmx_sex_limitation(twins, "bmi"),
    OpenMx::mxConstraintFromString(sprintf(
      "MZFF.cf^2 / (MZFF.af^2 + MZFF.cf^2 + MZFF.ef^2) == %.8f",
      limit[2L]
    ))
  )
  expect_within(run_openmx(peer)$output$fit + 2 * logLik(fit), stats::qchisq(0.95, 1), 0.01)
})

test_that("without C, its share's interval reaches from 0 to well above it", {
  set.seed(1L)
  for (sample in 1:12) {
    fit <- quietly(fit_twin(
      "y",
      simulate_sexed_twins(200L, function(sex, z) list(0.7, 0, 0.55)),
      sex = "sex"
    ))
    limits <- confint(fit, "c2(y, m)")
    gain <- 2 * (logLik(fit) - logLik(quietly(update(fit, components = "AE"))))
    expect_true(limits[2L] > 0.02 && (limits[1L] == 0 || gain > 3.8))
  }
})

test_that("moderation agrees with OpenMx, in any unit of the moderator", {
  skip_if_not_installed("OpenMx")
  twins <- subset(australian_twins(), zygosity %in% c("MZFF", "DZFF"))
  twins$z <- (twins$age - mean(twins$age)) / 10
  fit <- quietly(fit_twin("bmi", twins, moderator = "z"))
  peer <- run_openmx(openmx_moderation(twins, "bmi"))
  expect_within(logLik(fit), -peer$output$fit / 2, 1e-3)
  terms <- c("a(bmi)", "a_slope(bmi)", "e(bmi)", "e_slope(bmi)")
  expect_within(coef(fit)[terms], peer$output$estimate[c("p_a", "p_ba", "p_e", "p_be")], 1e-3)
  days <- quietly(fit_twin("bmi", transform(twins, z = 1e5 + 3650 * z), moderator = "z"))
  expect_within(coef(days)[terms] * c(1, 3650), coef(fit)[terms], 1e-3)
  expect_identical(anova(fit, quietly(update(fit, moderated = FALSE)))$df.diff[2L], 3L)
})

test_that("sex and each twin's own moderator together recover the truth", {
  set.seed(1601L)
  paths <- function(sex, z) list(0.7 + 0.15 * z * (sex == "m"), 0, 0.5 + 0.2 * (sex == "m"))
  twins <- simulate_sexed_twins(600L, paths, r = 0.6)
  fit <- fit_twin("y", twins, sex = "sex", moderator = "z", components = "AE", moderated = "A")
  truth <- c("a_slope(y, f)" = 0, "a_slope(y, m)" = 0.15, "E(y, m)" = 0.49, "rA_sexes(y)" = 0.6)
  terms <- tidy(fit)[match(names(truth), tidy(fit)$label), ]
  expect_within((terms$estimate - truth) / terms$std.error, 0, 3)
  expect_match(printed(summary(fit)), "Sex: m.*low and a high moderator")
})

test_that("every pathway takes sexes, and is the plain model if only the means differ", {
  skip_if_not_installed("igraph")
  items <- c("happy", "satisfied", "content")
  for (pathway in c("cholesky", "common", "independent")) {
    plain <- quietly(fit_twin(
      items,
      simulated_twins,
      pathway = pathway,
      components = "AE",
      covariates = ~sex
    ))
    fits <- lapply(c("none", "quantitative", "qualitative"), function(kind) {
      quietly(update(plain, covariates = NULL, sex = "sex", sex_limitation = kind))
    })
    likelihoods <- vapply(fits, logLik, 0)
    expect_within(likelihoods[1L], logLik(plain), 1e-3)
    expect_true(all(diff(likelihoods) > -1e-3) && likelihoods[3L] < likelihoods[1L] + 20)
    expect_s3_class(ggplot2::autoplot(fits[[3L]], type = "diagram"), "ggplot")
  }
})

test_that("twin correlations and their tests are those of lavaan's saturated models", {
  found <- twin_correlations(quietly(fit_twin("happy", simulated_twins)))
  peer <- function(means, variances) {
    syntax <- sprintf(
      "happy_T1 ~ c(%s)*1; happy_T2 ~ c(%s)*1
       happy_T1 ~~ c(%s)*happy_T1 + happy_T2; happy_T2 ~~ c(%s)*happy_T2",
      means[1L],
      means[2L],
      variances[1L],
      variances[2L]
    )
    lavaan::sem(
      syntax,
      simulated_twins,
      group = "zygosity",
      group.label = c("MZ", "DZ"),
      missing = "ml"
    )
  }
  labels <- function(stem) {
    lapply(list(c("1, _2", "3, _4"), c("1, _2", "1, _2"), c("1, _1", "1, _1")), function(own) {
      gsub("^|_", stem, own)
    })
  }
  peers <- Map(peer, labels("m")[c(1:3, 3L, 3L)], labels("v")[c(1L, 1L, 1:3)])
  expect_within(
    tidy(found, details = TRUE)$statistic,
    diff(vapply(peers, lavaan::fitMeasures, 0, "chisq")),
    1e-3
  )
  standard <- subset(lavaan::standardizedSolution(peers[[1L]]), op == "~~" & lhs != rhs)
  expect_within(found$estimate, standard$est.std, 1e-4)
  expect_within(
    atanh(found$conf.high) - atanh(found$estimate),
    1.96 * standard$se / (1 - standard$est.std^2),
    1e-3
  )
})

test_that("binary twins have tetrachoric correlations, which the summary and the report show", {
  twins <- stats::na.omit(transform(
    simulated_twins,
    glad1 = happy_T1 > mean(happy_T1),
    glad2 = happy_T2 > mean(happy_T1)
  ))
  fit <- quietly(fit_twin("glad", twins))
  peer <- lapply(
    split(twins[c("glad1", "glad2")] + 0, twins$zygosity)[c("MZ", "DZ")],
    lavaan::lavCor,
    ordered = c("glad1", "glad2")
  )
  expect_within(twin_correlations(fit)$estimate, vapply(peer, `[`, 0, 2L), 1e-3)
  expect_match(printed(summary(fit)), "Twin correlations.*thresholds over zygosity")
})

test_that("sexes and moderators that cannot be used are refused by their cause", {
  twins <- simulated_twins
  expect_refusal(
    fit_twin("happy", subset(twins, sex_T1 == "male" | zygosity == "DZ"), sex = "sex"),
    "bad_zygosity",
    "MZ female"
  )
  expect_refusal(
    fit_twin("happy", transform(twins, sex_T1 = rev(sex_T1)), sex = "sex"),
    "bad_data",
    "MZ twins differ"
  )
  alike <- subset(twins, sex_T1 == sex_T2)
  expect_refusal(
    fit_twin("happy", alike, sex = "sex", sex_limitation = "qualitative"),
    "unidentified",
    "opposite-sex"
  )
  expect_refusal(
    fit_twin("happy", transform(twins, site = letters[1:3]), moderator = "site"),
    "bad_variable",
    "two categories"
  )
  expect_refusal(
    fit_twin("happy", twins, moderator = "age", moderated = "D"),
    "bad_argument",
    "moderated"
  )
})
