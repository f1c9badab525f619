#' Read lavaan syntax as rows
#'
#' What the parser would drop or read differently
#' between versions is refused first.
#' @param syntax A character vector.
#' @param groups A count.
#' @param has_defaults A flag: whether the caller adds lavaan's default terms, and then calls
#'   `resolve_equal()`.
#' @return A list: the `rows`; the `statements` that constrain or define, as `read_statements()`
#'   returns them; `bare`, the labels that are written once for all groups; and the `blocks` of
#'   exploratory factors; and `default_labels`, the labels like `.p9.` that number a default term.
#' @noRd
parse_syntax <- function(syntax, groups, has_defaults = FALSE) {
  hidden <- split_syntax(syntax, "The model")
  check_operators(hidden)
  statements <- hidden$statements[!hidden$relating]
  if (length(statements) == 0L) {
    refuse("bad_syntax", "The model has no loadings, regressions or covariances.")
  }
  exploratory <- read_blocks(statements)
  statements <- exploratory$statements
  check_supported_text(statements)
  statements <- split_modifiers(statements)
  parsed <- tryCatch(
    lavaan::lavParseModelString(paste(statements, collapse = "\n")),
    error = identity,
    warning = identity
  )
  if (inherits(parsed, "condition")) {
    problem <- trimws(show_names(conditionMessage(parsed), hidden$names))
    refuse("bad_syntax", "The model syntax cannot be read.", x = "{problem}")
  }
  rows <- new_rows(
    show_names(parsed$lhs, hidden$names),
    parsed$op,
    show_names(parsed$rhs, hidden$names)
  )
  rows$role[rows$op == "<~"] <- "weights"
  rows$op[rows$op == "<~"] <- "~"
  check_supported_rows(rows, parsed)
  rows <- add_modifiers(in_groups(rows, groups), attr(parsed, "modifiers"), parsed$mod.idx)
  rows$label <- rows$written <- show_names(rows$label, hidden$names)
  relations <- read_statements(hidden)
  automatic <- list_parameter_labels(relations, rows$label)
  references <- NULL
  if (length(automatic) > 0L) {
    references <- resolve_parameter_labels(automatic, statements, groups, length(parsed$op))
    keys <- stats::setNames(paste0("`", show_names(references$keys, hidden$names), "`"), automatic)
    relations[c("lhs", "rhs")] <- lapply(relations[c("lhs", "rhs")], replace_parameter_labels, keys)
  }
  labels <- lapply(attr(parsed, "modifiers"), `[[`, "label")
  c(
    merge_labels(resolve_equal(rows, has_defaults), relations),
    list(
      bare = show_names(as.character(labels[lengths(labels) == 1L]), hidden$names),
      blocks = lapply(exploratory$blocks, show_names, hidden$names),
      default_labels = references$defaults
    )
  )
}

#' Refuse an operator that only some versions of lavaan's parser accept
#' @param syntax A list, as `split_syntax()` returns it.
#' @noRd
check_operators <- function(syntax) {
  text <- grep(":\\s*~", syntax$statements, perl = TRUE, value = TRUE)
  if (length(text) > 0L) {
    refuse_syntax(paste0(
      "the operator :~, as in \"",
      show_names(trimws(text[1L]), syntax$names),
      "\""
    ))
  }
}

#' The `statements` without their `efa()` modifiers, and the factors of each of those `blocks`
#' @inheritParams check_supported_text
#' @noRd
read_blocks <- function(statements) {
  if (!any(grepl("efa", statements, fixed = TRUE))) {
    return(list(statements = statements))
  }
  block <- "\\befa\\s*\\(\\s*[\"']?([^\"'()]+?)[\"']?\\s*\\)"
  pattern <- paste0(block, "\\s*\\*\\s*([[:alnum:]._]+)(?=[^~]*=~)")
  found <- unique(unlist(regmatches(statements, gregexpr(pattern, statements, perl = TRUE))))
  part <- function(number) sub(pattern, number, paste0(found, "=~", recycle0 = TRUE), perl = TRUE)
  pairs <- unique(cbind(sub("=~$", "", part("\\1")), sub("=~$", "", part("\\2"))))
  if (anyDuplicated(pairs[, 2L])) {
    refuse("bad_syntax", "A factor can be in only one {.fn efa} block.")
  }
  list(
    statements = gsub(pattern, "\\2", statements, perl = TRUE),
    blocks = split(pairs[, 2L], factor(pairs[, 1L], unique(pairs[, 1L])))
  )
}

