#' Write a report of a fit
#'
#' One self-contained page with a methods paragraph, the tables and the figures, the call and the
#' versions. A mixture's report also goes through the GRoLTS checklist for studies of trajectories,
#' and lists the items that only you can answer. Its one figure of persons' own curves has no ids.
#'
#' Path diagrams need the package igraph, and are left out without it.
#'
#' @param fit The result of a fitting function, such as [mmod()] or [sogmm()].
#' @param file A string: the path to write. A name that ends in `.docx` gives a Word document, which
#'   needs the package rmarkdown and pandoc. Any other gives an HTML page.
#' @param title A string: the heading. By default it is the model's name.
#' @param comparison A table that shows how the model was chosen, such as the result of
#'   [compare_classes()], [invariance()] or [anova()][anova.longfactor_fit()].
#' @param results A list of further results to include: any of the package's tables, such as those
#'   of [relate_classes()] and [class_stability()], and intervals from
#'   [confint()][confint.longfactor_fit()]. Its names become their headings.
#' @param overwrite `TRUE` or `FALSE`: whether an existing file may be replaced.
#' @param ... Not used.
#' @return The path, invisibly.
#' @references van de Schoot, R., Sijbrandij, M., Winter, S. D., Depaoli, S., & Vermunt, J. K.
#'   (2017). The GRoLTS-checklist: Guidelines for reporting on latent trajectory studies.
#'   *Structural Equation Modeling, 24*(3), 451-467. \doi{10.1080/10705511.2016.1247646}
#' @examples
#' fit <- mmod(list(mood = c("nervous", "down", "depressed")), nlsy97_depression)
#' write_report(fit, tempfile(fileext = ".html"))
#' @export
write_report <- function(
  fit,
  file,
  ...,
  title = NULL,
  comparison = NULL,
  results = NULL,
  overwrite = FALSE
) {
  check_given(c(fit = !missing(fit), file = !missing(file)))
  check_no_more(...)
  fit <- as_fit(fit)
  check_string(file, "file")
  check_flag(overwrite, "overwrite")
  title <- title %||% describe_model(fit)[1L]
  check_string(title, "title")
  if (!is.null(comparison) && !inherits(comparison, "longfactor_report")) {
    refuse("bad_argument", "{.arg comparison} must be a table of results from longfactor.")
  }
  results <- as_results(results)
  check_writable(file, overwrite)
  is_word <- grepl("[.]docx$", file, ignore.case = TRUE)
  if (is_word) {
    check_pandoc()
  }
  body <- c(html_tag("h1", title), report_sections(fit, comparison, results))
  write_whole(if (is_word) as_word(body, file) else html_page(body, title), file)
  invisible(file)
}

check_pandoc <- function() {
  rlang::check_installed("rmarkdown", "to write a Word document.")
  if (!rmarkdown::pandoc_available()) {
    refuse(
      "no_pandoc",
      "A Word document needs pandoc.",
      i = "Install it, use RStudio, which has it, or write an HTML page."
    )
  }
}

#' The bytes of a Word document
#' @param body A character vector of HTML.
#' @inheritParams write_report
#' @noRd
as_word <- function(body, file) {
  folder <- withr::local_tempdir()
  write_whole(body, file.path(folder, "body.html"))
  made <- file.path(folder, "report.docx")
  check_written(file, {
    rmarkdown::pandoc_convert("body.html", "docx", "html", basename(made), wd = folder)
    "word/document.xml" %in% utils::unzip(made, list = TRUE)$Name
  })
  read_bytes(made)
}

#' The user's `results` as a list of tables, named by heading
#' @inheritParams write_report
#' @noRd
as_results <- function(results) {
  results <- if (is.data.frame(results) || is.matrix(results)) list(results) else results
  is_limits <- function(own) {
    is.matrix(own) && is.numeric(own) && ncol(own) == 2L && !is.null(rownames(own))
  }
  if (
    !is.null(results) &&
      !(is.list(results) &&
        all(vapply(
          results,
          function(own) inherits(own, "longfactor_report") || is_limits(own),
          NA
        )))
  ) {
    refuse(
      "bad_argument",
      "{.arg results} must be a list of longfactor's tables, or of intervals from {.fn confint}."
    )
  }
  lapply(results, function(own) {
    if (is_limits(own)) {
      new_report(data.frame(Term = rownames(own), own, check.names = FALSE), "Confidence limits")
    } else {
      own
    }
  })
}

