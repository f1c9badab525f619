#' Eigenvalues and parallel analysis
#'
#' Sets each eigenvalue of the items' correlations beside those of unrelated items (Horn). The
#' factors to keep are those before the first eigenvalue that does not exceed its `random` one.
#' `plot()` draws the scree.
#'
#' Complete continuous data are compared with normal samples of their size. Ordinal items are
#' shuffled among the persons, and their polychoric correlations taken afresh. If more than a few
#' scores are missing, the correlations are FIML estimates, which stay right when dropout depends on
#' earlier answers, and each random correlation has the precision of its estimate. [set.seed()]
#' fixes the result.
#'
#' @inheritParams fit_efa
#' @param missing A string: `"fiml"`, `"listwise"` or, for ordinal items, `"pairwise"`. That is much
#'   faster with many items, and right only if scores are missing completely at random. By default
#'   it is used where too few are missing to matter, and `"fiml"` elsewhere.
#' @param draws A whole number of random samples.
#' @param level A number between 0 and 1: the quantile of the random eigenvalues.
#' @return A data frame with each `component`'s `eigenvalue`, `share` of the variance, `random`
#'   eigenvalue, and whether to `keep` it.
#' @examples
#' scree <- parallel_analysis(lavaan::HolzingerSwineford1939, items = paste0("x", 1:9))
#' scree
#' plot(scree)
#' @export
parallel_analysis <- function(
  data,
  ...,
  items = NULL,
  ordered = NULL,
  missing = NULL,
  draws = 100L,
  level = 0.95
) {
  check_given(c(data = !missing(data)))
  check_no_more(...)
  found <- item_moments(data, items, ordered, missing)
  columns <- as_items(colnames(found$cov))
  random <- random_eigenvalues(found, data_source(data), columns, matrix(1), draws, level)
  table <- eigenvalue_table(found$cov, random[, 1L])
  title <- paste0(
    "Parallel analysis keeps ",
    sum(table$keep),
    "; eigenvalues above 1: ",
    sum(table$eigenvalue > 1)
  )
  new_report(table, title, describe_negative(table$eigenvalue), kind = "scree")
}

#' Why some eigenvalues are negative, as a note; `NULL` if none is
#' @param values A numeric vector.
#' @noRd
describe_negative <- function(values) {
  if (min(values) < -least_eigenvalue) {
    paste(
      "Some eigenvalues are negative, because polychoric correlations are estimated pair by pair.",
      "That is common with many items, few persons or rare answers, and it makes the other",
      "eigenvalues' shares a little too large."
    )
  }
}

#' @param cov A covariance matrix.
#' @noRd
eigenvalues <- function(cov) {
  eigen(stats::cov2cor(cov), symmetric = TRUE, only.values = TRUE)$values
}

#' @inheritParams eigenvalues
#' @param random A numeric vector: what each eigenvalue must exceed.
#' @noRd
eigenvalue_table <- function(cov, random) {
  values <- eigenvalues(cov)
  data.frame(
    component = seq_along(values),
    eigenvalue = values,
    share = values / length(values),
    random,
    keep = cumprod(values > random) == 1
  )
}

#' Quantiles of the eigenvalues of unrelated items, with a column for each order of derivative
#' @param moments The items' moments.
#' @param source Scores or a list of moments: where those came from.
#' @param columns A character matrix of items by waves.
#' @param weights A numeric matrix of waves by orders.
#' @inheritParams parallel_analysis
#' @noRd
random_eigenvalues <- function(moments, source, columns, weights, draws, level) {
  check_count(draws, "draws", 10L, 1e5)
  check_level(level, "level")
  count <- nrow(columns)
  source <- moments$scores %||% source
  draw <- if (moments$full_information && !is.null(moments$sampling)) {
    covariances <- order_covariances(moments$cov, columns, weights)
    variances <- Map(
      compute_null_variances,
      covariances,
      asplit(weights, 2L),
      list(moments$sampling)
    )
    function() vapply(variances, draw_null_eigenvalues, numeric(count))
  } else if (is_scores(source) && moments$kind != "covariance") {
    shuffle <- shuffled_covariances(source, columns)
    function() {
      vapply(order_covariances(shuffle(), columns, weights), eigenvalues, numeric(count))
    }
  } else {
    if (moments$n <= count) {
      refuse("too_few_persons", "There must be more persons than variables.")
    }
    function() eigenvalues(drop(stats::rWishart(1L, moments$n - 1, diag(count))))
  }
  drawn <- matrix(replicate(draws, draw()), ncol = draws)
  matrix(apply(drawn, 1L, stats::quantile, level, names = FALSE), count, ncol(weights))
}

