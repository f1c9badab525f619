# The rows and shares of a twin model. `plan` is a list as twin_plan() returns it, with the
# `columns` of items by twins and the `pairs` that twin_pairs() describes.
#
# A part that twins share by r is a node of the pair, with weight sqrt(r), and a node of each twin,
# with weight sqrt(1 - r). All have the part's covariances, so the bounds keep those admissible and
# no block is singular by design.
#
# Two things may set a part apart from that plain form. If it is `scaled`, its nodes have variance
# 1, and its paths are parameters, which may differ by sex and follow a moderator. If it is `apart`,
# each sex has nodes with covariances of their own.

# How much of each part MZ and DZ twins share.
twin_sharing <- list(A = c(1, 0.5), C = c(1, 1), D = c(1, 0.25), E = c(0, 0))

#' A label such as `A(hap, sat)`, or `A(hap, sat, male)`
#' @param kind A string.
#' @param left,right Character vectors; the second is left out where it repeats the first.
#' @param variant A character vector: a sex or a level of the moderator, or "" for none.
#' @noRd
twin_label <- function(kind, left, right = left, variant = "") {
  right <- ifelse(left == right, "", paste0(", ", right))
  paste0(kind, "(", left, right, c("", ", ")[1L + nzchar(variant)], variant, ")", recycle0 = TRUE)
}

#' @param labels,variants Character vectors.
#' @noRd
with_variant <- function(labels, variants) {
  paste0(sub("[)]$", ", ", labels), variants, ")", recycle0 = TRUE)
}

#' @param factors A character vector.
#' @noRd
twin_names <- function(factors) {
  names <- paste0(factors, rep(c("_T1", "_T2"), each = length(factors)), recycle0 = TRUE)
  matrix(names, ncol = 2L, dimnames = list(factors, NULL))
}

#' @param rows A set of rows.
#' @param weight A number that multiplies their values once the parameters are numbered.
#' @noRd
weighted_rows <- function(rows, weight = 1) {
  c(rows, list(weight = rep_len(weight, length(rows$op))))
}

#' Apply the weights, and show each parameter once, as the first MZ twin who has it does
#' @param table A parameter table with a `weight`.
#' @noRd
weigh_rows <- function(table) {
  table$value <- table$value * table$weight
  table$weight <- NULL
  table$shown <- nzchar(table$label) & !duplicated(table$label)
  table
}

#' The covariances within a part, among the factors and among the items
#' @noRd
part_covariances <- function(plan) {
  within <- function(names, crossed, variance = NA_real_) {
    paired <- as.character(if (crossed) names)
    bind_rows(
      new_rows(as.character(names), "~~", as.character(names), variance),
      new_rows(pair_members(paired, 1L), "~~", pair_members(paired, 2L))
    )
  }
  bind_rows(
    within(plan$factors, !plan$orthogonal, if (plan$pathway == "independent") 1 else NA_real_),
    within(plan$items, is.null(plan$factors))
  )
}

#' The factors and items that a part reaches directly, and not through loadings of its own
#' @noRd
direct_stems <- function(plan) {
  c(if (plan$pathway != "independent") plan$factors, plan$items)
}

#' Whether a part is `scaled`, `apart` and `moderated`, and whether it is `sexed` at all
#' @param part A string, such as `"A"`.
#' @noRd
part_form <- function(part, plan) {
  sexed <- plan$limitation != "none"
  apart <- sexed && (part == "E" || plan$limitation == "qualitative" && part == plan$parts[1L])
  moderated <- part %in% plan$moderated
  list(sexed = sexed, apart = apart, moderated = moderated, scaled = moderated || sexed && !apart)
}