#' The page's HTML
#' @inheritParams write_report
#' @noRd
report_sections <- function(fit, comparison, results) {
  section <- function(title, ...) if (length(c(...)) > 0L) c(html_tag("h2", title), ...)
  raw_panel <- !is.null(fit$design$times) && is_scores(fit$data$source)
  description <- if (raw_panel) suppressWarnings(describe_panel(fit$data))
  plots <- fit_plots(fit)
  plots <- lapply(plots[names(plots) != "diagram" | rlang::is_installed("igraph")], function(draw) {
    draw(fit)
  })
  with_figures <- function(table, caption) {
    drawn <- lapply(report_plots(table), function(draw) draw(table))
    c(html_report(table), unlist(Map(html_figure, drawn, caption[length(drawn) > 0L])))
  }
  indices <- glance(fit)
  captions <- c(
    curves = "Estimated mean curves",
    orders = "Loadings on a common metric",
    effects = "Standardised effects between waves",
    scores = "Expected and observed scores",
    shares = "Shares of variance",
    estimates = "Estimates with their intervals",
    diagram = "Path diagram",
    residuals = "Residuals",
    posteriors = "Certainty of classification",
    items = "Item response curves"
  )
  trajectories <- is_mixture(fit) && has_curves(fit)
  c(
    section("Method", html_tag("p", methods_paragraph(fit, c(list(comparison), results)))),
    section("Notes", html_list(fit_notes(fit))),
    section(
      "Fit",
      html_table(fit_table(fit)),
      html_list(c(
        describe_tests(fit, indices),
        describe_classes(fit),
        describe_equalities(fit)
      ))
    ),
    section("Estimates", html_sections(summary_sections(fit, tidy(fit)))),
    section("Comparison", if (!is.null(comparison)) with_figures(comparison, "Models compared")),
    unlist(lapply(seq_along(results), function(k) {
      title <- c(setdiff(names(results)[k], c("", NA)), "Further results")[1L]
      section(title, with_figures(results[[k]], title))
    })),
    section(
      "Figures",
      unlist(Map(html_figure, plots, captions[names(plots)])),
      if (trajectories) {
        html_figure(plot_curves(fit, individuals = 50L), "Up to 50 persons of each class")
      }
    ),
    section(
      "Data",
      if (raw_panel) {
        c(
          html_report(description),
          html_figure(plot_means(description), "Item means"),
          html_tables(description_tables(description))
        )
      }
    ),
    section(
      "GRoLTS checklist",
      if (is_mixture(fit)) html_tables(grolts_tables(fit, c(list(comparison), results)))
    ),
    section(
      "Every parameter",
      html_tag("p", "A parameter that several terms share is listed under the first."),
      html_tables(estimate_tables(fit))
    ),
    section(
      "To reproduce",
      html_tag("pre", describe_call(fit)),
      html_list(describe_provenance(fit))
    )
  )
}

#' @param fit A fit.
#' @noRd
fit_table <- function(fit) {
  titles <- c(
    nobs = "N",
    npar = "Parameters",
    chisq = "Chi-square",
    df = "df",
    p.value = "p",
    cfi = "CFI",
    tli = "TLI",
    rmsea = "RMSEA",
    srmr = "SRMR",
    logLik = "Log-likelihood",
    AIC = "AIC",
    BIC = "BIC",
    ABIC = "ABIC"
  )
  indices <- Filter(Negate(is.na), glance(fit)[names(titles)])
  list2DF(stats::setNames(format_results(indices), titles[names(indices)]))
}

#' Each free or defined parameter once, in a table for each kind of term
#' @inheritParams fit_table
#' @noRd
estimate_tables <- function(fit) {
  terms <- tidy(fit, conf.int = TRUE)
  number <- function(values) format_estimate(values, terms$std.error)
  shown <- which(fit$table$shown)
  # The group and the class have columns of their own.
  alone <- replace(fit, c("groups", "classes"), list(NULL, NULL))
  table <- list2DF(c(
    list(Term = c(term_titles(alone, take_rows(fit$table, shown)), names(fit$defined))),
    Filter(length, list(Group = terms[["group"]], Class = paste(terms[["class"]]))),
    list(
      Estimate = number(terms$estimate),
      SE = replace(number(terms$std.error), terms$boundary, "bound"),
      "95% interval" = ifelse(
        is.na(terms$conf.low),
        "",
        paste(number(terms$conf.low), "to", number(terms$conf.high))
      ),
      p = format_p(terms$p.value),
      Standardised = format_fixed(reported_standard(fit, terms))
    )
  ))
  section <- replace(
    term_kinds(terms),
    terms$lhs == class_node,
    "Log odds against the last class"
  )
  place <- c(row_coefficients(fit)$place[shown], -seq_along(fit$defined))
  kept <- !is.na(place) & !duplicated(place)
  split(table[kept, ], factor(section[kept], unique(c(section_titles, section))), drop = TRUE)
}

#' The standardised value that the report gives each term
#' @inheritParams fit_table
#' @param terms A data frame, as `tidy()` returns it.
#' @noRd
reported_standard <- function(fit, terms) {
  UseMethod("reported_standard")
}

#' @export
reported_standard.default <- function(fit, terms) {
  terms$std.all
}
