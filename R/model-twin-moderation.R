# Twin models in which the parts differ by sex, or follow a measured environment.

# The weights with which a part's node can reach a twin. Each has its own columns of the moderator.
part_weights <- sqrt(c(1, 0.5, 0.25, 0.75))

#' The kinds of pair that are the model's groups
#' @param data A panel of twins.
#' @param arguments A list of `fit_twin()`'s arguments.
#' @return A list: the groups' `names`, their `zygosity` as 1 or 2, and their `sexes` as a matrix by
#'   twins, which are "" without `sex`. With it, also the sexes' `labels` and the `columns` of sex.
#' @noRd
twin_pairs <- function(data, arguments) {
  if (is.null(arguments$sex)) {
    return(list(names = zygosities, zygosity = 1:2, sexes = matrix("", 2L, 2L)))
  }
  check_string(arguments$sex, "sex")
  check_effect("sex", !is_scores(data$source), "raw data")
  pairs <- list(columns = twin_columns(arguments$sex, data$source))
  found <- pair_sexes(data$source, pairs$columns, arguments)
  labels <- sort(unique(c(found$sexes)), method = "radix")
  if (length(labels) != 2L || any(labels %in% c("", "across", "low", "high"))) {
    refuse(
      "bad_variable",
      "{.arg sex} must have two labels, and has {.val {utils::head(labels, 5L)}}.",
      i = "Set any other value to NA."
    )
  }
  kinds <- cbind(c(1L, 2L, 1L, 2L, 1L, 2L), c(1L, 2L, 1L, 2L, 2L, 1L))
  all <- list(zygosity = c(1L, 1L, 2L, 2L, 2L, 2L), sexes = matrix(labels[kinds], 6L))
  names <- pair_names(zygosities[all$zygosity], all$sexes)
  present <- names %in% found$names
  if (!all(present[1:4])) {
    refuse(
      "bad_zygosity",
      "There are no {.or {.val {names[1:4][!present[1:4]]}}} pairs.",
      i = "Each sex needs MZ and DZ pairs of its own. Give the sex in {.arg covariates} instead."
    )
  }
  c(
    pairs,
    list(
      names = names[present],
      zygosity = all$zygosity[present],
      sexes = all$sexes[present, ],
      labels = labels
    )
  )
}

#' @param zygosity A character vector.
#' @param sexes A character matrix by twins.
#' @noRd
pair_names <- function(zygosity, sexes) {
  names <- paste(
    zygosity,
    ifelse(sexes[, 1L] == sexes[, 2L], sexes[, 1L], paste0(sexes[, 1L], "-", sexes[, 2L]))
  )
  replace(names, is.na(zygosity) | is.na(sexes[, 1L]) | is.na(sexes[, 2L]), NA)
}

#' The combinations of zygosity and sexes that the pairs have
#' @param source Scores.
#' @param columns A character vector: each twin's column of sex.
#' @inheritParams twin_pairs
#' @return A list: each pair's `index` among them; their groups' `names`; and, as matrices by twins,
#'   their `sexes` and whether those are `unknown`.
#' @noRd
pair_sexes <- function(source, columns, arguments) {
  parts <- lapply(c(arguments$zygosity, columns), key_column, scores = source, argument = "sex")
  key <- Reduce(
    function(key, own) match(key, key) * as.double(source$rows) + match(own, own),
    parts,
    integer(source$rows)
  )
  first <- which(!duplicated(key))
  parts <- lapply(parts, `[`, first)
  given <- parts[[1L]]
  sexes <- cbind(as.character(parts[[2L]]), as.character(parts[[3L]]))
  kinds <- pair_kinds(given)
  if (columns[1L] == arguments$zygosity) {
    known <- rbind(
      female = "female",
      male = "male",
      DZFM = c("female", "male"),
      DZMF = c("male", "female")
    )
    sexes <- unname(known[match(kinds, rownames(known)), , drop = FALSE])
  }
  differ <- sexes[, 1L] != sexes[, 2L]
  opposite <- kinds %in% c("DZOS", "DZFM", "DZMF")
  if (columns[1L] == columns[2L] && any(opposite & !differ %in% TRUE)) {
    refuse(
      "bad_data",
      "{.val {columns[1L]}} does not say which twin of an opposite-sex pair is which.",
      i = "Give each twin's sex, in columns such as {.code sex_T1} and {.code sex_T2}."
    )
  }
  zygosity <- as_zygosity(given, arguments)
  identical <- zygosity %in% "MZ"
  if (any(differ & identical, na.rm = TRUE)) {
    refuse(
      "bad_data",
      "Some MZ twins differ in {.val {arguments$sex}}.",
      i = "Check their zygosity and sex."
    )
  }
  # A twin without a co-twin is like any other of their sex, so they may join a same-sex group.
  filled <- ifelse(is.na(sexes), sexes[, 2:1], sexes)
  list(
    index = match(key, key[first]),
    names = pair_names(zygosity, filled),
    sexes = filled,
    unknown = is.na(sexes) & !identical & !is.na(filled)
  )
}

#' How far the parts differ by sex: "none", "quantitative" or "qualitative"
#' @param plan A list with the `pairs` and the `parts`.
#' @inheritParams twin_pairs
#' @noRd
sex_limitation <- function(plan, arguments) {
  given <- arguments$sex_limitation
  check_effect("sex_limitation", !is.null(given) && is.null(arguments$sex), "{.arg sex}")
  if (is.null(arguments$sex)) {
    return("none")
  }
  testable <- length(plan$pairs$names) > 4L && plan$parts[1L] != "E"
  chosen <- given %||% if (testable) "qualitative" else "quantitative"
  check_choice(chosen, "sex_limitation", c("qualitative", "quantitative", "none"))
  if (chosen == "qualitative" && !testable) {
    refuse(
      "unidentified",
      "Only opposite-sex pairs can show whether the sexes share the same genes."
    )
  }
  chosen
}

