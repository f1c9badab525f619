zygosities <- c("MZ", "DZ")

#' Twin data as a panel whose two waves are the twins
#' @param data Anything that a user may pass as data.
#' @param items A character vector.
#' @param arguments A list of `fit_twin()`'s arguments.
#' @noRd
twin_panel <- function(data, items, arguments) {
  source <- data_source(data)
  family <- arguments$family
  check_effect("family", !is.null(family) && !is_scores(source), "raw data")
  if (!inherits(data, "longfactor_panel")) {
    data <- if (is_scores(source) && all(items %in% source_names(source))) {
      long_twins(source, arguments)
    } else {
      check_effect("twin", !is.null(arguments$twin), "data with a row for each twin")
      new_panel(source, wide_layout(source_names(source), items, list()), choice = list())
    }
    if (!is.null(family) && is.null(data$id)) {
      check_one_row_each(key_column(source, family, "family"), family)
      data$id <- family
    }
  }
  data <- panel_of(data, items)
  if (ncol(data$columns) != 2L) {
    refuse("bad_data", "Each item needs two columns, one a twin, not {.val {data$columns[1L, ]}}.")
  }
  if (!is_scores(source)) {
    found <- as_zygosity(names(source) %||% character(length(source)), arguments)
    data$source <- stats::setNames(source[match(zygosities, found)], zygosities)
    if (length(source) != 2L || !setequal(found, zygosities)) {
      refuse("bad_data", "Give the moments as {.code list(MZ = , DZ = )}.")
    }
  }
  data
}

#' @param source Scores with a row for each twin.
#' @inheritParams twin_panel
#' @noRd
long_twins <- function(source, arguments) {
  family <- arguments$family
  if (is.null(family)) {
    refuse(
      "bad_data",
      "The data have one column for each item, so they need a {.arg family} column.",
      i = "For a row for each pair, name the columns like {.code hap_T1} and {.code hap_T2}."
    )
  }
  ids <- key_column(source, family, "family")
  first <- match(ids, ids)
  crowded <- unique(ids[which(tabulate(first[!is.na(ids)]) > 2L)])
  if (length(crowded) > 0L) {
    refuse(
      "duplicate_rows",
      "{family} {.val {format(crowded[1L])}} has more than two rows, and a twin pair has two.",
      x = if (length(crowded) > 1L) "So do {length(crowded) - 1L} more.",
      i = "Keep one pair of each family, and one occasion of each twin."
    )
  }
  twin <- arguments$twin %||% ".twin"
  source$columns$.twin <- 1L + (first != seq_along(first))
  members <- key_column(source, twin, "twin")
  labels <- sort(unique(members), method = "radix")
  if (length(labels) != 2L) {
    refuse("bad_data", "{.arg twin} must tell two twins apart, and has {length(labels)} value{?s}.")
  }
  source$columns[[twin]] <- factor(match(members, labels), 1:2, c("T1", "T2"))
  stated <- as.character(key_column(source, arguments$zygosity, "zygosity"))
  given <- as_zygosity(stated, arguments)
  torn <- which(given != given[first] & !is.na(ids))
  if (length(torn) > 0L) {
    refuse("bad_data", "The twins of {family} {.val {format(ids[torn[1L]])}} differ in zygosity.")
  }
  # A sister labelled DZF and her brother labelled DZM are an opposite-sex pair.
  kinds <- pair_kinds(stated)
  mixed <- first[which(kinds != kinds[first])]
  opposite <- first[which(paste(kinds, kinds[first]) %in% c("female male", "male female"))]
  stated <- ifelse(is.na(stated) | is.na(stated[first]), stated, stated[first])
  stated[first %in% mixed] <- given[first %in% mixed]
  stated[first %in% opposite & given %in% "DZ"] <- "DZOS"
  source$columns[[arguments$zygosity]] <- stated
  long_panel(source, family, twin, list(), NULL)
}

#' Labels of zygosity as "MZ", "DZ" or `NA`
#' @param labels A vector.
#' @inheritParams twin_panel
#' @noRd
as_zygosity <- function(labels, arguments) {
  values <- unique(labels)
  text <- plain_labels(values)
  own <- list(MZ = "MZ", DZ = c("DZ", "DZOS"))
  is_kind <- function(codes, kind, pattern) {
    if (!is.null(codes) && !is.atomic(codes)) {
      refuse("bad_argument", "{.arg {tolower(kind)}} must be a vector of labels.")
    }
    if (is.null(codes)) grepl(pattern, text) else values %in% c(paste(codes), own[[kind]])
  }
  mz <- is_kind(arguments$mz, "MZ", "^(MZ[FM]{0,2}|MONOZYGOTIC|IDENTICAL)$")
  dz <- is_kind(arguments$dz, "DZ", "^(DZ([FM]{0,2}|[OS]S)|DOS|DIZYGOTIC|FRATERNAL)$")
  unknown <- paste(values[mz == dz & !is.na(values)])
  if (length(unknown) > 0L) {
    refuse(
      "bad_zygosity",
      "It is unclear which zygosity {.val {utils::head(unknown, 8L)}} stand{?s/} for.",
      i = "List each label once in {.arg mz} or {.arg dz}, or set it to NA to drop those pairs."
    )
  }
  replace(zygosities[2L - mz], is.na(values), NA)[match(labels, values)]
}

