#' Summarise a fit
#'
#' States the data, the method, the test and the indices of fit, and then the estimates. For
#' [mmod()], standardised loadings and factor correlations are laid out by order, as in
#' Estabrook's Table 10; [tidy.longfactor_fit()] has every estimate in the items' units.
#'
#' The chi-square is the one that other programs report. The p-value beside it comes from the test
#' that is named there, which [glance.longfactor_fit()] describes.
#'
#' @param object The result of a fitting function, such as [sogmm()] or [fit_sem()].
#' @param ... Not used.
#' @return An object that prints the summary. Its `estimates` and `indices` are the results of
#'   `tidy()` and `glance()`.
#' @examples
#' syntax <- "dep =~ nervous + down + depressed + calm + happy; calm ~~ happy"
#' summary(mmod(syntax, nlsy97_depression))
#' @export
summary.longfactor_fit <- function(object, ...) {
  object <- as_fit(object)
  check_no_more(...)
  structure(
    list(fit = object, estimates = tidy(object), indices = glance(object)),
    class = "longfactor_summary"
  )
}

#' @export
print.longfactor_fit <- function(x, ...) {
  x <- as_fit(x)
  check_print_options(...)
  indices <- glance(x)
  test <- c(describe_tests(x, indices), describe_indices(x, indices))
  write_wrapped(c(describe_model(x), test %||% describe_criteria(indices), describe_classes(x)))
  write_notes(fit_notes(x))
  invisible(x)
}

#' @export
print.longfactor_summary <- function(x, ...) {
  check_print_options(...)
  fit <- as_fit(x$fit)
  indices <- x$indices
  write_wrapped(c(describe_model(fit), describe_categories(fit), describe_references(fit)))
  writeLines("")
  write_wrapped(c(
    describe_tests(fit, indices),
    describe_indices(fit, indices),
    describe_criteria(indices),
    describe_classes(fit),
    describe_equalities(fit)
  ))
  write_sections(summary_sections(fit, x$estimates))
  write_notes(c(fit_notes(fit), model_text(fit)$conventions))
  invisible(x)
}

#' @param fit A fit.
#' @param estimates A data frame, as `tidy()` returns it.
#' @noRd
summary_sections <- function(fit, estimates) {
  table <- take_rows(fit$table, fit$table$shown)
  rows <- seq_along(table$op)
  terms <- cbind(
    estimates[rows, ],
    table[c("role", "stem", "wave", "parameter")],
    component = table$group
  )
  defined <- estimates[-rows, ]
  odds <- terms$role == "membership"
  c(
    if (is_mixture(fit)) class_sections(fit, terms[odds, ]),
    estimate_sections(fit, terms[!odds, ], defined),
    term_sections(defined[!defined$label %in% c(fit$proportions, fit$presented), ])
  )
}

#' A model's estimates, as a list of sections
#' @param fit A fit.
#' @param terms A data frame: the table's rows of `tidy()`, with their `role`, `stem`, `wave`,
#'   `parameter` and `component`.
#' @param defined A data frame: the definitions' rows.
#' @noRd
estimate_sections <- function(fit, terms, defined) {
  UseMethod("estimate_sections")
}

#' @export
estimate_sections.default <- function(fit, terms, defined) {
  component_sections(fit, terms, term_sections)
}

#' The same sections for each class or group, under its heading
#' @inheritParams estimate_sections
#' @param sections A function from one's terms to its sections.
#' @noRd
component_sections <- function(fit, terms, sections) {
  count <- count_stated(fit)
  sections_for(seq_len(count), function(k) {
    c(
      if (count > 1L) table_section(component_titles(fit)[k]),
      sections(terms[terms$component == k, ])
    )
  })
}

#' A model in words
#' @param fit A fit.
#' @return A list: the `name` for a sentence; a `title`; and, as character vectors or `NULL`, the
#'   lines of its `details`, and the `conventions`
#'   that a reader must know.
#' @noRd
model_text <- function(fit) {
  UseMethod("model_text")
}

#' @export
model_text.default <- function(fit) {
  name <- paste0("structural equation ", if (is_mixture(fit)) "mixture ", "model")
  equal <- gsub("[_.]", " ", fit$arguments$group_equal)
  over <- if (is_mixture(fit)) "classes" else "groups"
  details <- if (length(equal) > 0L) {
    c(paste0("Equal over ", over, ": ", name_list(equal)), describe_partial(fit))
  }
  list(name = paste("a", name), title = sentence_case(name), details = details)
}

#' Those of the classes, or else of the groups
#' @param fit A fit.
#' @noRd
component_names <- function(fit) {
  if (is_mixture(fit)) paste(seq_len(fit$classes)) else fit$groups %||% "1"
}

#' @inheritParams component_names
#' @noRd
component_titles <- function(fit) {
  paste(if (is_mixture(fit)) "Class" else "Group", component_names(fit))
}

#' @param indices A data frame, as `glance()` returns it.
#' @noRd
describe_criteria <- function(indices) {
  criteria <- format_fixed(unlist(indices[c("logLik", "AIC", "BIC", "ABIC")]))
  if (!is.na(indices$logLik)) {
    paste(c("Log-likelihood", "AIC", "BIC", "ABIC"), criteria, collapse = ", ")
  }
}

#' @param notes A character vector.
#' @noRd
write_notes <- function(notes) {
  if (length(notes) > 0L) {
    writeLines("")
    write_wrapped(paste("*", notes))
  }
}

#' @param fit A fit.
#' @noRd
describe_model <- function(fit) {
  text <- model_text(fit)
  persons <- fit$results$counts$persons
  sizes <- if (!is.null(fit$groups)) {
    paste0(" (", paste(fit$groups, format_count(persons), sep = ": ", collapse = "; "), ")")
  }
  c(
    text$title,
    text$details,
    describe_rotation(fit),
    paste0(
      "N = ",
      format_count(sum(persons)),
      sizes,
      "; ",
      count_parameters(fit),
      " free parameters"
    ),
    paste("Estimation:", describe_estimation(fit))
  )
}

section_titles <- c(
  "=~" = "Loadings",
  "<~" = "Composites",
  "~" = "Regressions",
  "~~" = "Covariances",
  variance = "Variances",
  "~1" = "Intercepts",
  "|" = "Thresholds",
  ":" = "Other parameters",
  ":=" = "Defined parameters"
)

#' @param terms A list with `lhs`, `op` and `rhs`.
#' @noRd
term_kinds <- function(terms) {
  unname(section_titles[ifelse(terms$op == "~~" & terms$lhs == terms$rhs, "variance", terms$op)])
}

#' Estimates term by term, in a section for each kind
#' @param terms A data frame: rows of `tidy()`.
#' @noRd
term_sections <- function(terms) {
  section <- term_kinds(terms)
  sections_for(intersect(section_titles, section), function(title) {
    own <- terms[section %in% title, ]
    kind <- names(section_titles)[section_titles == title]
    label <- ifelse(nzchar(own$label) & kind != ":=", paste0(" (", own$label, ")"), "")
    term <- if (kind %in% c("variance", "~1")) own$lhs else paste(own$lhs, own$op, own$rhs)
    columns <- list(
      paste0(term, label),
      Estimate = format_estimate(own$estimate, own$std.error),
      SE = replace(format_estimate(own$std.error, own$std.error), own$boundary, "bound"),
      z = format_fixed(own$statistic, 2L),
      p = format_p(own$p.value),
      Std = format_fixed(own$std.all),
      "Std SE" = format_fixed(own$std.all.error)
    )
    table_section(title, columns)
  })
}
