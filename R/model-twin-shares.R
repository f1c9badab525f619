# What a twin model defines from its parameters, as expressions in their labels. `plan` is a list as
# in R/model-twin-parts.R.

#' @param ... Passed to `twin_label()`.
#' @noRd
quoted_label <- function(...) {
  encodeString(twin_label(...), quote = "`")
}

#' The persons for whom results are given
#' @return A list of vectors: each one's `sex` or "", its value `at` of the centred moderator, and
#'   its `name` in a label.
#' @noRd
twin_variants <- function(plan) {
  sexes <- if (plan$limitation == "none") "" else plan$pairs$labels
  levels <- c(0, if (length(plan$moderated) > 0L) plan$moderator$levels)
  sex <- rep(sexes, length(levels))
  level <- rep(names(levels) %||% "", each = length(sexes))
  name <- paste0(level, ifelse(nzchar(sex) & nzchar(level), ", ", ""), sex)
  list(sex = sex, at = rep(unname(levels), each = length(sexes)), name = name)
}

#' A part's paths from some stems to others
#' @param part A string.
#' @param from,to Character vectors.
#' @param variant A list: one entry of `twin_variants()`.
#' @noRd
path_text <- function(part, from, to, variant, plan) {
  text <- quoted_label(tolower(part), from, to, variant$sex)
  if (variant$at == 0 || !part %in% plan$moderated) {
    return(text)
  }
  slope <- quoted_label(paste0(tolower(part), "_slope"), from, to, variant$sex)
  paste0("(", text, " + ", format(variant$at, digits = 15L), " * ", slope, ")", recycle0 = TRUE)
}

#' A part's covariances between some stems and others
#' @inheritParams path_text
#' @noRd
covariance_text <- function(part, from, to, variant, plan) {
  form <- part_form(part, plan)
  sex <- if (form$apart) variant$sex else ""
  plain <- quoted_label(part, from, to, sex)
  if (!form$scaled) {
    return(plain)
  }
  scaled <- paste(
    path_text(part, from, from, variant, plan),
    "*",
    path_text(part, to, to, variant, plan),
    recycle0 = TRUE
  )
  scaled <- ifelse(
    from == to,
    scaled,
    paste(scaled, "*", quoted_label(paste0("r", part), from, to, sex))
  )
  ifelse(from %in% direct_stems(plan), scaled, plain)
}

#' The standardised shares
#' @inheritParams path_text
#' @noRd
twin_shares <- function(variant, plan) {
  names <- c(if (plan$pathway == "common") plan$factors, plan$items)
  # A product for each ordered pair of an item's loadings.
  loadings <- plan$loadings
  place <- match(loadings$lhs, plan$factors)
  paired <- outer(loadings$rhs, loadings$rhs, "==") & (outer(place, place, "==") | !plan$orthogonal)
  pairs <- which(paired, arr.ind = TRUE)
  item <- loadings$rhs[pairs[, 1L]]
  left <- place[pairs[, 1L]]
  right <- place[pairs[, 2L]]
  through_factors <- function(part) {
    if (length(item) == 0L) {
      return(character(length(names)))
    }
    loading <- function(factors) {
      if (plan$pathway == "common") {
        quoted_label("loading", factors, item)
      } else {
        path_text(part, factors, item, variant, plan)
      }
    }
    between <- covariance_text(
      part,
      plan$factors[pmin(left, right)],
      plan$factors[pmax(left, right)],
      variant,
      plan
    )
    products <- paste(
      loading(plan$factors[left]),
      loading(plan$factors[right]),
      between,
      sep = " * "
    )
    vapply(split(products, factor(item, names)), paste, "", collapse = " + ")
  }
  by_part <- function(text) c(do.call(rbind, lapply(plan$parts, text)))
  common <- by_part(through_factors)
  own <- paste0(
    common,
    ifelse(nzchar(common), " + ", ""),
    by_part(function(part) covariance_text(part, names, names, variant, plan))
  )
  parts <- length(plan$parts)
  total <- rep(apply(matrix(own, parts), 2L, paste, collapse = " + "), each = parts)
  kinds <- paste0(tolower(plan$parts), "2")
  name <- rep(names, each = parts)
  shares <- paste0("(", c(own, common), ") / (", total, ")")
  names(shares) <- c(
    twin_label(kinds, name, variant = variant$name),
    twin_label(paste0(kinds, "_common"), name, variant = variant$name)
  )
  shares[nzchar(c(own, common))]
}

#' The covariances of the parts that have paths as their parameters
#' @inheritParams path_text
#' @noRd
twin_covariances <- function(variant, plan) {
  rows <- part_covariances(plan)
  rows <- take_rows(
    rows,
    rows$lhs %in% direct_stems(plan) & (variant$at == 0 | rows$lhs == rows$rhs)
  )
  unlist(lapply(plan$parts, function(part) {
    if (part_form(part, plan)$scaled) {
      texts <- covariance_text(part, rows$lhs, rows$rhs, variant, plan)
      stats::setNames(texts, twin_label(part, rows$lhs, rows$rhs, variant$name))
    }
  }))
}

#' Under qualitative sex limitation, the correlation between the sexes' first parts
#' @noRd
sex_correlations <- function(plan) {
  if (plan$limitation != "qualitative") {
    return(NULL)
  }
  part <- plan$parts[1L]
  stems <- c(plan$factors, plan$items)
  variances <- lapply(plan$pairs$labels, function(sex) quoted_label(part, stems, variant = sex))
  scale <- paste0(" / sqrt(", variances[[1L]], " * ", variances[[2L]], ")")
  scale[part_form(part, plan)$scaled & stems %in% direct_stems(plan)] <- ""
  texts <- paste0(quoted_label(part, stems, variant = "across"), scale)
  stats::setNames(texts, twin_label(paste0("r", part, "_sexes"), stems))
}
