# What a study's code takes from outside itself. Each name is looked up from the function that uses
# it, as R does, so two functions may mean different things by one name.

#' Everything that a study depends on
#' @param study A list with the `cells`, `generate` and `analyse`.
#' @return A list: `values`, which compare equal in another session and are named by variable;
#'   the workspace's `globals`, which a worker lacks; and the attached `packages` in use.
#' @noRd
study_inputs <- function(study) {
  found <- new.env()
  found$values <- found$globals <- found$visited <- list()
  found$packages <- "package:longfactor"
  described <- lapply(study, describe_input, found)
  names(described) <- c(".design", ".generate", ".analyse")
  # A cell may name the function that is to be used.
  named <- possible_names(unlist(Filter(is.character, study$cells), use.names = FALSE))
  lapply(named, follow_name, globalenv(), found, called = TRUE)
  list(
    values = c(described, found$values),
    globals = found$globals,
    packages = sub("^package:", "", rev(intersect(search(), found$packages)))
  )
}

#' A value as plain lists and vectors, while the variables that it uses are added to `found`
#' @param value Any object.
#' @param found An environment, as `study_inputs()` makes it.
#' @noRd
describe_input <- function(value, found) {
  if (is.environment(value)) {
    return(describe_environment(as.environment(value), found))
  }
  if (is.function(value) || is.language(value)) {
    follow_names(value, environment(value) %||% emptyenv(), found)
    exact <- c("keepNA", "keepInteger", "niceNames", "showAttributes", "digits17")
    return(deparse(value, control = exact))
  }
  if (inherits(value, "longfactor_fit")) {
    value$data_origin <- NULL
  }
  if (is.data.frame(value) || is_scores(value)) {
    return(hash_study_data(value, found))
  }
  extras <- attributes(value)
  if (isS4(value) && inherits(value, c("lavaan", "MxModel"))) {
    # These record how long a fit took, which differs on every run.
    extras[c("timing", "output", "runstate")] <- NULL
  }
  content <- if (is.list(value)) {
    lapply(unname(unclass(value)), describe_input, found)
  } else if (is.atomic(value)) {
    `attributes<-`(value, NULL)
  }
  if (is.null(extras)) {
    return(content)
  }
  extras <- extras[sort(names(extras), method = "radix")]
  list(content, lapply(extras, describe_input, found))
}

#' A hash of a table's values, so that a checkpoint detects a change without storing them
#' @param data A data frame or scores.
#' @param inputs An environment, as `study_inputs()` makes it.
#' @noRd
hash_study_data <- function(data, inputs) {
  # Another machine may round the last digits differently.
  normalize <- function(x) if (is.double(x)) signif(x, 8L) else c(x)
  description <- describe_input(c(unclass(data), list(rownames(data))), inputs)
  rlang::hash(rapply(description, normalize, how = "replace"))
}

#' @param home An environment that is used as a value, such as a set of settings.
#' @inheritParams describe_input
#' @noRd
describe_environment <- function(home, found) {
  if (identical(home, topenv(home, NULL)) || identical(home, emptyenv())) {
    return(environmentName(home))
  }
  if (first_visit(home, found)) {
    names <- sort(names(home), method = "radix")
    lapply(stats::setNames(nm = names), function(name) {
      describe_input(read_variable(name, home), found)
    })
  }
}

#' Whether something is met for the first time, which ends the walk round a cycle
#' @param what An environment, or a list of one and a name in it.
#' @inheritParams describe_input
#' @noRd
first_visit <- function(what, found) {
  new <- !any(vapply(found$visited, identical, NA, what))
  if (new) {
    found$visited <- c(found$visited, list(what))
  }
  new
}

#' A variable's value; `NULL` for an argument that was not given
#' @param name A string.
#' @param home An environment.
#' @noRd
read_variable <- function(name, home) {
  code <- if (name == "...") as.call(list(list, quote(...))) else as.name(name)
  tryCatch(eval(code, home), error = function(error) NULL)
}

#' Add the variables and functions that some code uses to `found`
#' @param code A function or an expression.
#' @param from The environment in which it looks them up.
#' @inheritParams describe_input
#' @noRd
follow_names <- function(code, from, found) {
  if (isNamespace(from) || identical(from, emptyenv())) {
    return()
  }
  used <- free_names(code)
  # A function may also be reached through its name in quotes, or as a method.
  workspace <- sort(names(globalenv()), method = "radix")
  methods <- workspace[sub("[.][^.]*$", "", workspace) %in% used$functions]
  lapply(used$variables, follow_name, from, found)
  lapply(unique(c(used$functions, used$strings, methods)), follow_name, from, found, called = TRUE)
}

#' @param name A string.
#' @param called A flag: whether only a function will do.
#' @inheritParams follow_names
#' @noRd
follow_name <- function(name, from, found, called = FALSE) {
  home <- find_home(name, from, called)
  place <- if (!is.null(home)) search()[vapply(search_path(), identical, NA, home)]
  if (any(startsWith(paste(place), "package:"))) {
    found$packages <- union(found$packages, place)
  } else if (!is.null(home) && name != ".Random.seed" && first_visit(list(home, name), found)) {
    value <- read_variable(name, home)
    if (length(place) > 0L) {
      found$globals[name] <- list(value)
    }
    if (is.language(value) && !inherits(value, "formula")) {
      follow_names(value, from, found)
    }
    described <- stats::setNames(list(describe_input(value, found)), name)
    found$values <- c(found$values, described)
  }
}

search_path <- function() {
  lapply(seq_along(search()), as.environment)
}

#' The environment that holds a name; `NULL` if there is none, or it is inside a package
#' @inheritParams follow_name
#' @noRd
find_home <- function(name, from, called) {
  while (!identical(from, emptyenv())) {
    held <- exists(name, from, inherits = FALSE)
    if (held && (!called || is.function(read_variable(name, from)))) {
      packaged <- isNamespace(from) || startsWith(environmentName(from), "imports:")
      return(if (!packaged) from)
    }
    from <- parent.env(from)
  }
}

#' Give a worker the workspace's variables until the caller returns
#' @param study A list with the `globals`, and the `session` that they come from.
#' @param frame An environment.
#' @noRd
lend_globals <- function(study, frame = parent.frame()) {
  if (!identical(study$session, session_key())) {
    has <- function(name) {
      identical(get0(name, globalenv(), ifnotfound = frame), study$globals[[name]])
    }
    lacking <- study$globals[!vapply(names(study$globals), has, NA)]
    rlang::local_bindings(!!!lacking, .env = globalenv(), .frame = frame)
  }
}

session_key <- function() {
  paste(Sys.getpid(), tempdir())
}
