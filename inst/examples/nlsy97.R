# Estabrook's (2015) analysis of five depression items at ages 17, 19 and 21.
library(longfactor, warn.conflicts = FALSE)

scale <- list(negative = c("nervous", "down", "depressed"), positive = c("calm", "happy"))
two_factors <- mmod(scale, nlsy97_depression)
summary(two_factors)

cat("\nOne factor or two?\n")
one_factor <- mmod(list(depression = unlist(scale)), nlsy97_depression)
anova(two_factors, one_factor)

cat("\nAre the loadings the same in change as in level?\n")
equal_in_change <- update(two_factors, equal_loadings = 1:2)
equal_throughout <- update(two_factors, equal_loadings = 0:2)
anova(two_factors, equal_in_change, equal_throughout)
