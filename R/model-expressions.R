# Constraints and defined parameters. R reads them and names their terms; only the engine evaluates.

#' Constraints and defined parameters
#'
#' Write them in a model's syntax, or in the `constraints` argument of any fitting function.
#'
#' @details
#' * `c == a*b` is an equality. Each one that does not repeat others takes away a free parameter and
#'   adds a degree of freedom. The standard errors allow for it.
#' * `a > b` and `a < b` are inequalities. They leave the degrees of freedom as they are. If the
#'   estimates end on the limit, a note says so, the errors are those of the equality, and the
#'   test of fit counts it as a restriction. [confint()][confint.longfactor_fit()] with
#'   `method = "profile"` then gives intervals that may leave the limit.
#' * `indirect := a*b` defines a parameter, which constraints and other definitions may use.
#'
#' An expression may hold numbers, `+`, `-`, `*`, `/`, `^`, and these functions of one argument:
#' `r toString(paste0("\x60", expression_functions, "\x60"))`. It names a term by its label, or in
#' backticks as [coef()] does, such as `` `f=~x2` `` or `` `A(happy)` ``.
#'
#' In a model over waves or orders, a label stands for one parameter at each. A statement then holds
#' at each of them, and a definition gets their names as suffixes. With the same suffixes you can
#' compare them, as in `gain := a_slope - a_level`.
#' @seealso [equality_tests()] tests each equality.
#' @examples
#' pupils <- lavaan::HolzingerSwineford1939
#' fit_sem("f =~ x4 + a*x5 + b*x6; a == 1.2*b; a > 1", pupils)
#'
#' genetic <- "r := `A(happy, calm)` / sqrt(`A(happy)` * `A(calm)`)"
#' fit <- fit_twin(c("happy", "calm"), simulated_twins, constraints = genetic)
#' confint(fit, "r")
#' @name constraints
NULL

expression_operators <- c(
  "+" = "add",
  "-" = "subtract",
  "*" = "multiply",
  "/" = "divide",
  "^" = "power"
)

expression_functions <- c(
  c("abs", "sqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan"),
  c("asin", "acos", "atan", "sinh", "cosh", "tanh", "pnorm", "dnorm", "plogis", "gamma", "lgamma")
)

#' Add the user's constraints and definitions to a specification, in terms of its table alone
#'
#' `defined` is a character vector of expressions, named by parameter. `constraints` is a list of
#' vectors: each one's `text`, and an `expression` that is 0 or, unless `is_equality`, at least 0.
#' @param spec A specification.
#' @noRd
add_statements <- function(spec) {
  statements <- join_statements(spec$statements, parse_constraints(spec$arguments$constraints))
  spec$statements <- NULL
  if (is.null(statements)) {
    return(spec)
  }
  defining <- statements$op == ":="
  names <- statements$lhs[defining]
  taken <- c(spec$table$label, spec$table$written, names(spec$defined))
  if (anyDuplicated(names) || any(names %in% taken)) {
    clash <- names[duplicated(names) | names %in% taken]
    refuse("bad_syntax", "{.val {clash}} is defined twice, or is also a label.")
  }
  defined <- c(spec$defined, stats::setNames(statements$rhs[defining], names))
  for (k in seq_along(statements$op)) {
    one <- take_rows(statements, k)
    sides <- lapply(c(if (!defining[k]) one$lhs, one$rhs), parse_expression)
    found <- at_occasions(sides, spec, defined, one$lhs[defining[k]])
    suffixes <- if (length(found) > 1L) paste0("_", names(found)) else ""
    texts <- lapply(found, vapply, deparse1, "", backtick = TRUE)
    if (defining[k]) {
      spec$defined <- c(spec$defined, stats::setNames(unlist(texts), paste0(one$lhs, suffixes)))
    } else {
      larger <- if (one$op == "<") 2:1 else 1:2
      spec$constraints <- join_statements(
        spec$constraints,
        list(
          text = paste0(paste(one$lhs, one$op, one$rhs), sub("^_", " at ", suffixes)),
          expression = vapply(
            texts,
            function(own) paste0("(", own[larger], ")", collapse = " - "),
            ""
          ),
          is_equality = rep(one$op == "==", length(texts))
        )
      )
    }
  }
  check_limit(length(spec$constraints$text), "constraints")
  # A term keeps the name that it was given here, even if classes are later renumbered.
  named <- setdiff(named_terms(spec), taken)
  spec$table$written[match(named, row_keys(spec$table))] <- named
  spec
}

#' @param one,other Lists of equally long vectors, or `NULL`.
#' @noRd
join_statements <- function(one, other) {
  if (is.null(one) || is.null(other)) one %||% other else bind_rows(one, other)
}

#' The names that a model's constraints and definitions use
#' @param fit A fit or a specification.
#' @noRd
named_terms <- function(fit) {
  all.vars(str2expression(as.character(c(fit$defined, fit$constraints$expression))))
}

#' @param text A string.
#' @noRd
parse_expression <- function(text) {
  term <- tryCatch(str2lang(text), error = function(error) NULL)
  term %||% refuse("bad_syntax", "The expression {.val {text}} cannot be read.")
}

