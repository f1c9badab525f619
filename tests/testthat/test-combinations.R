data <- combination_data()

test_that("every pair of features fits, unless the manual refuses it", {
  pairs <- utils::combn(names(feature_arguments), 2L, simplify = FALSE)
  faults <- lapply(pairs, combination_faults, builder = "sogmm", data, followers["summary"])
  expect_identical(unlist(faults), character())
})

test_that("every builder has every feature and every result, unless the manual refuses it", {
  for (builder in names(combination_models)) {
    faults <- lapply(names(feature_arguments), combination_faults, builder = builder, data)
    expect_identical(unlist(faults), character())
  }
})

test_that("each conflict names known features, its reason and the way out", {
  expect_true(all(conflict_pairs[, 1:2] %in% names(feature_titles)))
  error <- fit_combination("fit_twin", "classes", data)
  expect_s3_class(error, "longfactor_conflict")
  expect_match(gsub("\\s+", " ", conditionMessage(error)), "cannot be told apart .* `covariates`")
  expect_length(grep("^[*] ", document_conflicts()), length(conflicts))
})
