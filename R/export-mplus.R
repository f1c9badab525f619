# Mplus input. `model` is a list as export_model() returns it, and `fit` a fit.

mplus_functions <- c("exp", "log", "sqrt")

#' @rdname as_lavaan
#' @export
as_mplus <- function(fit, folder = NULL) {
  fit <- as_fit(fit)
  model <- move_response_intercepts(export_scales(export_model(fit, 8L, mplus_functions), fit))
  own <- setdiff(model$table$own, 0L)
  check_mplus_rules(model, fit)
  constraints <- c(
    model$constraints,
    stats::setNames(paste0("own", own, recycle0 = TRUE), paste0("t", own, recycle0 = TRUE))
  )
  # Mplus takes only a label or 0 on the left.
  numeric <- grepl("^[0-9]", names(constraints))
  equations <- ifelse(
    numeric,
    paste("0 =", constraints, "-", names(constraints)),
    paste(names(constraints), "=", constraints)
  )
  conditions <- model$conditions
  definitions <- model$definitions
  equations <- c(
    if (length(definitions) > 0L) paste0("NEW(", paste(names(definitions), collapse = " "), ")"),
    paste(names(definitions), "=", definitions, recycle0 = TRUE),
    equations,
    paste(ifelse(conditions$is_equality, "0 =", "0 <"), conditions$expression, recycle0 = TRUE)
  )
  # Spaces let a long product break over lines.
  equations <- gsub("^", " ** ", gsub("*", " * ", equations, fixed = TRUE), fixed = TRUE)
  lines <- c(
    "TITLE: Exported from longfactor",
    strtrim(paste("!", iconv(model$notes, "UTF-8", "ASCII", "byte"), recycle0 = TRUE), 88L),
    mplus_section("DATA:", c("FILE = data.dat", mplus_summary_data(model, fit))),
    mplus_section("VARIABLE:", mplus_variables(model, fit, own)),
    mplus_section("ANALYSIS:", mplus_analysis(model, fit)),
    mplus_models(model, fit),
    mplus_section("MODEL CONSTRAINT:", equations)
  )
  if (is.null(folder)) {
    return(lines)
  }
  check_string(folder, "folder")
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  files <- file.path(folder, c("model.inp", "data.dat"))
  lapply(files, check_writable, overwrite = FALSE)
  # An input without its data would also stand in the way of a second try.
  on.exit(if (!all(file.exists(files))) unlink(files))
  write_whole(lines, files[1L])
  write_whole(mplus_data(model, fit), files[2L])
  invisible(lines)
}

# Refuse what Mplus cannot express.
check_mplus_rules <- function(model, fit) {
  counts <- count_values(model$data[model$ordinal])
  constant <- lapply(group_data(model, model$variables$covariates), function(data) {
    names(data)[count_values(data) == 1L]
  })
  table <- model$table
  explained <- c(table$rhs[table$op == "=~"], table$lhs[table$op == "~"])
  predicting <- setdiff(intersect(model$ordinal, table$rhs[table$op == "~"]), explained)
  check_expressible(
    "Mplus",
    c(
      calls_other_functions(model, mplus_functions),
      "classes in known groups" = is_mixture(fit) && !is.null(fit$groups),
      "classes with own times" = is_mixture(fit) && any(model$table$own > 0L),
      "ordinal items by ML, unlike WLSMV" = is_ordinal(fit) && !is_least_squares(fit$options),
      culprits("an item with more than 10 categories", names(counts)[counts > 10L], model),
      culprits(
        "an item that lacks a category in one group",
        unique(unlist(short_items(model))),
        model
      ),
      lacks_variance(model),
      culprits("an ordinal item that is only a predictor", predicting, model),
      culprits("a covariate that is constant in one group", unique(unlist(constant)), model)
    )
  )
}

#' A flag for `check_expressible()`, named by a feature and the variables that have it
#' @param feature A string.
#' @param names A character vector of plain names.
#' @noRd
culprits <- function(feature, names, model) {
  stats::setNames(length(names) > 0L, paste0(feature, " (", name_list(model$original[names]), ")"))
}

