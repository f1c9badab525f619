destination: .build/site
template:
  bootstrap: 5
reference:
  - title: Describe the data
    contents: [panel, moments, sample_moments, describe_panel, derivatives, contrasts]
  - title: Does a scale measure the same thing as people change?
    contents: [mmod, compare_orders, explore_mmod, longitudinal_cfa, invariance, noninvariance]
  - title: How do people differ in that change?
    contents: [sogmm, cross_lagged, change_scores, trajectories, compare_classes, lmr_test, classification, class_stability, relate_classes]
  - title: Factors and twins
    contents: [fit_sem, fit_efa, parallel_analysis, compare_factors, mediation_test, fit_twin,
               twin_correlations, principal_components, sum_scores, scale_reliability]
  - title: What every model takes
    contents: [shared_arguments, families, formulas, constraints, pooling]
  - title: Work with a fit
    contents: [longfactor_fit, ends_with(".longfactor_fit"), ends_with(".longfactor_report"),
               modification_indices, equality_tests, expected_scores, item_curves, r_squared]
  - title: Publish and verify
    contents: [write_report, as_lavaan]
  - title: Plan a study
    contents: [population, run_study, power_analysis, detect_mmod]
  - title: Data, limits and options
    contents: [has_keyword("datasets"), longfactor-package]
