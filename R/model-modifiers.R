# Modifiers and labels that versions of lavaan's parser read differently, or leave unresolved.

blank_label <- "blank.group.label"

parameter_label_pattern <- "(?<![[:alnum:]._])[.]p[0-9]+[.](?![[:alnum:]._])"

#' Statements in which each term has one modifier of one kind
#'
#' `NA*a*x` becomes `NA*x + a*x`, and a `c()` of values and labels becomes one of each.
#' @inheritParams check_supported_text
#' @noRd
split_modifiers <- function(statements) {
  chained <- "[*?][^+~()]*(\\([^()]*\\))?[^+~()]*[*?](?!~)"
  for (index in grep(paste0(chained, "|\\bc\\s*\\("), statements, perl = TRUE)) {
    statement <- statements[index]
    operator <- regexpr("~\\*~|=~|~~|<~|~|\\|", statement, perl = TRUE)
    end <- operator + attr(operator, "match.length") - 1L
    right <- gsub(
      "(-?[0-9.]+(?:[eE]-?[0-9]+)?|c?\\([^()]*\\))\\s*\\?",
      "start(\\1)*",
      substring(statement, end + 1L)
    )
    # What R cannot parse is left to lavaan's parser, and to its message.
    sum <- if (operator > 0L) tryCatch(str2lang(right), error = function(error) NULL)
    if (!is.null(sum)) {
      terms <- unlist(lapply(list_operands(sum, "+"), split_term))
      statements[index] <- paste(substring(statement, 1L, end), paste(terms, collapse = " + "))
    }
  }
  statements
}

#' @param expression An expression.
#' @param operator A string: a binary operator that associates to the left.
#' @noRd
list_operands <- function(expression, operator) {
  operands <- list()
  while (rlang::is_call(expression, operator, 2L)) {
    operands <- c(list(expression[[3L]]), operands)
    expression <- expression[[2L]]
  }
  c(list(expression), operands)
}

#' A term as text, once for each of its modifiers
#' @param term An expression.
#' @noRd
split_term <- function(term) {
  operands <- list_operands(term, "*")
  if (length(operands) == 1L) {
    return(deparse1(term))
  }
  modifiers <- unlist(lapply(utils::head(operands, -1L), split_modifier), recursive = FALSE)
  if (anyDuplicated(names(modifiers))) {
    refuse_syntax(paste0("two modifiers of one kind, as in \"", deparse1(term), "\""))
  }
  paste0(vapply(modifiers, deparse1, ""), "*", deparse1(operands[[length(operands)]]))
}

#' @param modifier An expression.
#' @return A list of one or two modifiers, named by kind.
#' @noRd
split_modifier <- function(modifier) {
  is_label <- function(part) is.name(part) || is.character(part)
  if (rlang::is_call(modifier, "start")) {
    return(list(start = modifier))
  }
  parts <- if (rlang::is_call(modifier, "c")) as.list(modifier)[-1L] else list(modifier)
  labelled <- vapply(parts, is_label, NA) | rlang::is_call(modifier, c("equal", "label"))
  if (all(labelled) || !any(labelled)) {
    return(if (any(labelled)) list(label = modifier) else list(value = modifier))
  }
  list(
    value = as.call(c(quote(c), replace(parts, labelled, list(NA)))),
    label = as.call(c(quote(c), lapply(replace(parts, !labelled, blank_label), as.character)))
  )
}

#' The labels like `.p2.` that constraints use; as a modifier, such a label is an ordinary one
#' @param relations A list, as `read_statements()` returns it.
#' @param written A character vector: the labels that the syntax gives to terms.
#' @noRd
list_parameter_labels <- function(relations, written) {
  if (!is.null(relations)) {
    text <- c(relations$lhs, relations$rhs)
    setdiff(unlist(regmatches(text, gregexpr(parameter_label_pattern, text, perl = TRUE))), written)
  }
}

#' The terms that lavaan's automatic labels, such as `.p2.`, stand for in `lavaan::sem()`
#' @param labels A character vector of such labels.
#' @param statements A character vector: the statements that are no constraints.
#' @param groups A count.
#' @param stated_count A count: the terms that those statements have.
#' @return A list: the terms' `keys`, and the labels whose numbers count `defaults`.
#' @noRd
resolve_parameter_labels <- function(labels, statements, groups, stated_count) {
  table <- suppressWarnings(lavaan::lavaanify(
    paste(statements, collapse = "\n"),
    ngroups = groups,
    auto = TRUE,
    meanstructure = TRUE,
    fixed.x = TRUE
  ))
  index <- match(labels, table$plabel)
  if (anyNA(index)) {
    refuse("bad_syntax", "The model has no term with lavaan's label {.val {labels[is.na(index)]}}.")
  }
  keys <- paste0(table$lhs, table$op, table$rhs, group_suffix(table$group))[index]
  list(keys = keys, defaults = labels[index > stated_count])
}

#' @param text A character vector.
#' @param keys A character vector, named by label.
#' @noRd
replace_parameter_labels <- function(text, keys) {
  matches <- gregexpr(parameter_label_pattern, text, perl = TRUE)
  regmatches(text, matches) <- lapply(regmatches(text, matches), function(labels) {
    replace(labels, labels %in% names(keys), keys[labels[labels %in% names(keys)]])
  })
  text
}

#' Give one label to each row that `equal("f=~x1")` modifies and to the row that it names
#' @param rows A set of rows.
#' @param is_partial A flag: whether the named row may be added later.
#' @noRd
resolve_equal <- function(rows, is_partial = FALSE) {
  pointing <- grep("[~|]", rows$label, perl = TRUE)
  if (length(pointing) == 0L) {
    return(rows)
  }
  reversed <- replace(rows, c("lhs", "rhs"), rows[c("rhs", "lhs")])
  keys <- c(row_keys(rows), ifelse(rows$op == "~~", row_keys(reversed), NA))
  target <- match(gsub(" ", "", rows$label[pointing]), gsub(" ", "", keys))
  if (anyNA(target) && !is_partial) {
    refuse(
      "bad_syntax",
      "{.fn equal} names {.val {unique(rows$label[pointing][is.na(target)])}}.",
      i = "Write that term out in the model, or give both terms one label."
    )
  }
  pointing <- pointing[!is.na(target)]
  target <- (target[!is.na(target)] - 1L) %% length(rows$op) + 1L
  previous <- rows$label
  unlabelled <- !nzchar(rows$label[target])
  rows$label[target[unlabelled]] <- rows$label[pointing[unlabelled]]
  rows$label[pointing] <- rows$label[target]
  rows$written[rows$label != previous] <- rows$label[rows$label != previous]
  rows
}
