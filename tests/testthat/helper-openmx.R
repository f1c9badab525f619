# Grimm and Ram's Equation 7 as an OpenMx matrix model, started at the estimates of one of our fits
# to simulate_m1()'s data. `shapes` and `vary` restate that fit's model.
openmx_sogmm <- function(
  fit,
  data,
  shapes = rep("linear", fit$classes),
  vary = "means",
  own_times = FALSE
) {
  terms <- tidy(fit)
  last <- length(shapes)
  classes <- lapply(seq_len(last), function(class) {
    openmx_class(terms[terms$class == class, ], class, last, shapes[class], vary, own_times)
  })
  if (own_times) {
    ages <- paste0("age", c(1L, 3L, 4L, 5L))
    data[ages] <- data[ages] - mean(data$age1)
  }
  odds <- c(terms$estimate[terms$lhs == ".class"], 0)
  OpenMx::mxModel(
    "mixture",
    classes,
    OpenMx::mxData(data[vapply(data, is.double, NA)], "raw"),
    OpenMx::mxMatrix("Full", 1L, last, seq_len(last) < last, odds, name = "odds"),
    OpenMx::mxExpectationMixture(paste0("class", seq_len(last)), "odds", scale = "softmax"),
    OpenMx::mxFitFunctionML()
  )
}

openmx_class <- function(terms, class, last, shape, vary, own_times) {
  value <- function(lhs, op, rhs) {
    found <- terms$estimate[match(paste(lhs, op, rhs), paste(terms$lhs, terms$op, terms$rhs))]
    replace(found, is.na(found), 0)
  }
  part <- function(name, values, free, labels, type = "Full") {
    values <- as.matrix(values)
    OpenMx::mxMatrix(type, nrow(values), ncol(values), free, values, labels, name = name)
  }
  reporters <- ext$externalizing
  names <- paste0(reporters, rep(c(1L, 3L, 4L, 5L), each = 3L))
  upper <- function(names, pick) {
    outer(seq_along(names), seq_along(names), function(i, j) {
      pick(names[pmin(i, j)], names[pmax(i, j)])
    })
  }
  growth <- c("externalizing_intercept", "externalizing_slope")
  moves <- c(TRUE, shape == "linear")
  own <- if ("covariances" %in% vary) class else ""
  same <- outer(rep(1:3, 4L), rep(1:3, 4L), "==")
  times <- if (own_times) paste0("data.age", c(1L, 3L, 4L, 5L)) else rep(NA, 4L)
  OpenMx::mxModel(
    paste0("class", class),
    part(
      "lambda",
      value("externalizing_1", "=~", names[1:3]),
      c(FALSE, TRUE, TRUE),
      paste0("l", 1:3)
    ),
    part("nu", rep(value(names[1:3], "~1", ""), 4L), TRUE, paste0("n", rep(1:3, 4L))),
    part(
      "theta",
      upper(names, function(a, b) value(a, "~~", b)),
      same,
      upper(names, paste0),
      "Symm"
    ),
    part("psi", diag(value("externalizing_1", "~~", "externalizing_1"), 4L), TRUE, "z", "Diag"),
    part("gamma", cbind(1, c(0, 2, 3, 4)), FALSE, c(rep(NA, 4L), times)),
    part("kappa", value(growth, "~1", ""), moves & c(class < last, TRUE), NA),
    part(
      "phi",
      upper(growth, function(a, b) value(a, "~~", b)),
      outer(moves, moves, "&"),
      ifelse(outer(moves, moves, "&"), paste0("p", c(1L, 2L, 2L, 3L), own), NA),
      "Symm"
    ),
    OpenMx::mxMatrix("Iden", 4L, name = "waves"),
    OpenMx::mxAlgebraFromString("waves %x% lambda", name = "L"),
    OpenMx::mxAlgebraFromString(
      "L %*% (gamma %*% phi %*% t(gamma) + psi) %*% t(L) + theta",
      name = "sigma"
    ),
    OpenMx::mxAlgebraFromString("t(nu + L %*% gamma %*% kappa)", name = "mu"),
    OpenMx::mxExpectationNormal("sigma", "mu", dimnames = names),
    OpenMx::mxFitFunctionML(vector = TRUE)
  )
}

# One start without standard errors.
run_openmx <- function(model) {
  model <- OpenMx::mxOption(model, "Calculate Hessian", "No")
  model <- OpenMx::mxOption(model, "Standard Errors", "No")
  OpenMx::mxRun(model, silent = TRUE, suppressWarnings = TRUE)
}
