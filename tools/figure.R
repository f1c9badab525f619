# Draws the README's figure.
library(longfactor, warn.conflicts = FALSE)

scale <- list(negative = c("nervous", "down", "depressed"), positive = c("calm", "happy"))
plot <- ggplot2::autoplot(mmod(scale, nlsy97_depression))
ggplot2::ggsave("man/figures/loadings.png", plot, width = 7, height = 2.9, dpi = 100)
