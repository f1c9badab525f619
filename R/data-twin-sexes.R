# Labels of zygosity that also tell the sexes apart, such as MZF and DZOS. Each kind of pair has
# means of its own, or the gap between the sexes would count as something that twins share.

same_sex_kinds <- c("female", "male", "same_sex")

#' Each pair's kind: one of `same_sex_kinds`, an opposite-sex label, or a code of the user's
#' @param labels A vector of labels of zygosity.
#' @noRd
pair_kinds <- function(labels) {
  values <- unique(labels)
  sexes <- sub("^(MZ|DZ|MONOZYGOTIC|DIZYGOTIC|IDENTICAL|FRATERNAL)", "", plain_labels(values))
  patterns <- c(
    female = "^(F{1,2}|FEMALES?)$",
    male = "^(M{1,2}|MALES?)$",
    same_sex = "^(|SS|SAMESEX)$",
    DZOS = "^(D?OS|O|OPPOSITESEX)$",
    DZFM = "^FM$",
    DZMF = "^MF$"
  )
  kinds <- make.names(paste0("zygosity_", values))
  for (kind in names(patterns)) {
    kinds[grepl(patterns[[kind]], sexes)] <- kind
  }
  replace(kinds, is.na(values), NA)[match(labels, values)]
}

#' @param labels A vector.
#' @noRd
plain_labels <- function(labels) {
  toupper(gsub("[ _.-]", "", labels))
}

#' The kinds of pair that need means of their own; `NULL` if none does
#' @param fit What `fit_twin()` has settled before its table.
#' @return A list: `base`, the kind in each zygosity that has the intercepts; `others`, the rest of
#'   each zygosity's kinds; and `unordered`, the opposite-sex kinds that must be left out.
#' @noRd
twin_sexes <- function(fit) {
  source <- fit$data$source
  if (!is_scores(source)) {
    return(NULL)
  }
  kinds <- pair_kinds(key_column(source, fit$options$group, "zygosity"))
  found <- setdiff(kinds, NA)
  sexed <- !startsWith(found, "zygosity_") & found != "same_sex"
  if (length(found) < 2L || length(found) == 2L && !any(sexed)) {
    return(NULL)
  }
  source <- with_twin_columns(source, fit, fit$data$columns)
  scores <- lapply(rownames(fit$data$columns), item_by_twins, source, fit)
  kinds[rowSums(!is.na(do.call(cbind, scores))) == 0L] <- NA
  if (covariates_give_sex(kinds, source, fit$design$covariates$predictors$names)) {
    return(NULL)
  }
  unordered <- Filter(
    function(kind) any(vapply(scores, is_unordered, NA, kinds, kind)),
    intersect(c("DZOS", "DZFM", "DZMF"), kinds)
  )
  zygosity <- factor(source$columns[[fit$options$group]], zygosities)
  present <- lapply(split(kinds, zygosity), function(own) {
    own <- setdiff(own, c(NA, unordered))
    own[order(match(own, same_sex_kinds), own, method = "radix")]
  })
  shared <- intersect(present$MZ, present$DZ)
  base <- vapply(present, function(own) c(shared, own, NA_character_)[1L], "")
  list(base = base, others = Map(setdiff, present, base), unordered = unordered)
}

#' An item's scores or category numbers, as a matrix of pairs by twins
#' @param item A string.
#' @param source Scores.
#' @inheritParams twin_sexes
#' @noRd
item_by_twins <- function(item, source, fit) {
  columns <- fit$data$columns[item, ]
  if (columns[1L] %in% names(fit$options$categories)) {
    source <- number_categories(source, fit$options$categories[columns], columns)
  }
  do.call(cbind, numeric_columns(source, columns))
}

#' Whether the kinds of pair all but determine a two-valued covariate, which then is sex
#' @param kinds A character vector: each pair's kind.
#' @param source Scores, as `with_twin_columns()` returns them.
#' @param predictors A character vector.
#' @noRd
covariates_give_sex <- function(kinds, source, predictors) {
  gives_sex <- function(name) {
    first <- source$columns[[name]]
    second <- first + source$columns[[twin_difference(name)]]
    known <- !is.na(kinds) & !is.na(second)
    # Half is enough, because a lone twin shows nothing of their pair's sexes.
    explained <- function(x) {
      isTRUE(stats::var(stats::ave(x[known], kinds[known])) > 0.5 * stats::var(x[known]))
    }
    length(unique(signif(c(first[known], second[known]), 10L))) == 2L &&
      (explained(first + second) || explained(abs(first - second)))
  }
  any(vapply(predictors, gives_sex, NA))
}

#' Whether an opposite-sex kind's twins differ clearly less than men and women do
#'
#' The sexes then come in either order, and the gap between them would count as E.
#' @param scores A numeric matrix of pairs by twins.
#' @param kind A string.
#' @inheritParams covariates_give_sex
#' @noRd
is_unordered <- function(scores, kinds, kind) {
  average <- function(values, kind) {
    values <- values[kinds %in% kind & !is.na(values)]
    c(mean = mean(values), variance = stats::var(values) / length(values))
  }
  level <- rowMeans(scores, na.rm = TRUE)
  men <- average(level, "male")
  women <- average(level, "female")
  within <- average(scores[, 2L] - scores[, 1L], kind)
  gap <- abs(men[["mean"]] - women[["mean"]])
  lost <- gap - abs(within[["mean"]])
  isTRUE(lost > max(gap / 4, 3 * sqrt((men + women + within)[["variance"]])))
}

#' Add a column for each kind of pair with effects, and take unordered pairs out of their group
#' @param source Scores.
#' @param labels A vector of labels of zygosity.
#' @inheritParams twin_sexes
#' @noRd
with_pair_kinds <- function(source, labels, fit) {
  sexes <- fit$design$sexes
  if (is.null(sexes)) {
    return(source)
  }
  kinds <- pair_kinds(labels)
  for (kind in unique(unlist(sexes$others))) {
    source$columns[[pair_column(kind)]] <- as.double(kinds %in% kind)
  }
  source$columns[[fit$options$group]][kinds %in% sexes$unordered] <- NA
  source
}

#' @param kinds A character vector.
#' @noRd
pair_column <- function(kinds) {
  paste0(kinds, "_pair", recycle0 = TRUE)
}

#' Whose mean a twin has: their kind's, or their own side's if the pair's sexes may differ
#' @param kinds A character vector.
#' @param twins An integer vector.
#' @param sexes A list, as `twin_sexes()` returns it.
#' @noRd
mean_owner <- function(kinds, twins, sexes) {
  alike <- kinds %in% c(same_sex_kinds, sexes$base[["MZ"]], sexes$others$MZ)
  paste0(kinds, ifelse(alike, "", paste0("_T", twins)), recycle0 = TRUE)
}

#' @inheritParams mean_owner
#' @noRd
describe_twin_sexes <- function(sexes) {
  if (is.null(sexes)) {
    return(NULL)
  }
  c(
    paste("Means by kind of pair:", name_list(unique(c(sexes$base, unlist(sexes$others))))),
    describe_unordered(sexes)
  )
}

#' @inheritParams mean_owner
#' @noRd
describe_unordered <- function(sexes) {
  if (length(sexes$unordered) > 0L) {
    paste(
      "Opposite-sex pairs are left out, because the sexes differ and either may be the first twin.",
      "To keep them, give each twin's sex in `covariates`."
    )
  }
}
