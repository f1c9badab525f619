# OpenMx's twinData, with each twin's sex. The woman is the first of an opposite-sex pair.
australian_twins <- function() {
  twins <- get(utils::data("twinData", package = "OpenMx", envir = environment()))
  twins$sex1 <- ifelse(twins$zygosity %in% c("MZMM", "DZMM"), "m", "f")
  twins$sex2 <- ifelse(twins$zygosity %in% c("MZFF", "DZFF"), "f", "m")
  twins[!is.na(twins$age) & !(is.na(twins$bmi1) & is.na(twins$bmi2)), ]
}

# A twin model of one item in OpenMx. `moments` gives a group's means and covariances as algebras in
# the parameters, whose `starts` and `lower` limits are named vectors.
openmx_twins <- function(data, item, moments, starts, lower = NULL) {
  cell <- function(name) {
    OpenMx::mxMatrix(
      "Full",
      1L,
      1L,
      TRUE,
      starts[[name]],
      paste0("p_", name),
      c(lower, NA)[name],
      name = name
    )
  }
  groups <- lapply(split(data, as.character(data$zygosity)), function(own) {
    kind <- as.character(own$zygosity[1L])
    text <- moments(kind)
    OpenMx::mxModel(
      kind,
      lapply(names(starts), cell),
      OpenMx::mxAlgebraFromString(text[["means"]], name = "M"),
      OpenMx::mxAlgebraFromString(
        sprintf(
          "rbind(cbind(%1$s, %2$s), cbind(%2$s, %3$s))",
          text[["first"]],
          text[["both"]],
          text[["second"]]
        ),
        name = "S"
      ),
      OpenMx::mxData(own[vapply(own, is.numeric, NA)], "raw"),
      OpenMx::mxExpectationNormal("S", "M", paste0(item, 1:2)),
      OpenMx::mxFitFunctionML()
    )
  })
  OpenMx::mxModel("twins", groups, OpenMx::mxFitFunctionMultigroup(names(groups)))
}

# Neale and Cardon's sex limitation model, in which `r` is the genetic correlation between the
# sexes.
openmx_sex_limitation <- function(data, item, qualitative = TRUE) {
  moments <- function(kind) {
    sexes <- switch(substring(kind, 3L), FF = c("f", "f"), MM = c("m", "m"), OS = c("f", "m"))
    shared <- if (startsWith(kind, "MZ")) {
      "1"
    } else if (kind == "DZOS" && qualitative) {
      "0.5 * r"
    } else {
      "0.5"
    }
    variances <- gsub("_", "%1$s", "a_ * a_ + c_ * c_ + e_ * e_", fixed = TRUE)
    c(
      means = sprintf("cbind(mu%s, mu%s)", sexes[1L], sexes[2L]),
      first = sprintf(variances, sexes[1L]),
      second = sprintf(variances, sexes[2L]),
      both = sprintf("%1$s * a%2$s * a%3$s + c%2$s * c%3$s", shared, sexes[1L], sexes[2L])
    )
  }
  scores <- data[[paste0(item, 1L)]]
  paths <- c(outer(c("a", "c", "e"), c("f", "m"), paste0))
  starts <- c(
    stats::setNames(rep(0.6 * stats::sd(scores, TRUE), 6L), paths),
    r = if (qualitative) 0.8
  )
  starts[c("muf", "mum")] <- mean(scores, na.rm = TRUE)
  openmx_twins(data, item, moments, starts, stats::setNames(numeric(6L), paths))
}

# Purcell's model, with the pair's `z` as the moderator.
openmx_moderation <- function(data, item) {
  square <- function(part) sprintf("(%1$s + b%1$s * data.z) * (%1$s + b%1$s * data.z)", part)
  total <- paste(square(c("a", "c", "e")), collapse = " + ")
  moments <- function(kind) {
    shared <- paste(if (startsWith(kind, "MZ")) 1 else 0.5, "*", square("a"), "+", square("c"))
    c(
      means = "cbind(mu + b * data.z, mu + b * data.z)",
      first = total,
      second = total,
      both = shared
    )
  }
  scores <- data[[paste0(item, 1L)]]
  starts <- c(c(a = 0.6, c = 0.6, e = 0.6) * stats::sd(scores, TRUE), ba = 0, bc = 0, be = 0, b = 0)
  openmx_twins(data, item, moments, c(starts, mu = mean(scores, na.rm = TRUE)))
}

# Simulated: `n` pairs of each of five kinds. `paths` gives a twin's a, c and e from their sex and
# their moderator `z`, which has genes of its own that also act on the score by `confounded`.
simulate_sexed_twins <- function(n, paths, r = 1, confounded = 0) {
  zygosity <- rep(c("MZFF", "MZMM", "DZFF", "DZMM", "DZOS"), each = n)
  sex <- cbind(
    ifelse(grepl("MM", zygosity), "m", "f"),
    ifelse(grepl("FF", zygosity), "f", "m")
  )
  shared <- function(share) {
    sqrt(share) * stats::rnorm(5L * n) + sqrt(1 - share) * matrix(stats::rnorm(10L * n), ncol = 2L)
  }
  genes <- ifelse(startsWith(zygosity, "MZ"), 1, 0.5)
  own <- shared(0)
  z <- 0.8 * shared(genes) + 0.6 * own
  parts <- list(shared(genes * ifelse(zygosity == "DZOS", r, 1)), shared(1), shared(0))
  y <- Reduce(`+`, Map(`*`, paths(sex, z), parts)) + (sex == "m") + confounded * own
  data.frame(
    zygosity,
    sex1 = sex[, 1L],
    sex2 = sex[, 2L],
    z1 = z[, 1L],
    z2 = z[, 2L],
    y1 = y[, 1L],
    y2 = y[, 2L]
  )
}
