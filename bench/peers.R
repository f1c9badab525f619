# The measurement model of derivatives in lavaan and OpenMx, each in its fastest form.
# Each function returns a closure that does the whole job: estimates, errors and fit indices.

peer_layout <- function(model, data) {
  items <- rownames(data$columns)
  orders <- seq_along(data$times) - 1L
  list(
    items = items,
    orders = orders,
    loadings = contrasts(data$times),
    scores = paste0(items, "_d", rep(orders, each = length(items))),
    factors = paste0(names(model), "_d", rep(orders, each = length(model)))
  )
}

# Complete data are transformed first, as in the paper's manifest form.
manifest_covariance <- function(layout, data) {
  weights <- kronecker(t(solve(layout$loadings)), diag(length(layout$items)))
  colnames(weights) <- layout$scores
  observed <- as.matrix(data)
  raw <- nrow(observed) > ncol(observed)
  function() crossprod(weights, (if (raw) stats::cov(observed) else observed) %*% weights)
}

lavaan_mmod <- function(model, data, n, incomplete) {
  layout <- peer_layout(model, data)
  indicators <- unlist(lapply(layout$orders, function(order) {
    vapply(model, function(items) paste0(items, "_d", order, collapse = " + "), "")
  }))
  syntax <- paste(layout$factors, "=~", indicators)
  finish <- function(fit) {
    lavaan::fitMeasures(fit, c("chisq", "df", "cfi", "tli", "rmsea", "rmsea.ci.lower", "srmr"))[[
      1L
    ]]
  }
  if (!incomplete) {
    covariance <- manifest_covariance(layout, data)
    return(function() {
      finish(lavaan::cfa(syntax, sample.cov = covariance(), sample.nobs = n, std.lv = TRUE))
    })
  }
  scores <- as.data.frame(as.matrix(data))
  scores <- scores[rowSums(!is.na(scores)) > 0L, ]
  derivatives <- unlist(lapply(layout$orders, function(order) {
    apply(data$columns, 1L, function(waves) {
      paste0(sprintf("%.15f*", layout$loadings[, order + 1L]), waves, collapse = " + ")
    })
  }))
  syntax <- c(
    paste(layout$scores, "=~", derivatives),
    syntax,
    paste(names(scores), "~ 1"),
    paste(layout$scores, "~~", layout$scores),
    paste0(layout$factors, " ~~ 1*", layout$factors)
  )
  function() finish(lavaan::lavaan(syntax, scores, missing = "ml", auto.cov.lv.x = TRUE))
}

openmx_mmod <- function(model, data, n, incomplete) {
  layout <- peer_layout(model, data)
  size <- length(layout$scores)
  free <- kronecker(
    diag(length(layout$orders)),
    vapply(model, `%in%`, logical(length(layout$items)), x = layout$items)
  ) >
    0
  transform <- kronecker(layout$loadings, diag(length(layout$items)))
  scores <- as.matrix(data)
  covariance <- manifest_covariance(layout, data)
  function() {
    if (incomplete) {
      scores <- scores[rowSums(!is.na(scores)) > 0L, ]
      start <- solve(transform, t(solve(transform, stats::cov(scores, use = "pairwise"))))
    } else {
      start <- covariance()
      start <- (start + t(start)) / 2
    }
    sds <- sqrt(diag(start))
    signs <- sign(start[cbind(seq_len(size), apply(free, 2L, which.max)[max.col(free)])])
    parts <- list(
      OpenMx::mxMatrix("Full", size, ncol(free), free, 0.6 * free * sds * signs, name = "L"),
      OpenMx::mxMatrix("Stand", ncol(free), ncol(free), TRUE, 0, name = "P"),
      OpenMx::mxMatrix("Diag", size, size, TRUE, 0.6 * sds^2, name = "E"),
      OpenMx::mxAlgebraFromString("L %&% P + E", name = "D"),
      OpenMx::mxFitFunctionML()
    )
    own <- if (incomplete) {
      list(
        OpenMx::mxMatrix("Full", size, size, FALSE, transform, name = "W"),
        OpenMx::mxMatrix("Full", 1L, size, TRUE, colMeans(scores, na.rm = TRUE), name = "M"),
        OpenMx::mxAlgebraFromString("W %&% D", name = "S"),
        OpenMx::mxExpectationNormal("S", "M", dimnames = colnames(scores)),
        OpenMx::mxData(as.data.frame(scores), "raw")
      )
    } else {
      list(
        OpenMx::mxExpectationNormal("D", dimnames = layout$scores),
        OpenMx::mxData(start, "cov", numObs = n)
      )
    }
    fit <- OpenMx::mxRun(OpenMx::mxModel("mmod", parts, own), silent = TRUE)
    test <- summary(fit, refModels = if (incomplete) OpenMx::mxRefModels(fit, run = TRUE))
    # Its saturated FIML model stops short of the optimum, so the deviance is what compares.
    if (incomplete) fit$output$fit else test$Chi
  }
}