#' Syntax as statements, in which placeholders stand for the `names` in backticks
#' @inheritParams parse_syntax
#' @param what A string: what the syntax is.
#' @return A list: the `statements`, whether each is `relating` parameters, and the `names`.
#' @noRd
split_syntax <- function(syntax, what) {
  if (!is.character(syntax) || length(syntax) == 0L || anyNA(syntax) || !all(validEnc(syntax))) {
    refuse("bad_syntax", "{what} must be a string of lavaan syntax.")
  }
  hidden <- hide_names(paste(enc2utf8(syntax), collapse = "\n"))
  words <- strsplit(chartr("+*~=;,()\n", strrep(" ", 9L), hidden$text), " ", fixed = TRUE)[[1L]]
  check_limit(sum(grepl("^[[:alpha:]]", unique(words))), "names in the syntax")
  statements <- split_statements(hidden$text)
  relating <- grepl(relation_pattern, statements, perl = TRUE)
  list(statements = statements, relating = relating, names = hidden$names)
}

#' Remove comments, and swap backticked names for placeholders that the parser accepts
#' @param text A string.
#' @noRd
hide_names <- function(text) {
  at <- gregexpr("`[^`\n]+`|[#!][^\n]*", text, perl = TRUE)
  found <- regmatches(text, at)[[1L]]
  if (length(found) == 0L) {
    return(list(text = text, names = character()))
  }
  quoted <- startsWith(found, "`")
  inner <- substring(found, 2L, nchar(found) - 1L)
  names <- unique(inner[quoted])
  regmatches(text, at) <- list(ifelse(quoted, paste0("quoted.", match(inner, names), ".name"), ""))
  list(text = text, names = names)
}

#' @param text A character vector with placeholders.
#' @param names A character vector: what they stand for.
#' @noRd
show_names <- function(text, names) {
  if (length(names) > 0L) {
    at <- gregexpr("quoted[.][0-9]+[.]name", text)
    regmatches(text, at) <- lapply(regmatches(text, at), function(found) {
      names[as.integer(gsub("[^0-9]", "", found))]
    })
  }
  text
}

#' @param what A string: the syntax, in words.
#' @param mend A string: a cli template, or `NULL`.
#' @noRd
refuse_syntax <- function(what, mend = NULL) {
  refuse("unsupported_syntax", "longfactor does not support {what}.", i = mend)
}

#' Syntax as one string for each statement, however many lines it runs over
#' @param text A string without comments.
#' @noRd
split_statements <- function(text) {
  lines <- strsplit(text, "[\n\r;]")[[1L]]
  lines <- lines[grepl("\\S", lines, perl = TRUE)]
  operator <- "([\"']).*?\\1(*SKIP)(*FAIL)|[~<>|%]|[:=]=|^\\s*(group|level|block|class)\\s*:"
  stating <- grepl(operator, lines, perl = TRUE)
  leaning <- grepl("^\\s*([-+*/^,)~<>|]|=~|[:=]=)", lines, perl = TRUE)
  if (all(stating & !leaning)) {
    return(lines)
  }
  open <- grepl("[-+*/^,(~=<>|]\\s*$", lines, perl = TRUE)
  pieces <- split(seq_along(lines), cumsum(!(leaning | c(FALSE, open[-length(open)]))))
  # A piece with an operator begins a statement, and so does each further operator in that piece.
  begins <- lapply(pieces, function(at) {
    if (any(stating[at])) c(at[1L], at[stating[at]][-1L])
  })
  statement <- cumsum(seq_along(lines) %in% unlist(begins))
  unname(vapply(split(trimws(lines), statement), paste, "", collapse = " "))
}