#' One part's rows in every group
#' @inheritParams part_form
#' @param covariances A set of rows, from `part_covariances()`.
#' @noRd
part_rows <- function(part, covariances, plan) {
  form <- part_form(part, plan)
  terms <- part_terms(part, covariances, form, plan)
  sexes <- plan$pairs$sexes
  share <- twin_sharing[[part]][plan$pairs$zygosity]
  split <- form$apart & sexes[, 1L] != sexes[, 2L]
  # Each carrier's rows, in the groups in which its weight is above 0.
  place <- function(rows, shares) {
    groups <- which(shares > 0)
    if (length(groups) > 0L) {
      count <- length(rows$op)
      rows <- lapply(rows, rep.int, length(groups))
      rows$group <- rep(groups, each = count)
      weighted_rows(rows, sqrt(shares[rows$group])^(rows$op == "=~"))
    }
  }
  first <- sexes[, 1L] == c(plan$pairs$labels, "")[1L]
  carriers <- list(
    place(carrier_rows(terms, 1:2, ""), share * !split),
    place(carrier_rows(terms, 1L, "_shared1"), share * split),
    place(carrier_rows(terms, 2L, "_shared2"), share * split),
    place(across_sexes(part, covariances, 1:2), share * (split & first)),
    place(across_sexes(part, covariances, 2:1), share * (split & !first)),
    place(carrier_rows(terms, 1L, "_T1"), 1 - share),
    place(carrier_rows(terms, 2L, "_T2"), 1 - share)
  )
  rows <- do.call(bind_rows, carriers[lengths(carriers) > 0L])
  if (form$sexed) {
    own <- which(nzchar(rows$label) & !is.na(rows$wave) & (form$apart | rows$op == "=~"))
    rows$label[own] <- with_variant(
      rows$label[own],
      sexes[cbind(rows$group, rows$wave)[own, , drop = FALSE]]
    )
  }
  if (form$moderated) {
    rows <- bind_rows(rows, moderation_rows(rows))
  }
  if (form$sexed && !form$apart && any(sexes[, 1L] != sexes[, 2L])) {
    rows <- bind_rows(rows, floor_rows(rows))
  }
  rows$wave[] <- NA_integer_
  rows
}

#' Rows that keep a part's paths from crossing 0, which would make a sister and a brother unalike
#'
#' Each path is also the variance of a node that reaches nothing, and so has a variance's bound.
#' @inheritParams moderation_rows
#' @noRd
floor_rows <- function(rows) {
  labels <- unique(rows$label[rows$op == "=~" & !is.na(rows$start)])
  nodes <- paste0("floor_", labels)
  weighted_rows(new_rows(nodes, "~~", nodes, label = labels))
}

#' A part's labelled `paths` and `covariances` among the stems, and what `carrier_rows()` needs
#' @inheritParams part_rows
#' @param form A list, as `part_form()` returns it.
#' @noRd
part_terms <- function(part, covariances, form, plan) {
  direct <- direct_stems(plan)
  # A twin's own E needs no node: it is the residual of its item or factor.
  bare <- if (part == "E" && !form$scaled) direct
  reached <- direct[!direct %in% bare]
  paths <- new_rows(reached, "=~", reached, 1)
  covariances$label <- covariances$stem <- twin_label(part, covariances$lhs, covariances$rhs)
  if (form$scaled) {
    paths$value[] <- NA
    paths$label <- twin_label(tolower(part), reached)
    paths$start <- unname(plan$sds[reached]) / sqrt(length(plan$parts))
    unit <- covariances$lhs %in% direct
    is_variance <- covariances$lhs == covariances$rhs
    covariances$value[unit & is_variance] <- 1
    covariances$label[unit] <- ifelse(is_variance, "", paste0("r", covariances$label))[unit]
  }
  if (plan$pathway == "independent") {
    loadings <- plan$loadings
    loadings$label <- twin_label(tolower(part), loadings$lhs, loadings$rhs)
    paths <- bind_rows(loadings, paths)
  }
  targets <- rbind(plan$columns, twin_names(plan$factors))
  list(part = part, paths = paths, covariances = covariances, bare = bare, targets = targets)
}

#' The rows of the nodes that reach some twins. A row's `wave` is the twin whose sex it has.
#' @param terms A list, as `part_terms()` returns it.
#' @param twins An integer vector.
#' @param suffix A string: how the nodes' names end.
#' @noRd
carrier_rows <- function(terms, twins, suffix) {
  node <- function(stems) {
    own <- stems %in% terms$bare
    names <- paste0(terms$part, "_", stems, suffix, recycle0 = TRUE)
    replace(names, own, terms$targets[stems[own], twins[1L]])
  }
  covariances <- terms$covariances
  covariances[c("lhs", "rhs")] <- lapply(covariances[c("lhs", "rhs")], node)
  covariances$wave[] <- twins[1L]
  paths <- lapply(terms$paths, rep.int, length(twins))
  paths$wave <- rep(twins, each = length(terms$paths$op))
  paths$lhs <- node(paths$lhs)
  paths$rhs <- as.vector(terms$targets[terms$paths$rhs, twins])
  bind_rows(paths, covariances)
}

