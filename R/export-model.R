#' A fit in terms that any program can read
#'
#' Every name is a plain identifier, so no user's text can become syntax. What a boundary holds is
#' fixed at its estimate, because the other programs would cross it.
#' @param fit A fit.
#' @param width A count: the longest name allowed.
#' @param functions A character vector: the functions that the program's expressions may call.
#' @return A list: the `table` with its `estimate`s, plain names and labels; the `variables`, and
#'   their `original` names; `constraints`, expressions named by what they equal; the user's
#'   `conditions`, as `export_conditions()` gives them, and `definitions`; the `data` or
#'   `moments`; and `notes`.
#' @noRd
export_model <- function(fit, width = 40L, functions = expression_functions) {
  check_expressible(
    "another program",
    c(
      "counts or censored items" = !is.null(fit$options$family),
      "an estimated rate, knot or autocorrelation" = any(
        !fit$table$curve %in% c("", "setting", "linear")
      ),
      "a moderator, or wave predictors with gaps or own times" = "linear" %in% fit$table$curve
    )
  )
  original <- unlist(fit$variables, use.names = FALSE)
  defined <- fit$defined[!names(fit$defined) %in% c(fit$proportions, fit$presented)]
  identifiers <- plain_names(c(original, names(defined)), width)
  plain <- stats::setNames(identifiers[seq_along(original)], original)
  rename <- function(names) ifelse(names %in% original, plain[names], names)
  persons <- export_data(fit, plain)
  table <- fit$table
  table$estimate <- estimated_values(fit)
  # Zeros among the contrasts and the times carry rounding error.
  fixed <- table$parameter == 0L & table$op %in% c("=~", "~")
  table$estimate[fixed] <- round(table$estimate[fixed], 15L)
  table$membership <- table$role == "membership"
  cut <- table$op == "|"
  table$lhs <- unname(rename(table$lhs))
  table$rhs[!cut] <- rename(table$rhs[!cut])
  # Other programs count only the thresholds that a sample has.
  below <- as.integer(substring(table$rhs[cut], 2L))
  table$rhs[cut] <- paste0("t", stats::ave(below, paste(table$lhs, table$group)[cut], FUN = rank))
  held <- boundary_parameters(fit)
  table$parameter[table$parameter %in% held] <- 0L
  table$multiple <- table$parameter > 0L & table$value != 1
  table$label <- ifelse(table$parameter > 0L, paste0("p", table$parameter), "")
  constraints <- paste0(format_number(table$value), "*", table$label)[table$multiple]
  table$label[table$multiple] <- paste0("q", match(constraints, unique(constraints)))
  changed <- plain != original
  definitions <- export_definitions(
    defined,
    identifiers[-seq_along(original)],
    fit,
    table,
    functions
  )
  model <- c(
    list(
      table = table,
      variables = lapply(fit$variables, function(names) unname(plain[names])),
      original = stats::setNames(original, plain),
      ordinal = unname(plain[names(fit$options$categories)]),
      constraints = stats::setNames(unique(constraints), unique(table$label[table$multiple])),
      conditions = export_conditions(fit, table),
      definitions = definitions$expressions,
      omitted = definitions$omitted,
      notes = c(
        definitions$renamed,
        definitions$omitted,
        paste(plain, "is", encodeString(original, quote = "\""))[changed],
        paste(
          "group",
          seq_along(fit$groups),
          "is",
          encodeString(paste(fit$groups), quote = "\""),
          recycle0 = TRUE
        ),
        if (length(held) > 0L) {
          paste(length(held), "parameters on a boundary are fixed, which adds as many df")
        },
        if (!is.null(table[["absent"]])) {
          paste(max(table$absent), "parameters that do not enter the likelihood are fixed")
        },
        if (is_least_squares(fit$options) && length(fit$variables$covariates) > 0L) {
          "Other programs' least squares agree with this fit only if the covariates are centred"
        },
        if (!is.null(fit$rotation)) "The factors are unrotated"
      )
    ),
    persons
  )
  mention_variables(model, count_components(fit))
}

#' The user's constraints in plain labels: each `expression`, and whether it `is_equality`
#' @param fit A fit.
#' @param table Its exported table.
#' @noRd
export_conditions <- function(fit, table) {
  terms <- export_expressions(fit$constraints$expression, fit, table)
  # A boundary may have fixed every term of a constraint.
  open <- lengths(lapply(terms, all.vars)) > 0L
  list(
    expression = vapply(terms[open], deparse1, "", control = "digits17"),
    is_equality = as.logical(fit$constraints$is_equality)[open]
  )
}

#' Expressions in the exported labels, with each fixed term as its value
#' @param texts A character vector, or `NULL`.
#' @inheritParams export_conditions
#' @noRd
export_expressions <- function(texts, fit, table) {
  terms <- str2expression(as.character(texts))
  names <- all.vars(terms)
  plain <- lapply(term_rows(names, fit$table), function(row) {
    if (table$parameter[row] > 0L) as.name(table$label[row]) else call("(", table$estimate[row])
  })
  lapply(terms, function(term) do.call(substitute, list(term, stats::setNames(plain, names))))
}

