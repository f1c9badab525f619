#' Run a simulation study
#'
#' Generates and analyses data for each row of a design, many times over. The work goes wherever
#' [future::plan()] sends it: this session, other cores, or a cluster's queue.
#'
#' @details
#' Each replication has a random stream of its own, so results depend on the seed and never on the
#' plan. With several workers, each fits on one thread. Your functions see the same variables as
#' when you call them yourself; a worker in another session gets copies of those that they name.
#'
#' With a `checkpoint`, every finished block of work is saved, and the same call takes up where it
#' stopped; so does one with more `replications`. The folder remembers the design, the seed, the two
#' functions, and every variable and function of yours that they use, including what lists and
#' environments hold. It refuses any other study, and names what has changed. It cannot see a change
#' in a file that your functions read, in a package, or in a variable that they fetch with [get()].
#' If a block cannot be saved, as on a full disk, the study stops with an error, and the blocks that
#' were saved before stay usable.
#'
#' @param design A data frame with a row for each cell, such as [expand.grid()] makes.
#' @param generate A function of one cell, as a list, that returns its data.
#' @param analyse A function of the data and the cell. It returns a data frame, a named vector or
#'   list, or a fit, which stands for its `glance()`.
#' @param replications How many data sets to analyse for each row of the design, as a whole number.
#' @param seed A whole number. By default the checkpoint's, or else one from R's random numbers.
#' @param checkpoint A string: a folder for finished work. By default nothing is saved.
#' @param block A number: about how many seconds of work a worker gets at a time. Raise it for a
#'   queue.
#' @param ... Not used.
#' @return A data frame with the design's columns, `cell`, `replication`, the results, and the text
#'   of any `warning` and `error`. A failed replication is one row. `attr(x, "seed")` is the seed.
#' @seealso [population()], [power_analysis()] and `vignette("simulation-studies", "longfactor")`.
#' @examples
#' truth <- population("f =~ 1*a + 0.8*b + 0.8*c + 0.6*d")
#' results <- run_study(
#'   data.frame(n = c(50, 200)),
#'   generate = function(cell) simulate(truth, n = cell$n)[[1]],
#'   analyse = function(data, cell) fit_sem("f =~ a + b + c + d", data),
#'   replications = 20,
#'   seed = 1
#' )
#' aggregate(cbind(chisq, boundary) ~ n, results, mean)
#' @export
run_study <- function(
  design,
  generate,
  analyse,
  replications,
  ...,
  seed = NULL,
  checkpoint = NULL,
  block = 10
) {
  check_given(
    !c(
      design = missing(design),
      generate = missing(generate),
      analyse = missing(analyse),
      replications = missing(replications)
    )
  )
  check_no_more(...)
  check_design(design, generate, analyse)
  check_count(replications, "replications", 1L, 1e7 %/% nrow(design))
  check_number(block, "block", 0, 1e6)
  if (!is.null(seed)) {
    check_count(seed, "seed", -.Machine$integer.max)
  }
  cells <- lapply(design, function(column) if (is.factor(column)) paste(column) else column)
  study <- list(cells = cells, generate = generate, analyse = analyse)
  needs <- study_inputs(study)
  saved <- open_checkpoint(checkpoint, needs$values, seed)
  on.exit(close_checkpoint(checkpoint, needs$values, study_inputs(study)$values))
  # Tasks go through every cell before the next replication, so more of them only adds tasks.
  tasks <- nrow(design) * replications
  blocks <- run_blocks(
    setdiff(seq_len(tasks), unlist(lapply(saved$blocks, `[[`, ".task"))),
    task_seeds(saved$seed, tasks),
    study,
    needs,
    block,
    function(found) save_block(checkpoint, found)
  )
  structure(study_table(design, c(saved$blocks, blocks), tasks), seed = saved$seed)
}

#' @inheritParams run_study
#' @noRd
check_design <- function(design, generate, analyse) {
  if (!is.data.frame(design) || any(dim(design) == 0L) || any(lengths(lapply(design, dim)) > 0L)) {
    refuse("bad_argument", "{.arg design} must be a data frame with a row for each cell.")
  }
  if (!is.function(generate) || !is.function(analyse)) {
    refuse("bad_argument", "{.arg generate} and {.arg analyse} must be functions.")
  }
}

#' A list with a state of L'Ecuyer's generator for each task
#' @param seed A whole number.
#' @param tasks A count.
#' @noRd
task_seeds <- function(seed, tasks) {
  keep_random_state()
  set.seed(seed, "L'Ecuyer-CMRG", "Inversion", "Rejection")
  state <- globalenv()$.Random.seed
  vapply(seq_len(tasks), function(task) state <<- parallel::nextRNGStream(state), state)
}

#' Put R's random numbers, and their kind, back when the caller returns
#' @param frame An environment.
#' @noRd
keep_random_state <- function(frame = parent.frame()) {
  kinds <- RNGkind()
  withr::local_preserve_seed(frame)
  withr::defer(suppressWarnings(RNGkind(kinds[1L], kinds[2L], kinds[3L])), frame)
}

#' Hand blocks of tasks to the plan, and collect each as it ends
#' @param pending An integer vector of tasks.
#' @param seeds An integer matrix, as `task_seeds()` returns it.
#' @param study A list with the `cells`, `generate` and `analyse`.
#' @param needs A list with their `globals` and `packages`.
#' @param seconds A number: a block's intended length.
#' @param keep A function of a finished block.
#' @noRd
run_blocks <- function(pending, seeds, study, needs, seconds, keep) {
  workers <- min(future::nbrOfWorkers(), 1000L)
  study$threads <- if (workers > 1L) 1L else getOption("longfactor.threads")
  # future would put every function's variables into one environment, where they hide each other.
  study[c("globals", "session")] <- list(needs$globals, session_key())
  bar <- cli::cli_progress_bar("Replications", total = length(pending))
  running <- blocks <- list()
  spent <- finished <- 0
  while (length(pending) + length(running) > 0L) {
    if (length(pending) > 0L && length(running) < workers) {
      size <- min(seconds * finished / max(spent, 1e-3), 4 * finished, length(pending) / workers)
      tasks <- utils::head(pending, max(1, ceiling(size)))
      pending <- pending[-seq_along(tasks)]
      call <- as.call(list(run_block, study, tasks, seeds[, tasks, drop = FALSE]))
      running <- c(
        running,
        future::future(
          call,
          substitute = FALSE,
          globals = FALSE,
          packages = needs$packages,
          seed = NULL
        )
      )
      next
    }
    done <- vapply(running, future::resolved, NA)
    for (found in lapply(running[done], future::value)) {
      keep(found$columns)
      blocks[[length(blocks) + 1L]] <- found$columns
      spent <- spent + found$seconds
      finished <- finished + length(unique(found$columns$.task))
      cli::cli_progress_update(set = finished, id = bar)
    }
    running <- running[!done]
    Sys.sleep(if (any(done)) 0 else 0.01)
  }
  blocks
}