#' The moderator's predictor, its `centre`, and the centred `levels` at which shares are given
#' @param covariates A list, as `twin_covariates()` returns it.
#' @inheritParams twin_pairs
#' @noRd
twin_moderator <- function(covariates, data, arguments) {
  if (is.null(arguments$moderator)) {
    return(NULL)
  }
  stacked <- stack_twins(data$source, covariates$columns)
  own <- describe_predictors(
    stats::reformulate(encodeString(arguments$moderator, quote = "`")),
    stacked,
    "moderator"
  )
  if (length(own$names) != 1L) {
    refuse("bad_variable", "{.arg moderator} must be a number, or have two categories.")
  }
  values <- stats::na.omit(predictor_columns(own, stacked)[[1L]])
  centre <- mean(values)
  levels <- if (length(unique(values)) == 2L) {
    range(values) - centre
  } else {
    c(-1, 1) * stats::sd(values)
  }
  list(name = own$names, centre = centre, levels = stats::setNames(levels, c("low", "high")))
}

#' The parts that follow the moderator
#' @inheritParams sex_limitation
#' @noRd
moderated_parts <- function(plan, arguments) {
  given <- arguments$moderated
  check_effect("moderated", !is.null(given) && is.null(arguments$moderator), "a {.arg moderator}")
  if (is.null(arguments$moderator) || isFALSE(given)) {
    return(NULL)
  }
  if (!is.null(given) && !(is_names(given) && all(given %in% plan$parts))) {
    refuse("bad_argument", "{.arg moderated} must be FALSE, or some of {.val {plan$parts}}.")
  }
  given %||% plan$parts
}

#' Each path's slope on the moderator, and the term that it adds to the path
#' @param rows A part's weighted rows, in which a path's `wave` is the twin whom it reaches.
#' @noRd
moderation_rows <- function(rows) {
  paths <- take_rows(rows, rows$op == "=~")
  label <- sub("(", "_slope(", paths$label, fixed = TRUE)
  own <- 2L * (match(paths$weight, part_weights) - 1L) + paths$wave
  terms <- new_rows(
    paths$lhs,
    "=~",
    paths$rhs,
    0,
    group = paths$group,
    own = own,
    curve = "linear",
    follows = paste0(label, ":slope")
  )
  slopes <- new_rows(
    label,
    ":",
    "slope",
    label = label,
    start = 0,
    group = paths$group,
    curve = "setting"
  )
  weighted_rows(bind_rows(take_rows(slopes, !duplicated(row_keys(slopes))), terms))
}

#' The moderator's effects on the means
#'
#' Where twins differ in it, each zygosity has one effect of the pair's mean and one of a twin's
#' distance from it. With one effect, a moderator that shares genes with the item would seem to
#' moderate (van der Sluis, Posthuma and Dolan, 2012).
#' @param plan A list with the `columns`, the `pairs` and the `moderator`.
#' @param differing A logical vector: whether some MZ twins, and some DZ twins, differ in it.
#' @noRd
moderator_effects <- function(plan, differing) {
  name <- plan$moderator$name
  items <- c(plan$columns)
  groups <- length(plan$pairs$zygosity)
  rows <- in_groups(
    new_rows(rep(items, 2L), "~", rep(c(name, twin_difference(name)), each = length(items))),
    groups
  )
  zygosity <- plan$pairs$zygosity[rows$group]
  within <- rows$rhs != name
  variant <- if (any(differing)) zygosities[zygosity] else ""
  rows$label <- twin_label(
    ifelse(within, "effect_within", "effect"),
    item_of(rows$lhs, plan$columns),
    name,
    variant
  )
  # The difference runs from the first twin to the second, and each is half of it from their mean.
  weight <- ifelse(within, col(plan$columns)[match(rows$lhs, items)] - 1.5, 1)
  take_rows(weighted_rows(rows, weight), !within | differing[zygosity])
}

#' The moderator as the pair's mean and the twins' difference, and as the paths' own values
#' @param source Scores.
#' @param values A numeric matrix of pairs by twins.
#' @param moderator A list, as `twin_moderator()` returns it.
#' @noRd
with_moderator_columns <- function(source, values, moderator) {
  values[] <- ifelse(is.na(values), values[, 2:1], values)
  source$columns[[moderator$name]] <- rowMeans(values)
  source$columns[[twin_difference(moderator$name)]] <- values[, 2L] - values[, 1L]
  source$own <- kronecker(t(part_weights), replace(values - moderator$centre, is.na(values), 0))
  source
}

#' @param design A twin fit's `design`.
#' @noRd
describe_moderation <- function(design) {
  moderator <- design[["moderator"]]
  c(
    switch(
      design$limitation %||% "none",
      qualitative = "Sex limitation: the parts differ in size, and different genes may act",
      quantitative = "Sex limitation: the parts differ only in size",
      none = if (!is.null(design$pairs$labels)) "The sexes differ only in their means"
    ),
    if (!is.null(moderator)) {
      at <- format_times(moderator$centre + c(0, moderator$levels), 4L)
      paste0(
        "Moderator: ",
        moderator$name,
        ", of the means",
        if (length(design$moderated) > 0L) {
          paste0(
            " and of ",
            name_list(design$moderated),
            "; results are at its mean of ",
            at[1L],
            ", low is ",
            at[2L],
            " and high ",
            at[3L]
          )
        }
      )
    }
  )
}
