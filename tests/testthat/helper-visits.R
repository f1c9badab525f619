# Simulated: long data at irregular times from 0 to about 10, with a changing predictor `x`. `curve`
# gives each visit's true score from its time, a person's two standard normal draws and their class.
simulate_visits <- function(n, most, curve, rho = 0, share = 0, fewest = 1L) {
  id <- rep(
    seq_len(n),
    fewest - 1L + sample.int(most - fewest + 1L, n, TRUE, seq_len(most - fewest + 1L))
  )
  time <- stats::runif(n, 0, 2)[id] +
    stats::ave(stats::runif(length(id), 0.5, 1.5), id, FUN = cumsum) * 8 / most
  noise <- stats::rnorm(length(id))
  for (i in if (rho > 0) which(diff(id) == 0L) + 1L) {
    left <- rho^(time[i] - time[i - 1L])
    noise[i] <- left * noise[i - 1L] + sqrt(1 - left^2) * noise[i]
  }
  x <- stats::rnorm(length(id))
  rare <- (stats::runif(n) < share)[id]
  true <- curve(time, stats::rnorm(n)[id], stats::rnorm(n)[id], rare) + 0.5 * x
  data.frame(id, time, x, z = stats::rnorm(n)[id], rare, true, y = true + 0.7 * noise)
}

straight <- function(time, a, b, rare) 5 + 4 * rare + a + (0.3 + 0.1 * b) * time
levelling <- function(time, a, b, rare) {
  5 + 4 * rare + a + (5 + b) * (1 - exp(-(0.5 - 0.25 * rare) * time))
}
bent <- function(time, a, b, rare) {
  knot <- 4.5 + 1.5 * rare
  5 +
    4 * rare +
    a +
    (0.6 + 0.15 * a + 0.1 * b) * pmin(time, knot) +
    (0.2 * b - 0.5) * pmax(time - knot, 0)
}

by_visit <- function(data, ...) {
  panel(data, id = "id", own_times = "time", ...)
}

grow <- function(data, ...) {
  quietly(sogmm(list(y = "y"), if (is.data.frame(data)) by_visit(data) else data, ...))
}