#' The covariances between the nodes that a sister and a brother share
#' @inheritParams part_rows
#' @param twins An integer vector: the twin of the first sex, and the other.
#' @noRd
across_sexes <- function(part, covariances, twins) {
  crossed <- covariances$lhs != covariances$rhs
  stems <- list(
    c(covariances$lhs, covariances$rhs[crossed]),
    c(covariances$rhs, covariances$lhs[crossed])
  )
  node <- function(k) paste0(part, "_", stems[[k]], "_shared", twins[k])
  new_rows(node(1L), "~~", node(2L), label = twin_label(part, stems[[1L]], stems[[2L]], "across"))
}

#' Each twin's own terms, with the labels that all twins of their sex share
#' @param options A list, as `with_items()` settles it.
#' @param predictors,differing Character vectors: the predictors, and those in which twins differ.
#' @noRd
twin_rows <- function(plan, options, predictors, differing) {
  columns <- plan$columns
  labelled <- function(rows, kind, left = item_of(rows$lhs, columns), right = left) {
    replace(rows, "label", list(twin_label(kind, left, right)))
  }
  effects <- function(twins, names, from = names) {
    rows <- new_rows(
      rep(as.vector(columns[, twins]), each = length(names)),
      "~",
      as.character(from)
    )
    labelled(rows, "effect", item_of(rows$lhs, columns), rep_len(paste(names), length(rows$op)))
  }
  stated <- take_rows(plan$loadings, rep(plan$pathway == "common", length(plan$loadings$op)))
  stated <- set_scales(stated, list(latents = plan$factors), "marker", marked_factors(stated))
  loadings <- lapply(labelled(stated, "loading", stated$lhs, stated$rhs), rep.int, 2L)
  loadings$lhs <- as.vector(twin_names(plan$factors)[stated$lhs, ])
  loadings$rhs <- as.vector(columns[stated$rhs, ])
  ordinal <- as.character(names(options$categories))
  cuts <- if (length(ordinal) > 0L) threshold_rows(options$categories) else take_rows(stated, 0L)
  both <- bind_rows(
    loadings,
    labelled(new_rows(setdiff(if (options$means) columns else ordinal, ordinal), "~1", ""), "mean"),
    effects(1:2, predictors),
    effects(2L, differing, twin_difference(differing)),
    labelled(cuts, "threshold", right = cuts$rhs),
    labelled(count_rows(options), count_rows(options)$rhs)
  )
  groups <- length(plan$pairs$zygosity)
  both <- in_groups(both, groups)
  sex_of <- function(rows) {
    plan$pairs$sexes[cbind(rows$group, col(columns)[match(rows$lhs, columns)])]
  }
  own <- which(both$op %in% c("~1", "|") & nzchar(sex_of(both)))
  both$label[own] <- with_variant(both$label[own], sex_of(both)[own])
  parts <- lapply(plan$parts, part_rows, part_covariances(plan), plan)
  do.call(bind_rows, c(list(weighted_rows(both)), parts))
}

#' Give each kind of pair its own means or thresholds
#' @param rows A set of rows, as `twin_rows()` returns it.
#' @param columns A character matrix of items by twins.
#' @param sexes A list, as `twin_sexes()` returns it, or `NULL`.
#' @noRd
with_sex_rows <- function(rows, columns, sexes) {
  if (is.null(sexes)) {
    return(rows)
  }
  owner <- function(kinds, names) mean_owner(kinds, col(columns)[match(names, columns)], sexes)
  if (sexes$base[["MZ"]] != sexes$base[["DZ"]]) {
    own <- which(rows$op %in% c("~1", "|") & rows$group == 2L & nzchar(rows$label))
    owners <- owner(rep(sexes$base[["DZ"]], length(own)), rows$lhs[own])
    rows$label[own] <- with_variant(rows$label[own], owners)
  }
  effects <- lapply(1:2, function(group) {
    kinds <- rep(sexes$others[[group]], length(columns))
    added <- new_rows(
      rep(c(columns), each = length(sexes$others[[group]])),
      "~",
      pair_column(kinds)
    )
    added$label <- twin_label("effect", item_of(added$lhs, columns), owner(kinds, added$lhs))
    added$group <- rep(group, length(kinds))
    weighted_rows(added)
  })
  do.call(bind_rows, c(list(rows), effects))
}