# A latent response has no intercept in Mplus, so a factor without variance carries it.
move_response_intercepts <- function(model) {
  table <- model$table
  own <- table$op == "~1" & table$lhs %in% model$ordinal
  needed <- own & (table$parameter > 0L | table$estimate != 0)
  links <- take_rows(table, needed)
  table$lhs[needed] <- paste0("t", length(table$op) + match(links$lhs, model$ordinal))
  fields <- c("lhs", "op", "rhs", "label", "parameter", "estimate")
  links[fields] <- lapply(list(table$lhs[needed], "=~", links$lhs, "", 0L, 1), rep_len, sum(needed))
  model$variables$latents <- union(model$variables$latents, links$lhs)
  model$table <- bind_rows(take_rows(table, needed | !own), links)
  model
}

#' @param title A string.
#' @param statements A character vector.
#' @noRd
mplus_section <- function(title, statements) {
  if (length(statements) > 0L) {
    c(title, strwrap(paste0(statements, ";"), 80L, indent = 2L, exdent = 4L))
  }
}

mplus_summary_data <- function(model, fit) {
  if (is.null(model$data)) {
    c(
      paste("TYPE =", if (fit$options$means) "MEANS COVARIANCE" else "COVARIANCE"),
      paste("NOBSERVATIONS =", paste(format_number(fit$results$counts$persons), collapse = " ")),
      if (!is.null(fit$groups)) paste("NGROUPS =", length(fit$groups))
    )
  }
}

mplus_data <- function(model, fit) {
  if (is.null(model$data)) {
    return(unlist(lapply(model$moments, function(group) {
      format_number(c(if (fit$options$means) group$means, group$cov[upper.tri(group$cov, TRUE)]))
    })))
  }
  do.call(paste, unname(lapply(model$data, function(x) ifelse(is.na(x), ".", format_number(x)))))
}

#' @param own An integer vector: the columns of own loadings in use.
#' @noRd
mplus_variables <- function(model, fit, own) {
  listed <- function(option, names) {
    if (length(names) > 0L) paste(option, "=", paste(names, collapse = " "))
  }
  observed <- c(model$variables$outcomes, model$variables$covariates)
  if (is.null(model$data)) {
    return(listed("NAMES", observed))
  }
  groups <- seq_along(fit$groups)
  c(
    listed("NAMES", names(model$data)),
    listed("USEVARIABLES", observed),
    "MISSING = .",
    listed("CATEGORICAL", model$ordinal),
    listed("CONSTRAINT", paste0("own", own, recycle0 = TRUE)),
    listed("WEIGHT", intersect("weight", names(model$data))),
    listed("CLUSTER", intersect("cluster", names(model$data))),
    if (length(groups) > 0L) {
      paste0("GROUPING = group (", paste0(groups, " = g", groups, collapse = " "), ")")
    },
    if (is_mixture(fit)) paste0("CLASSES = c(", fit$classes, ")")
  )
}

mplus_analysis <- function(model, fit) {
  type <- c(if (!is.null(fit$options$cluster)) "COMPLEX", if (is_mixture(fit)) "MIXTURE")
  c(
    if (length(type) > 0L) paste("TYPE =", paste(type, collapse = " ")),
    paste("ESTIMATOR =", if (is_mixture(fit)) "MLR" else fit$options$estimator),
    if (is_ordinal(fit)) paste("PARAMETERIZATION =", toupper(model$parameterization)),
    if (is_mixture(fit)) "STARTS = 0",
    if (any(pair_coverage(model) < 0.1)) "COVERAGE = 0",
    "MODEL = NOCOVARIANCES"
  )
}

