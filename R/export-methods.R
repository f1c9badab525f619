# A report's prose. Each function takes `fit`, a fit.

#' @param tables A list of the tables of results that the report holds.
#' @noRd
methods_paragraph <- function(fit, tables = list()) {
  text <- model_text(fit)
  unit <- if (is.null(fit$series)) fit$unit else "window"
  paste(
    c(
      paste0(
        "We fitted ",
        text$name,
        if (is_mixture(fit)) paste(" with", fit$classes, "classes"),
        " to ",
        format_count(stats::nobs(fit)),
        paste0(" ", unit, "s"),
        if (!is.null(fit$groups)) paste(" in", length(fit$groups), "groups"),
        ", using the R package longfactor."
      ),
      model_sentences(fit),
      rotation_sentence(fit),
      predictor_sentences(fit),
      sharing_sentence(fit),
      paste("The model had", count_parameters(fit), "free parameters."),
      describe_estimator(fit),
      if (fit$options$bounds) {
        "Variances were kept at or above 0, and covariance matrices positive semidefinite."
      },
      if (is_mixture(fit)) describe_starts(fit),
      text$conventions,
      unique(table_sentences[intersect(unlist(lapply(tables, class)), names(table_sentences))])
    ),
    collapse = " "
  )
}

table_sentences <- c(
  longfactor_ladder = "Measurement invariance was tested in steps, each against the step before.",
  longfactor_class_comparison = "Models were compared by the Bayesian information criterion.",
  longfactor_relation = "Classes were related to other variables, allowing for misclassification."
)

describe_estimator <- function(fit) {
  options <- fit$options
  squares <- is_least_squares(options)
  sandwich <- squares || options$estimator == "MLR" || is_mixture(fit)
  paste0(
    "Estimation was by ",
    switch(
      options$estimator,
      WLSMV = "diagonally weighted least squares (WLSMV)",
      ULSMV = "unweighted least squares (ULSMV)",
      "maximum likelihood"
    ),
    if (!is_normal(fit)) paste(", for", paste(describe_families(fit), collapse = " and ")),
    paste(", by", describe_integral(fit$results$integral), recycle0 = TRUE),
    if (!is.null(options$weights)) paste(", weighted by", options$weights),
    ". Standard errors are ",
    if (sandwich) "sandwich estimates" else "from the observed information",
    if (!is.null(options$cluster)) {
      paste(" over", format_count(fit$results$counts$clusters), "clusters")
    },
    if (sandwich && isFALSE(is.na(fit$results$indices$chisq))) ", and the chi-square is scaled",
    ". ",
    paste0("The p-value of fit is from ", get_test_name(fit), ". ", recycle0 = TRUE),
    if (isTRUE(fit$results$indices$robust)) "The CFI, TLI and RMSEA are the robust ones. ",
    describe_missing(fit)
  )
}

describe_missing <- function(fit) {
  method <- fit$options$missing
  if (method %in% c("fiml", "pairwise") && fit$results$counts$complete) {
    return("No analysed score was missing.")
  }
  switch(
    method,
    none = "The data were summary moments.",
    listwise = "Persons with a missing score were left out.",
    pairwise = paste(
      "Each statistic used everyone who had its items,",
      "which assumes that scores are missing completely at random."
    ),
    fiml = paste(
      "Every observed score was used (full information),",
      "which assumes that the others are missing at random."
    )
  )
}

describe_starts <- function(fit) {
  results <- fit$results
  paste0(
    "Of ",
    results$starts,
    " starts the most promising were run to convergence, and ",
    results$replications,
    " reached the best solution."
  )
}

# The call with every argument that is not a default, and the seed that the starts had.
describe_call <- function(fit) {
  arguments <- fit$arguments
  arguments["seed"] <- list(fit$results$seed)
  arguments <- arguments[lengths(arguments) > 0L]
  defaults <- formals(builder_name(fit), topenv())[names(arguments)]
  given <- arguments[paste(arguments) != paste(defaults)]
  values <- vapply(given, deparse1, "", control = c("niceNames", "showAttributes"))
  data <- if (inherits(fit$data, "longfactor_panel") && fit$unit == "person") {
    paste0(
      " # a panel at times ",
      name_list(format_times(fit$data$times), 30L),
      if (!is.null(fit$data$own_times)) ", with own times"
    )
  }
  paste0(
    builder_name(fit),
    "(\n",
    paste0("  ", names(values), " = ", values, ",\n", collapse = ""),
    "  data = data",
    data,
    "\n)"
  )
}

describe_provenance <- function(fit) {
  seed <- fit$results$seed
  c(
    paste("Fitted by", fit$versions),
    paste("Reported by", describe_versions(), "on", Sys.Date()),
    if (is_mixture(fit)) {
      paste("Seed of the random starts:", seed %||% "not recorded")
    } else {
      "The fit needs no seed."
    }
  )
}
