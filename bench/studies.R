# Times run_study() on random cells of Simulation 1, beside a lavaan loop on the same two cores.
# lavaan gets its fastest forms, on moments, and stops after `limit` seconds a fit.
source("bench/common.R")
source(system.file("studies", "simulation-1.R", package = "longfactor"))
describe_machine(c("longfactor", "lavaan", "future"))

set.seed(2706L)
cells <- design[sample(nrow(design), 8L), ]
limit <- 30

lavaan_syntax <- function(cell, method, dropped) {
  model <- as_model(even_split(cell$items, cell$factors))
  orders <- seq_len(cell$waves - dropped)
  factors <- unlist(lapply(orders, function(order) {
    paste0(
      names(model),
      "_",
      order,
      " =~ ",
      vapply(model, paste0, "", if (dropped > 0L) "_d" else "_", order, collapse = " + ")
    )
  }))
  if (dropped == 0L) {
    return(factors)
  }
  loadings <- contrasts(seq_len(cell$waves), method = method)
  by_item <- lapply(unlist(model), function(item) {
    waves <- paste0(item, "_", seq_len(cell$waves))
    terms <- vapply(
      orders,
      function(k) paste0(sprintf("%.12f*", loadings[, k]), waves, collapse = " + "),
      ""
    )
    scores <- paste0(item, "_d", orders)
    c(
      paste(scores, "=~", terms),
      paste0(scores, " ~~ NA*", scores),
      paste0(waves, " ~~ e", item, "*", waves)
    )
  })
  c(unlist(by_item), factors)
}

# The seven models' chi-squares; NA for a fit that was stopped or did not converge.
lavaan_cell <- function(cell) {
  cov <- stats::cov(generate(cell))
  fit <- function(method, dropped) {
    used <- cov
    if (dropped == 0L && method != "none") {
      weights <- kronecker(
        t(solve(contrasts(seq_len(cell$waves), method = method))),
        diag(cell$items)
      )
      used[] <- crossprod(weights, cov %*% weights)
    }
    setTimeLimit(elapsed = limit, transient = TRUE)
    on.exit(setTimeLimit())
    found <- try(
      suppressWarnings(lavaan::fitMeasures(
        lavaan::cfa(
          lavaan_syntax(cell, method, dropped),
          sample.cov = used,
          sample.nobs = cell$n,
          std.lv = TRUE
        ),
        c("chisq", "cfi", "rmsea")
      ))[[1L]],
      silent = TRUE
    )
    if (is.numeric(found)) found else NA_real_
  }
  mapply(fit, c(rep(c("focus", "glla", "gold"), 2L), "none"), rep(1:0, 3:4))
}

seconds <- system.time(
  theirs <- parallel::mclapply(
    split(cells, seq_len(nrow(cells))),
    function(cell) {
      set.seed(cell$n)
      lavaan_cell(as.list(cell))
    },
    mc.cores = 2L,
    mc.preschedule = FALSE
  )
)[["elapsed"]] /
  nrow(cells)
same <- vapply(
  split(cells, seq_len(nrow(cells))),
  function(cell) {
    set.seed(cell$n)
    suppressMessages(analyse(generate(as.list(cell)), as.list(cell)))$chisq
  },
  numeric(7L)
)
gaps <- abs(unlist(theirs) - c(same))

future::plan(future::multisession, workers = 2L)
ours <- system.time(run_study(cells, generate, analyse, 100L, seed = 1L))[["elapsed"]] /
  (100 * nrow(cells))
cat(sprintf(
  "A data set: %.1f ms against %.1f s; ratio %.0f (target 100)\n",
  1000 * ours,
  seconds,
  seconds / ours
))
cat(
  "Of",
  length(gaps),
  "fits, lavaan finished",
  sum(!is.na(gaps)),
  "and",
  sum(gaps < 0.01, na.rm = TRUE),
  "have our chi-square\n"
)