mplus_models <- function(model, fit) {
  components <- seq_len(count_components(fit))
  rows <- lapply(components, mplus_rows, model, fit)
  if (length(components) == 1L) {
    return(mplus_section("MODEL:", mplus_terms(rows[[1L]])))
  }
  # A label in the overall model would hold for every group, so it has none.
  overall <- replace(rows[[1L]], "label", list(character(length(rows[[1L]]$op))))
  overall <- mplus_terms(take_rows(overall, overall$op != "~*~"))
  if (!is_mixture(fit)) {
    titles <- paste0("MODEL g", components, ":")
    return(c(
      mplus_section("MODEL:", overall),
      unlist(Map(mplus_section, titles, lapply(rows, mplus_terms)), use.names = FALSE)
    ))
  }
  odds <- take_rows(model$table, model$table$membership)
  odds$lhs <- paste0("c#", odds$group)
  titles <- paste0("%c#", components, "%")
  c(
    "MODEL:",
    mplus_section("%OVERALL%", c(overall, mplus_terms(odds))),
    unlist(Map(mplus_section, titles, lapply(rows, mplus_terms)), use.names = FALSE)
  )
}

#' One component's rows, with a 0 wherever Mplus or another component would have a parameter
#' @param component The number of a group or class.
#' @noRd
mplus_rows <- function(component, model, fit) {
  fields <- c("lhs", "op", "rhs", "label", "parameter", "estimate", "own")
  table <- take_rows(model$table, !model$table$membership)
  nodes <- c(model$variables$outcomes, model$variables$latents)
  varying <- setdiff(nodes, if (model$parameterization == "delta") model$ordinal)
  located <- setdiff(if (fit$options$means) nodes else character(), model$ordinal)
  zeros <- bind_rows(
    take_rows(table[c("lhs", "op", "rhs")], !table$op %in% c("|", "~*~")),
    bind_rows(new_rows(varying, "~~", varying), new_rows(located, "~1", ""))[c("lhs", "op", "rhs")]
  )
  zeros[fields[4:7]] <- lapply(list("", 0L, 0, 0L), rep, length(zeros$op))
  rows <- bind_rows(take_rows(table[fields], table$group == component), zeros)
  rows <- take_rows(rows, !duplicated(paste(rows$lhs, rows$op, rows$rhs)))
  # A factor must be defined before it is an indicator.
  take_rows(rows, order(rows$op != "=~", factor_levels(rows)[rows$lhs]))
}

#' How many layers of factors lie under each factor
#' @param rows Rows of an exported table.
#' @noRd
factor_levels <- function(rows) {
  loadings <- take_rows(rows, rows$op == "=~")
  waiting <- unique(loadings$lhs)
  levels <- stats::setNames(integer(length(waiting)), waiting)
  while (length(waiting) > 0L) {
    above <- unique(loadings$lhs[loadings$rhs %in% waiting])
    check_expressible("Mplus", c("factors that measure each other" = setequal(above, waiting)))
    levels[above] <- levels[above] + 1L
    waiting <- above
  }
  levels
}

#' @param rows Rows of an exported table.
#' @noRd
mplus_terms <- function(rows) {
  rows$label[rows$own > 0L] <- paste0("t", rows$own[rows$own > 0L])
  value <- paste0(
    ifelse(rows$parameter > 0L | rows$own > 0L, "*", "@"),
    format_number(rows$estimate)
  )
  op <- ifelse(rows$op == "~~" & rows$lhs == rows$rhs, "variance", rows$op)
  templates <- c(
    "=~" = "%1$s BY %2$s%3$s",
    "~" = "%1$s ON %2$s%3$s",
    "~~" = "%1$s WITH %2$s%3$s",
    variance = "%1$s%2$.0s%3$s",
    "~1" = "[%1$s%2$s%3$s]",
    "|" = "[%1$s$%2$s%3$s]",
    "~*~" = "{%1$s%2$.0s%3$s}"
  )
  terms <- sprintf(
    templates[op],
    rows$lhs,
    ifelse(op == "|", substring(rows$rhs, 2L), rows$rhs),
    value
  )
  paste0(terms, ifelse(nzchar(rows$label), paste0(" (", rows$label, ")"), ""))
}
