#' @param fit A fit.
#' @noRd
describe_classes <- function(fit) {
  if (!is_mixture(fit)) {
    return(character())
  }
  results <- fit$results
  found <- results$classification
  c(
    paste0(
      fit$classes,
      " classes of ",
      paste0(format_fixed(100 * found$proportions, 1L), "%", collapse = ", "),
      "; entropy ",
      format_fixed(found$entropy)
    ),
    paste(
      "Best solution reached",
      results$replications,
      if (results$replications == 1L) "time" else "times",
      "from",
      results$starts,
      "starts"
    )
  )
}

#' Which kinds of parameter are equal over classes or groups, and which are free
#' @param fit A fit.
#' @noRd
describe_equalities <- function(fit) {
  kinds <- free_kinds(fit)
  listed <- vapply(kinds, function(own) paste(own %||% "nothing", collapse = ", "), "")
  over <- if (is_mixture(fit)) "classes" else "groups"
  paste0(c(paste0("Equal over ", over, ": "), "Free in each: "), listed, recycle0 = TRUE)
}

#' The kinds that are `equal` and those that are `free`, or `NULL` if the model does not say
#' @inheritParams describe_equalities
#' @noRd
free_kinds <- function(fit) {
  if (count_stated(fit) == 1L || !(is_mixture(fit) || "vary" %in% names(fit$arguments))) {
    return(NULL)
  }
  table <- fit$table
  table <- take_rows(table, table$parameter > 0L & table$shown & table$role != "membership")
  kind <- ifelse(
    table$role %in% names(role_titles),
    role_titles[table$role],
    tolower(term_kinds(table))
  )
  kind[table$op == ":" & table$rhs == "dispersion"] <- "dispersions"
  shared <- is_shared(table)
  list_of <- function(keep) {
    kinds <- unique(kind[keep])
    if (any(keep)) paste0(ifelse(kinds %in% kind[!keep], "some ", ""), kinds)
  }
  list(equal = list_of(shared), free = list_of(!shared))
}

#' The classes' sizes, their classification table and their predictors
#' @param fit A mixture's fit.
#' @param odds A data frame: the rows of `tidy()` for the classes' log odds.
#' @noRd
class_sections <- function(fit, odds) {
  found <- fit$results$classification
  by_class <- function(values) {
    stats::setNames(lapply(asplit(values, 2L), format_fixed), component_titles(fit))
  }
  odds <- odds[odds$op == "~", ]
  limit <- function(sign) {
    format_estimate(exp(odds$estimate + sign * stats::qnorm(0.975) * odds$std.error), NA)
  }
  c(
    table_section(
      "Classes, with the mean posteriors of the persons assigned to each",
      c(
        list(
          Class = component_names(fit),
          Size = format_fixed(found$counts, 1L),
          Assigned = format_count(found$assigned)
        ),
        by_class(found$average_posteriors)
      )
    ),
    if (!is.null(fit$groups)) {
      shares <- c(list(Group = fit$groups), by_class(found$proportions_by_group))
      table_section("Shares of the classes in each group", shares)
    },
    if (nrow(odds) > 0L) {
      table_section(
        paste("Odds of each class against class", fit$classes),
        list(
          Class = paste(odds$class),
          Predictor = odds$rhs,
          "Log odds" = estimate_cells(odds),
          "Odds ratio" = format_fixed(odds$odds.ratio),
          "95% CI" = paste(limit(-1), "to", limit(1)),
          p = format_p(odds$p.value)
        ),
        left = 2L
      )
    }
  )
}
