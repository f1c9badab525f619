#' Depression items of the NLSY97 at three ages
#'
#' Estabrook's Table A1: polychoric correlations of five items (nervous, calm, down, happy and
#' depressed) in 2000, 2002 and 2004, for the 1,397 respondents born in 1983 who answered them all.
#'
#' @format A [panel()] of [moments()] at the times 1, 2 and 3 of the paper's appendix.
#'   `as.matrix()` gives the table.
#' @source Table A1 of the paper below. The responses are from the National Longitudinal Survey of
#'   Youth 1997, of the US Bureau of Labor Statistics.
#' @inherit mmod references
#' @examples
#' nlsy97_depression
#' as.matrix(nlsy97_depression)[1:5, 1:5]
"nlsy97_depression"

#' Externalizing behaviour in the SECCYD, as summary moments
#'
#' Grimm and Ram's Table 1: mothers', fathers' and teachers' reports on 1,135 children in grades 1,
#' 3, 4 and 5. The table gives FIML estimates from incomplete data, to two decimals. Fitted as if
#' they were complete, they give estimates near the paper's, and chi-squares that are too large.
#'
#' @format A [panel()] of [moments()] at the paper's times 0, 2, 3 and 4.
#' @source Table 1 of the paper below, from the NICHD Study of Early Child Care and Youth
#'   Development.
#' @inherit sogmm references
#' @examples
#' seccyd_externalizing
"seccyd_externalizing"

#' Simulated reports of externalizing behaviour
#'
#' These data are simulated: the study's own are not public. They come from Grimm and Ram's chosen
#' two-class model, with the parameters that the paper does not print taken from the linear growth
#' model of [seccyd_externalizing]. Reports are missing at random, about as often as in the study.
#'
#' @format A data frame of 1,135 children:
#' * `id`.
#' * `mother1`, `father1`, `teacher1` to `teacher5`: the reports in grades 1, 3, 4 and 5, which the
#'   paper puts at times 0, 2, 3 and 4.
#' * `sex`: boys have 2.34 times the odds of the high class, as in the paper.
#' * `grade`: an invented later school mark, half a standard deviation lower in the high class.
#' * `true_class`: `"high"` or `"normative"`.
#' @inherit sogmm references
#' @examples
#' panel(simulated_externalizing, id = "id", times = c(0, 2, 3, 4))
"simulated_externalizing"

#' Simulated well-being of twins
#'
#' These data are simulated from a common pathway model. The factor's variance is 45% additive
#' genetic, 15% shared and 40% unique, and sex has a direct effect on `calm` alone.
#'
#' @format A data frame of 1,200 pairs, of which one in twenty lacks the second twin:
#' * `family`, `zygosity` (`"MZ"` or `"DZ"`) and `age`.
#' * `sex_T1`, `happy_T1`, `satisfied_T1`, `content_T1`, `calm_T1`, and the same for `T2`.
#' @examples
#' head(simulated_twins)
"simulated_twins"

#' A simulated study of ageing
#'
#' These data are simulated. Persons enter between 65 and 82, and are seen about every two years, up
#' to eight times. Those with poor recall leave sooner.
#'
#' @format A data frame with a row for each visit of 800 persons:
#' * `id`, `sex`, `education` and `age`.
#' * `recall`: a test score. It falls by 0.2 a year until 80 and by 1.3 afterwards, is 5 higher with
#'   higher education, and is 2 lower while a person is `ill`.
#' * `sad`, `tired` and `lonely`: four-point items of one factor.
#' * `true_class`: whether that factor is `"steady"` or `"rising"`. Women have 2.2 times the odds of
#'   rising.
#' * `support`: a score that is 1.5 lower in the rising class, and 1 higher in women.
#' @examples
#' panel(simulated_ageing, id = "id", own_times = "age")
"simulated_ageing"