#' The columns of each covariate for the two twins, and how to make predictors of them
#' @param formula The user's `covariates` argument.
#' @param data A panel of twins.
#' @noRd
twin_covariates <- function(formula, data) {
  if (is.null(formula)) {
    return(NULL)
  }
  variables <- all.vars(one_sided(formula, "covariates"))
  columns <- lapply(stats::setNames(nm = variables), twin_columns, data$source)
  stacked <- if (is_scores(data$source)) stack_twins(data$source, columns)
  list(columns = columns, predictors = describe_predictors(formula, stacked, "covariates"))
}

#' Each twin's column of a variable, which is the same one if the variable is the pair's
#' @param variable A string.
#' @param source Scores or a list of moments.
#' @noRd
twin_columns <- function(variable, source) {
  names <- source_names(source)
  rep_len(
    if (variable %in% names) variable else c(wide_layout(names, variable, list())$columns),
    2L
  )
}

#' @param source Scores.
#' @param columns A named list of pairs of column names.
#' @noRd
stack_twins <- function(source, columns) {
  stacked <- lapply(columns, function(pair) {
    both <- lapply(pair, key_column, scores = source, argument = "")
    factors <- vapply(both, is.factor, NA)
    unlist(if (any(factors)) lapply(both, as.factor) else both, use.names = FALSE)
  })
  new_scores(stacked, 2L * source$rows)
}

#' The scores as a twin model reads them
#'
#' The covariates are the first twin's and the second's difference from them, which may be 0 for
#' a whole group. A twin who lacks a covariate loses their scores, and their co-twin does not.
#' @param source Scores.
#' @param fit A fit from `fit_twin()`, or what that passes to `fit_model()`.
#' @param columns A character matrix of items by twins.
#' @noRd
with_twin_columns <- function(source, fit, columns) {
  zygosity <- fit$options$group
  given <- key_column(source, zygosity, "zygosity")
  if (is.null(fit$design$pairs$labels)) {
    source$columns[[zygosity]] <- as_zygosity(given, fit$arguments)
  } else {
    found <- pair_sexes(source, fit$design$pairs$columns, fit$arguments)
    if (any(found$unknown)) {
      source <- without_twins(source, found$unknown[found$index, , drop = FALSE], columns)
    }
    source$columns[[zygosity]] <- found$names[found$index]
  }
  source <- with_pair_kinds(source, given, fit)
  covariates <- fit$design$covariates
  if (is.null(covariates)) {
    return(source)
  }
  design <- predictor_columns(covariates$predictors, stack_twins(source, covariates$columns))
  source <- without_twins(source, matrix(!stats::complete.cases(design), ncol = 2L), columns)
  used <- source$used
  for (name in names(design)) {
    values <- matrix(design[[name]], ncol = 2L)
    first <- ifelse(used[, 1L] | !used[, 2L], values[, 1L], values[, 2L])
    source$columns[[name]] <- first
    source$columns[[twin_difference(name)]] <- ifelse(used[, 2L], values[, 2L] - first, 0)
  }
  moderator <- fit$design[["moderator"]]
  if (is.null(moderator)) {
    return(source)
  }
  source <- with_moderator_columns(source, matrix(design[[moderator$name]], ncol = 2L), moderator)
  source$own <- if (length(fit$design$moderated) > 0L) source$own
  source
}

#' Scores without those of some twins, who are counted; `used` marks the twins who still have any
#' @param lacking A logical matrix of pairs by twins.
#' @inheritParams with_twin_columns
#' @noRd
without_twins <- function(source, lacking, columns) {
  scored <- lacking
  for (twin in 1:2) {
    own <- lapply(named_columns(source, columns[, twin]), without_labels)
    scored[, twin] <- Reduce(`|`, lapply(own, stats::complete.cases))
    source$columns[columns[, twin]] <- lapply(own, replace, lacking[, twin], NA)
  }
  source$uncovered <- sum(source$uncovered, scored & lacking)
  source$used <- scored & !lacking
  source
}

#' @param names A character vector of predictors.
#' @noRd
twin_difference <- function(names) {
  paste0(names, "_difference", recycle0 = TRUE)
}
