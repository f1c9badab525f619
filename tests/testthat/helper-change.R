# Simulated: two constructs at `waves` waves, as matrices of persons by waves.
simulate_lagged <- function(n, waves, trait_sd = 1) {
  pair <- function(sd, r) matrix(stats::rnorm(2L * n), n) %*% chol(sd^2 * (diag(1 - r, 2L) + r))
  traits <- pair(1, 0.4) * trait_sd
  states <- Reduce(
    function(before, wave) before %*% rbind(c(0.3, 0.2), c(0, 0.4)) + pair(0.9, 0.3),
    seq_len(waves - 1L),
    pair(1, 0.3),
    accumulate = TRUE
  )
  lapply(c(x = 1L, y = 2L), function(k) {
    traits[, k] + vapply(states, function(own) own[, k], numeric(n))
  })
}

# The same for dual change, in which x speeds the change in y.
simulate_dual <- function(n, waves, slope_sd = 0.4) {
  slopes <- matrix(stats::rnorm(2L * n, 1.5, slope_sd), n)
  true <- Reduce(
    function(before, wave) before + slopes + before %*% rbind(c(-0.3, 0.15), c(0, -0.25)),
    seq_len(waves - 1L),
    matrix(stats::rnorm(2L * n, 1), n),
    accumulate = TRUE
  )
  lapply(c(x = 1L, y = 2L), function(k) vapply(true, function(own) own[, k], numeric(n)))
}

# Wide data with `items` for each construct, such as x2_3, and a share of visits `missing`. With one
# item, the columns are like x_3.
observe <- function(constructs, items, noise, missing = 0.1) {
  columns <- lapply(names(constructs), function(name) {
    true <- constructs[[name]]
    own <- lapply(seq_len(items), function(k) {
      stable <- stats::rnorm(nrow(true), sd = 0.3 * (items > 1L))
      scores <- (1.1 - 0.1 * k) * true + k + stable + stats::rnorm(length(true), sd = noise)
      `colnames<-`(scores, paste0(name, if (items > 1L) k, "_", seq_len(ncol(true))))
    })
    do.call(cbind, own)
  })
  scores <- do.call(cbind, columns)
  absent <- matrix(stats::runif(length(constructs$x)) < missing, nrow(scores))
  data.frame(replace(scores, rep_len(absent, length(scores)), NA), sex = c("f", "m"))
}

lone_items <- list(x = "x", y = "y")
three_items <- list(x = paste0("x", 1:3), y = paste0("y", 1:3))

# One line of lavaan syntax for each construct and each of `waves`. In a template, X is the
# construct and Y the other one, and T is the wave and S the one before.
at_each <- function(templates, waves = 1L, constructs = c("x", "y")) {
  grid <- expand.grid(text = templates, wave = waves, own = constructs, stringsAsFactors = FALSE)
  unlist(.mapply(dots = grid, MoreArgs = NULL, function(text, wave, own) {
    chartr("XYTS", paste0(own, setdiff(c("x", "y"), own), wave, wave - 1L), text)
  }))
}

# Strong invariance, with each item's residuals covarying. The factors are like fx2.
strong_syntax <- function(waves) {
  pairs <- utils::combn(waves, 2L)
  items <- rep(unlist(three_items), each = ncol(pairs))
  c(
    at_each(
      c(
        "fXT =~ 1*X1_T + lX2*X2_T + lX3*X3_T",
        paste0("X", 1:3, "_T ~ nX", 1:3, "*1"),
        paste0("X", 1:3, "_T ~~ X", 1:3, "_T")
      ),
      seq_len(waves)
    ),
    paste0(items, "_", pairs[1L, ], " ~~ ", items, "_", pairs[2L, ])
  )
}

lagged_syntax <- function(waves, items, traits) {
  all <- seq_len(waves)
  node <- if (items > 1L) "fXT" else "X_T"
  c(
    if (items > 1L) {
      c(strong_syntax(waves), at_each("fXT ~ 1", all[-1L]))
    } else {
      at_each("X_T ~ 1", all)
    },
    at_each(c(paste("wXT =~ 1*", node), "wXT ~~ wXT"), all),
    at_each("wxT ~~ wyT", all, "x"),
    at_each("wXT ~ wXS + wYS", all[-1L]),
    if (traits) c(at_each(paste("tX =~ 1*", node), all), "tx ~~ tx + ty; ty ~~ ty")
  )
}

dual_syntax <- function(waves, items, label = identity) {
  all <- seq_len(waves)
  node <- if (items > 1L) "fXT" else "X_T"
  c(
    if (items > 1L) strong_syntax(waves) else at_each("tX1 ~ 1"),
    at_each(c(paste("tXT =~ 1*", node), paste0(node, " ~~ ", label("eX"), "*", node)), all),
    at_each(paste0(node, " ~~ ", label("exy"), "*", sub("X", "Y", node)), all, "x"),
    at_each(
      c(
        "tXT ~ 1*tXS",
        "dXT =~ 1*tXT",
        "gX =~ 1*dXT",
        paste0("dXT ~ ", label("bX"), "*tXS + ", label("cX"), "*tYS")
      ),
      all[-1L]
    ),
    "gx ~ 1; gy ~ 1; tx1 ~~ tx1 + ty1 + gx + gy; ty1 ~~ ty1 + gx + gy; gx ~~ gx + gy; gy ~~ gy"
  )
}

fit_lavaan <- function(syntax, data, ...) {
  suppressWarnings(lavaan::lavaan(syntax, data, missing = "ml", meanstructure = TRUE, ...))
}
