#' The checklist's items that the page answers, and those left to the author
#' @param fit A mixture's fit.
#' @param tables A list of the tables of results that the report holds.
#' @noRd
grolts_tables <- function(fit, tables) {
  comparison <- Find(function(table) inherits(table, "longfactor_class_comparison"), tables)
  growth <- has_curves(fit)
  compared <- inherits(comparison, "longfactor_class_comparison")
  fits <- if (compared) attr(comparison, "fits")
  tried <- function(arguments, what) {
    differ <- length(unique(lapply(Filter(is_mixture, fits), function(fit) {
      fit$arguments[arguments]
    }))) >
      1L
    if (differ) paste("The variants under Comparison differ in", what)
  }
  predictors <- unlist(lapply(fit$predictors, `[[`, "names"))
  own <- if (is.null(fit$data$own_times)) {
    "Everyone is taken to share each wave's time"
  } else {
    "See Persons by wave"
  }
  answers <- list(
    "1" = c("The metric of time", if (growth) time_sentence(fit)),
    "2" = c("The mean and variance of time within waves", if (growth) own),
    "3a" = "Why scores are missing, and whether the assumption about it is credible",
    "3b" = c(
      "What goes with attrition",
      if (growth) {
        "Data compares any dropouts with completers; describe_panel() takes other variables"
      }
    ),
    "3c" = c("How missing scores were handled", describe_missing(fit)),
    "4" = c("The distribution of the observed variables", if (growth) "See Data"),
    "5" = c("The software", describe_provenance(fit)[1L]),
    "6a" = c("Other forms of variation within classes that were tried", tried("random", "random")),
    "6b" = c(
      "Other differences between classes' covariances that were tried",
      tried(c("vary", "residuals"), "vary or residuals")
    ),
    "7" = c("Other shapes of curve that were tried", tried("shape", "shape")),
    "8" = c(
      "How covariates entered",
      describe_covariate_steps(predictors, tables)
    ),
    "9" = c("Random starts and final runs", describe_starts(fit)),
    "10" = c(
      "The statistical tools for choosing a model",
      if (compared) "AIC, BIC, ABIC and the adjusted LMR test: see Comparison"
    ),
    "11" = c(
      "How many models were fitted, with one class among them",
      if (compared && 1L %in% comparison$classes) paste(nrow(comparison), "under Comparison")
    ),
    "12" = c("The class sizes of each model", if (compared) "See Comparison"),
    "13" = c("Entropy", format_fixed(fit$results$classification$entropy)),
    "14a" = c("A plot of the final mean curves", if (growth) "See Figures"),
    "14b" = c("Plots of each model's mean curves", if (compared && growth) "See Comparison"),
    "14c" = c("A plot of the mean curves with persons' own, by class", if (growth) "See Figures"),
    "15" = c("The final classes in numbers", "See Fit and Estimates"),
    "16" = "Where the analysis script is available; its call is under To reproduce"
  )
  table <- data.frame(
    Item = names(answers),
    Topic = vapply(answers, `[`, "", 1L),
    Answer = vapply(answers, `[`, "", 2L)
  )
  open <- is.na(table$Answer)
  list("Answered here" = table[!open, ], "For the author to answer" = table[open, 1:2])
}

#' @param predictors A character vector: those in the model.
#' @inheritParams grolts_tables
#' @noRd
describe_covariate_steps <- function(predictors, tables) {
  later <- unlist(lapply(
    Filter(function(table) inherits(table, "longfactor_relation"), tables),
    `[[`,
    "term"
  ))
  later <- setdiff(later, c("(Intercept)", predictors))
  steps <- c(
    if (!is.null(predictors)) paste("In one step:", name_list(unique(predictors))),
    if (length(later) > 0L) {
      paste("After the mixture, corrected for errors of classification:", name_list(later))
    }
  )
  paste(steps %||% "There are none", collapse = ". ")
}
