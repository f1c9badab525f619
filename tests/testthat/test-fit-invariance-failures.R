# Makes estimate() pass its results through `alter` until the calling test ends.
local_altered_fits <- function(alter, envir = parent.frame()) {
  original <- estimate
  utils::assignInNamespace("estimate", function(...) alter(original(...)), "longfactor")
  withr::defer(utils::assignInNamespace("estimate", original, "longfactor"), envir)
}

test_that("a step that fails has no test, and the next is tested against the one before", {
  data <- lavaan::HolzingerSwineford1939
  syntax <- "f =~ x4 + x5 + x6 + x9"
  reference <- lavaan::lavTestLRT(
    lavaan::cfa(syntax, data, group = "school"),
    lavaan::cfa(syntax, data, group = "school", group.equal = c("loadings", "intercepts"))
  )
  failures <- list(
    "did not converge" = function(fit) {
      fit$results$converged <- FALSE
      fit
    },
    "could not be fitted" = function(fit) refuse("singular_model", "It is singular.")
  )
  for (text in names(failures)) {
    local({
      local_altered_fits(function(fit) {
        is_weak <- identical(fit$arguments$group_equal, invariance_levels$weak)
        if (is_weak) failures[[text]](fit) else fit
      })
      expect_warning(
        steps <- invariance(syntax, data, group = "school", search = TRUE),
        paste("weak step", text),
        class = "longfactor_not_converged"
      )
      columns <- c(step_indices, "statistic", "df.diff", "p.value", "cfi.diff")
      expect_true(all(is.na(tidy(steps)[2L, columns])))
      expected <- reference[2L, c("Chisq diff", "Df diff")]
      expect_within(tidy(steps)[3L, c("statistic", "df.diff")], expected, 1e-3)
      expect_match(printed(steps), "strong step is tested against the configural step")
      expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(steps)), "ggplot_built")
    })
  }
})

test_that("later steps are kept if the configural model is not identified", {
  data <- lavaan::HolzingerSwineford1939
  expect_warning(
    steps <- invariance("f =~ x4 + x5", data, group = "school", bounds = FALSE),
    "configural step could not be fitted",
    class = "longfactor_not_converged"
  )
  reference <- suppressWarnings(lavaan::cfa(
    "f =~ x4 + x5",
    data,
    group = "school",
    group.equal = c("loadings", "intercepts", "residuals")
  ))
  expect_within(steps$chisq[4L], lavaan::fitMeasures(reference, "chisq"), 1e-3)
  expect_error(invariance("f =~ x4 + x0", data, group = "school"), class = "longfactor_error")
})