#' The user's defined parameters in plain labels
#' @param defined A character vector of expressions, named by parameter.
#' @param identifiers A character vector: their plain names.
#' @inheritParams export_conditions
#' @inheritParams export_model
#' @return A list: the `expressions`, named by identifier, and notes on those that are `renamed` or
#'   `omitted`.
#' @noRd
export_definitions <- function(defined, identifiers, fit, table, functions) {
  terms <- export_expressions(defined, fit, table)
  find_obstacle <- function(text, term) {
    rows <- term_rows(all.vars(str2lang(text)), fit$table)
    unknown <- setdiff(intersect(all.names(term), expression_functions), functions)
    if (any(rows %in% fit$rotation$rows)) {
      "it needs the rotated factors"
    } else if (length(unknown) > 0L) {
      paste0("it calls ", unknown[1L], "()")
    } else if (length(all.vars(term)) == 0L) {
      "all of its terms are fixed"
    } else {
      ""
    }
  }
  obstacles <- as.character(Map(find_obstacle, defined, terms))
  is_kept <- !nzchar(obstacles)
  quoted <- encodeString(as.character(names(defined)), quote = "\"")
  list(
    expressions = stats::setNames(
      vapply(terms[is_kept], deparse1, "", control = "digits17"),
      identifiers[is_kept]
    ),
    renamed = paste(identifiers, "is", quoted)[is_kept & identifiers != names(defined)],
    omitted = paste(quoted, "is not defined here, because", obstacles)[which(!is_kept)]
  )
}

#' A flag for `check_expressible()`: whether a constraint calls a function besides the `known` ones
#' @param model A list, as `export_model()` returns it.
#' @param known A character vector.
#' @noRd
calls_other_functions <- function(model, known) {
  called <- intersect(all.names(str2expression(model$conditions$expression)), expression_functions)
  other <- setdiff(called, known)
  stats::setNames(length(other) > 0L, paste0("a constraint with ", name_list(other), "()"))
}

#' The parameters that must be fixed to keep another program from crossing a boundary
#'
#' A singular set of variables also limits its covariances with any other variable.
#' @param fit A fit.
#' @noRd
boundary_parameters <- function(fit) {
  table <- fit$table
  nodes <- node_names(fit$variables)
  touching <- lapply(if (fit$options$bounds) fit$results$boundaries, function(boundary) {
    names <- nodes[boundary$nodes]
    within <- table$op == "~~" & table$group == boundary$group
    table$parameter[within & (table$lhs %in% names | table$rhs %in% names)]
  })
  setdiff(c(held_parameters(fit), unlist(touching)), 0L)
}

#' Add a path of 0 from each factor without indicators, and each covariate without effects
#'
#' Other programs know a factor by its indicators and a covariate by its effects.
#' @param model A list, as `export_model()` returns it.
#' @param components A count of groups or classes.
#' @noRd
mention_variables <- function(model, components) {
  variables <- model$variables
  for (group in seq_len(components)) {
    table <- model$table
    rows <- take_rows(table, table$group == group | table$membership)
    latents <- intersect(variables$latents, c(rows$lhs, rows$rhs))
    bare <- setdiff(latents, rows$lhs[rows$op == "=~"])
    unused <- setdiff(variables$covariates, rows$rhs)
    added <- take_rows(table, rep(1L, length(c(bare, unused))))
    blank <- list(group = group, label = "", parameter = 0L, own = 0L, estimate = 0, value = 0)
    blank[c("membership", "multiple")] <- FALSE
    added[names(blank)] <- lapply(blank, rep, length(added$op))
    added$lhs <- c(bare, rep(c(latents, variables$outcomes)[1L], length(unused)))
    added$op <- rep(c("=~", "~"), c(length(bare), length(unused)))
    added$rhs <- c(rep(variables$outcomes[1L], length(bare)), unused)
    model$table <- bind_rows(table, added)
  }
  model
}

#' Names as they are if they are plain, and otherwise numbered
#' @param names A character vector.
#' @inheritParams export_model
#' @noRd
plain_names <- function(names, width) {
  words <- c(
    ours = "c|group|weight|cluster|([pqtv]|own)[0-9]+|v[0-9]+_[0-9]+",
    lavaan = "start|equal|label|efa|lower|upper|prior|rv",
    openmx = "one|data|expectation|fitfunction|compute",
    mplus = "by|on|with|all|pon|pwith|xwith|at|ind|via|mod|is|are|new|exp|log|sqrt"
  )
  reserved <- paste0("^(", paste(words, collapse = "|"), ")$")
  plain <- grepl("^[A-Za-z][A-Za-z0-9_]*$", names, perl = TRUE) &
    nchar(names, "bytes") <= width &
    !grepl(reserved, names, ignore.case = TRUE)
  plain[plain] <- names[plain] == make.names(names[plain]) & !duplicated(tolower(names[plain]))
  ifelse(plain, names, paste0("v", seq_along(names)))
}

#' @param values A numeric vector.
#' @noRd
format_number <- function(values) {
  format_times(round(values, 40L), 12L)
}

#' Refuse a model that another program cannot express
#' @param program A string.
#' @param lacking A logical vector, named by feature.
#' @noRd
check_expressible <- function(program, lacking) {
  if (any(lacking)) {
    refuse(
      "not_exportable",
      "This export to {program} cannot have {names(which(lacking))}.",
      i = "See {.fn as_lavaan} for what each program takes."
    )
  }
}
