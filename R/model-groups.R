# The parameters that are equal over groups in fit_sem().

group_kinds <- c(
  "thresholds",
  "loadings",
  "intercepts",
  "residuals",
  "residual_covariances",
  "means",
  "factor_variances",
  "factor_covariances",
  "regressions"
)

# lavaan's names for some of those.
lavaan_group_kinds <- c(
  residual.covariances = "residual_covariances",
  lv.variances = "factor_variances",
  lv.covariances = "factor_covariances"
)

#' Each row's entry of `group_kinds`, or ""
#' @param rows A set of rows.
#' @param latents A character vector.
#' @noRd
group_kinds_of <- function(rows, latents) {
  is_latent <- rows$lhs %in% latents
  kinds <- unname(c("=~" = "loadings", "|" = "thresholds", "~" = "regressions")[rows$op])
  located <- rows$op == "~1"
  kinds[located] <- c("intercepts", "means")[1L + is_latent[located]]
  spread <- rows$op == "~~"
  kinds[spread] <- c("residuals", "residual_covariances", "factor_variances", "factor_covariances")[
    1L + (rows$lhs != rows$rhs)[spread] + 2L * is_latent[spread]
  ]
  kinds[rows$op == ":"] <- c("residuals", "intercepts")[
    1L + (rows$rhs[rows$op == ":"] == "inflation")
  ]
  replace(kinds, is.na(kinds), "")
}

#' Make some kinds of parameter equal over groups, and free what that lets the later groups estimate
#' @param rows A set of rows, with all defaults added.
#' @param stated The rows that the user wrote, which stay as they are.
#' @param spec A specification from `fit_sem()`.
#' @noRd
tie_groups <- function(rows, stated, spec) {
  kinds <- spec$arguments$group_equal
  if (is.null(kinds)) {
    return(rows)
  }
  if (!is_names(kinds) || !all(kinds %in% c(group_kinds, names(lavaan_group_kinds)))) {
    refuse("bad_argument", "{.arg group_equal} must hold some of {.val {group_kinds}}.")
  }
  kinds <- unname(ifelse(kinds %in% group_kinds, kinds, lavaan_group_kinds[kinds]))
  if (any(c("intercepts", "means") %in% kinds)) {
    check_means(spec$options, "Equal intercepts")
  }
  # An ordinal item's intercept can only be equal if its thresholds are.
  kinds <- c(kinds, if ("intercepts" %in% kinds) "thresholds")
  equal <- equal_items(spec$variables$outcomes, kinds, spec$arguments$partial)
  rows <- release_groups(rows, stated, spec, kinds, equal)
  kind <- group_kinds_of(rows, spec$variables$latents)
  item <- ifelse(rows$op == "=~", rows$rhs, rows$lhs)
  exempt <- kind %in%
    names(equal) &
    item %in% spec$variables$outcomes &
    !is_equal_item(equal, kind, item)
  term <- paste0(rows$lhs, rows$op, rows$rhs)
  tied <- kind %in% kinds & !exempt & !term %in% term[nzchar(rows$label)]
  # A term that one group fixes and another frees is equal by having that value in both.
  tied <- tied & term %in% term[is.na(rows$value)]
  rows$label[tied] <- term[tied]
  rows
}

#' @param equal A list, as `equal_items()` returns it.
#' @param kinds,items Character vectors.
#' @noRd
is_equal_item <- function(equal, kinds, items) {
  paste(kinds, items) %in% paste(rep(names(equal), lengths(equal)), unlist(equal))
}

#' Free the later groups' factor variances and means, where equal items now scale them
#' @inheritParams tie_groups
#' @param kinds A character vector of `group_kinds`.
#' @inheritParams is_equal_item
#' @noRd
release_groups <- function(rows, stated, spec, kinds, equal) {
  is_unstated <- !row_keys(rows) %in% row_keys(stated)
  loading <- rows$op == "=~"
  latents <- spec$variables$latents
  scaled <- rows$lhs[
    loading & (rows$rhs %in% equal$loadings | rows$rhs %in% latents & "loadings" %in% kinds)
  ]
  located <- unique(rows$lhs[loading & rows$rhs %in% equal$intercepts])
  is_variance <- rows$op == "~~" & rows$lhs == rows$rhs
  rows$value[is_unstated & rows$group > 1L & is_variance & rows$lhs %in% scaled] <- NA
  located <- setdiff(located, c(rows$lhs[rows$op == "~1"], if ("means" %in% kinds) located))
  means <- in_groups(new_rows(located, "~1", ""), max(rows$group))
  means$value[means$group == 1L] <- 0
  release_responses(bind_rows(rows, means), stated, spec$options, equal)
}

#' Withdraw the syntax's default origin and scale from the items with equal thresholds
#'
#' The rows get the column `is_default`, for `identify_responses()`.
#' @inheritParams release_groups
#' @param options A list, as `with_items()` settles it.
#' @noRd
release_responses <- function(rows, stated, options, equal) {
  is_linked <- rows$lhs %in% intersect(names(options$categories), equal$thresholds)
  is_scale <- rows$op %in% c("~~", "~*~") & rows$lhs == rows$rhs
  # A logistic residual cannot shrink to 0, where the estimate of a binary item's often lies.
  is_rigid <- options$link == "logit" & lengths(options$categories)[rows$lhs] %in% 2L
  stated_keys <- row_keys(stated)
  is_stated <- row_keys(rows) %in% stated_keys
  # A residual variance that is only labelled leaves the delta parameterization's scale open.
  is_stated[is_scale & is.na(rows$value) & options$parameterization %in% "delta"] <- FALSE
  scale_keys <- paste0(rows$lhs, "~*~", rows$lhs, group_suffix(rows$group))
  is_stated <- is_stated | is_scale & scale_keys %in% stated_keys
  rows$is_default <- is_linked & !is_stated & (rows$op == "~1" | is_scale & !is_rigid)
  rows$value[rows$is_default] <- NA
  take_rows(rows, !(rows$is_default & rows$op == "~*~"))
}
