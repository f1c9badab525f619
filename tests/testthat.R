library(testthat)
library(longfactor)

test_check("longfactor")