#' @param statements A character vector, as `split_statements()` returns it.
#' @noRd
check_supported_text <- function(statements) {
  refuse_match <- function(pattern, what, mend = NULL) {
    found <- grep(pattern, statements, perl = TRUE, value = TRUE)
    if (length(found) > 0L) {
      refuse_syntax(paste0(what, ", as in \"", trimws(found[1L]), "\""), mend)
    }
  }
  refuse_match(
    "\\b(lower|upper|prior|rv)\\s*\\(",
    "the modifiers lower, upper, prior and rv",
    "For a lower or upper limit, label the term and write an inequality, such as {.code a > 0}."
  )
  refuse_match("\\befa\\s*\\(", "efa() anywhere but before a factor that =~ defines")
  functions <- c("c", "rep", "start", "equal", "label", expression_functions)
  refuse_match(
    paste0(
      "(?<![[:alnum:]._])(?!(",
      paste(functions, collapse = "|"),
      ")\\s*\\()[[:alpha:]][[:alnum:]._]*\\s*\\("
    ),
    "this function in a term",
    "A modifier is a number, a label, or {.fn c}, {.fn start} or {.fn equal} of these."
  )
  refuse_match("^[^~]*(?<!~)\\*[^~]*~", "modifiers on the left-hand side")
  refuse_match(
    "(?<!=|~)~(?!~)(.*\\+)?\\s*(?![01]\\s*(\\+|$))[0-9.]+\\s*(\\+|$)",
    "a number as a predictor",
    "Fix an intercept with {.code y ~ 2*1}."
  )
}

#' @param rows A set of rows for one group.
#' @param parsed The parser's result.
#' @noRd
check_supported_rows <- function(rows, parsed) {
  # The parser is given no constraint, so whatever it returns as one has an unknown operator.
  operators <- c(rows$op, vapply(attr(parsed, "constraints"), `[[`, "", "op"))
  unknown <- operators[!operators %in% c("=~", "~", "~~", "~1", "|", "~*~")][1L]
  if (!is.na(unknown)) {
    meaning <- if (unknown == ":") " (blocks for groups or levels)"
    refuse_syntax(paste0("the operator ", unknown, meaning))
  }
  products <- grep(":", c(parsed$lhs, parsed$rhs), fixed = TRUE, value = TRUE)
  if (length(products) > 0L) {
    refuse_syntax(
      paste("the interaction", products[1L]),
      "Add the product to the data as a column."
    )
  }
  paths <- !rows$op %in% c("|", "~*~")
  rows <- take_rows(rows, paths)
  names <- c(rows$lhs, rows$rhs)
  covariance <- rows$op == "~~"
  repeated <- covariance & duplicated(ifelse(covariance, pair_keys(rows$lhs, rows$rhs, names), 0))
  loading <- rows$op == "=~"
  path <- ifelse(loading, paste(rows$rhs, rows$lhs), paste(rows$lhs, rows$rhs))
  repeated[!covariance] <- duplicated(path[!covariance])
  circular <- !covariance & rows$lhs == rows$rhs & !(loading & parsed$mod.idx[paths] > 0L)
  if (any(repeated | circular)) {
    row <- row_keys(take_rows(rows, repeated | circular))
    refuse("bad_syntax", "{.val {row}} repeats another term, or leads from a variable to itself.")
  }
}

#' @param rows A set of rows, for every group.
#' @param modifiers A list of lists, from the parser.
#' @param index An integer vector: each statement's entry in `modifiers`, or 0.
#' @noRd
add_modifiers <- function(rows, modifiers, index) {
  groups <- max(rows$group)
  for (k in which(index > 0L)) {
    modifier <- modifiers[[index[k]]]
    at <- k + length(index) * (seq_len(groups) - 1L)
    unknown <- setdiff(names(modifier), c("fixed", "label", "start"))
    if (length(unknown) > 0L) {
      refuse_syntax(paste("the modifier", unknown[1L]))
    }
    if (!all(lengths(modifier) %in% c(1L, groups)) || any(is.infinite(modifier$fixed))) {
      refuse(
        "bad_syntax",
        "The modifier of {.val {row_keys(take_rows(rows, k))}} does not fit.",
        i = "It needs one finite value or label, or one for each of the {groups} group{?s}."
      )
    }
    if (!is.null(modifier$fixed)) {
      rows$value[at] <- as.double(modifier$fixed)
      rows$freed[at] <- is.na(modifier$fixed)
    }
    rows$label[at] <- modifier$label %||% ""
    rows$start[at] <- modifier$start %||% NA_real_
  }
  rows$label[rows$label %in% c(NA, blank_label)] <- ""
  rows
}