#' The sampling variance that each of an order's correlations would have if it were 0
#'
#' It is that of Fisher's z, by the delta method, which for complete normal data is 1 / n at any
#' correlation.
#' @inheritParams compute_order_sampling
#' @return A symmetric matrix, with a diagonal of 0.
#' @noRd
compute_null_variances <- function(cov, weights, sampling) {
  sampling <- compute_order_sampling(sampling, cov, c(weights))
  correlations <- stats::cov2cor(cov)
  pair <- index_triangle(nrow(cov))
  left <- diag(pair)[row(pair)]
  right <- diag(pair)[col(pair)]
  get_entries <- function(rows, columns) sampling[cbind(c(rows), c(columns))]
  variances <- get_entries(pair, pair) -
    correlations * (get_entries(pair, left) + get_entries(pair, right)) +
    correlations^2 /
      4 *
      (get_entries(left, left) + 2 * get_entries(left, right) + get_entries(right, right))
  variances <- pmax(variances, 0) / (1 - correlations^2)^2
  diag(variances) <- 0
  variances
}

#' The eigenvalues of random correlations of unrelated normal items
#' @param variances A matrix, as `compute_null_variances()` returns it, to which they are scaled.
#' @noRd
draw_null_eigenvalues <- function(variances) {
  size <- nrow(variances)
  df <- max(size, 1 / mean(variances[lower.tri(variances)]))
  correlations <- stats::cov2cor(drop(stats::rWishart(1L, df, diag(size))))
  eigenvalues(diag(size) + correlations * sqrt(df * variances))
}

#' A function that gives the covariances after each item is shuffled over persons
#'
#' An item moves with all its waves, among persons who lack the same ones.
#' @inheritParams random_eigenvalues
#' @noRd
shuffled_covariances <- function(source, columns) {
  categories <- find_categories(source, columns, NULL)
  source <- number_categories(source, categories, names(categories))
  data <- engine_data(source, list(outcomes = c(columns)), NULL, FALSE)
  patterns <- lapply(seq_len(nrow(columns)), function(item) {
    pattern <- do.call(paste, lapply(unname(data$columns[columns[item, ]]), is.na))
    match(pattern, pattern)
  })
  places <- lapply(patterns, function(pattern) order(order(pattern)))
  function() {
    for (item in seq_along(patterns)) {
      from <- order(patterns[[item]], sample.int(source$rows))[places[[item]]]
      data$columns[columns[item, ]] <- take_rows(data$columns[columns[item, ]], from)
    }
    request <- list(ordinal = columns %in% names(categories))
    subject <- list(variables = list(outcomes = c(columns)))
    cov <- name_moments(
      call_engine("moments", request, subject, data)$moments[[1L]],
      c(columns)
    )$cov
    if (is.null(categories)) cov else stats::cov2cor(cov)
  }
}

#' The items' covariances at each order, as a list
#' @param cov A covariance matrix with names.
#' @inheritParams random_eigenvalues
#' @noRd
order_covariances <- function(cov, columns, weights) {
  lapply(seq_len(ncol(weights)), function(order) {
    one <- derivative_moments(list(cov = cov), columns, weights[, order, drop = FALSE])$cov
    dimnames(one) <- rep(list(rownames(columns)), 2L)
    one
  })
}