#' A statement's sides at each wave or order at which they differ, as a list named by occasion
#' @param sides A list of expressions.
#' @inheritParams in_terms
#' @noRd
at_occasions <- function(sides, spec, defined, chain) {
  occasions <- seq_len(max(1L, length(spec$occasions)))
  found <- lapply(occasions, function(at) lapply(sides, in_terms, spec, defined, chain, at))
  names(found) <- spec$occasions
  # An order of change may have other factors, and so lack a label.
  whole <- !vapply(found, function(own) ".absent" %in% all.vars(as.expression(own)), NA)
  if (!any(whole)) {
    refuse("bad_syntax", "No wave or order has all the labels of {.val {deparse1(sides[[1L]])}}.")
  }
  found[whole & !duplicated(found)]
}

#' An expression with its definitions written out, and its labels as they are at one occasion
#' @param term An expression.
#' @param spec A specification.
#' @param defined A character vector of expressions, named by parameter.
#' @param chain A character vector: the definitions being written out, to catch one that needs
#'   itself.
#' @param at The occasion's number.
#' @noRd
in_terms <- function(term, spec, defined, chain, at) {
  if (is.call(term)) {
    check_callable(deparse1(term[[1L]]), length(term) - 1L)
    return(as.call(c(term[[1L]], lapply(as.list(term)[-1L], in_terms, spec, defined, chain, at))))
  }
  if (is.numeric(term) && is.finite(term)) {
    return(as.double(term))
  }
  name <- paste(term, collapse = "")
  open <- setdiff(names(defined), chain)
  suffixed <- outer(open, spec$occasions %||% character(), paste, sep = "_")
  if (name %in% c(open, suffixed)) {
    if (!name %in% open) {
      at <- col(suffixed)[match(name, suffixed)]
      name <- open[row(suffixed)[match(name, suffixed)]]
    }
    return(call(
      "(",
      in_terms(parse_expression(defined[[name]]), spec, defined, c(chain, name), at)
    ))
  }
  as.name(term_name(if (is.name(term)) name else "", spec, at) %||% refuse_term(name, chain))
}

#' The name under which the table has a term; `NULL` if it has none
#' @param name A string.
#' @inheritParams in_terms
#' @noRd
term_name <- function(name, spec, at) {
  table <- spec$table
  own <- which(table$written == name & nzchar(name))
  if (length(own) > 0L && length(unique(table$label[own])) > 1L) {
    return(c(table$label[own[table$wave[own] %in% at]], ".absent")[1L])
  }
  if (length(own) > 0L || name %in% setdiff(table$label, "")) {
    return(name)
  }
  keys <- row_keys(table)
  turned <- row_keys(replace(table, c("lhs", "rhs"), table[c("rhs", "lhs")]))
  bare <- function(text) gsub(" ", "", text, fixed = TRUE)
  row <- which(bare(keys) == bare(name) | table$op == "~~" & bare(turned) == bare(name))
  if (length(row) > 0L) c(setdiff(table$written[row[1L]], ""), keys[row[1L]])[1L]
}

#' @inheritParams term_name
#' @inheritParams in_terms
#' @noRd
refuse_term <- function(name, chain) {
  what <- if (length(chain) > 0L) "The definition of {.val {chain[1L]}}" else "A constraint"
  refuse(
    "bad_syntax",
    paste(what, "uses {.val {name}}, which is not a label."),
    i = "Label the term in the syntax, or write the name that {.fn coef} gives it in backticks."
  )
}

#' @param name A string: a function.
#' @param arguments A count.
#' @noRd
check_callable <- function(name, arguments) {
  unary <- arguments == 1L && name %in% c("(", "+", "-", expression_functions)
  if (!unary && !(arguments == 2L && name %in% names(expression_operators))) {
    refuse_syntax(
      paste0("this use of ", name, "() in a constraint or a defined parameter"),
      "Use arithmetic, and functions of one argument such as {.fn exp}, {.fn log} and {.fn sqrt}."
    )
  }
}

#' The table's row for each name: the first with that label as the user wrote it, or as it now is
#' @param names A character vector.
#' @param table A parameter table.
#' @noRd
term_rows <- function(names, table) {
  (match(names, c(table$written, table$label)) - 1L) %% length(table$op) + 1L
}

#' Expressions as the engine's steps, in postfix order
#' @param texts A character vector, or `NULL`.
#' @inheritParams term_rows
#' @noRd
engine_expressions <- function(texts, table) {
  terms <- str2expression(as.character(texts))
  names <- all.vars(terms)
  rows <- term_rows(names, table)
  if (anyNA(rows)) {
    refuse(
      "bad_syntax",
      "{.val {names[is.na(rows)]}} is the threshold of a category that nobody has."
    )
  }
  variables <- stats::setNames(lapply(rows, row_step), names)
  steps <- function(term) {
    if (!is.call(term)) {
      return(if (is.name(term)) variables[as.character(term)] else list(list(constant = term)))
    }
    name <- as.character(term[[1L]])
    if (length(term) == 3L) {
      return(c(steps(term[[2L]]), steps(term[[3L]]), expression_operators[[name]]))
    }
    switch(
      name,
      "(" = ,
      "+" = steps(term[[2L]]),
      "-" = c(list(list(constant = 0)), steps(term[[2L]]), "subtract"),
      c(steps(term[[2L]]), list(list(call = name)))
    )
  }
  lapply(terms, steps)
}

#' @param row The number of a row of the table.
#' @noRd
row_step <- function(row) {
  list(variable = row - 1L)
}
