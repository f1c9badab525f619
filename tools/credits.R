# Prints the credits of the vendored crates, from the output of `cargo metadata`.
crates <- jsonlite::fromJSON(commandArgs(trailingOnly = TRUE))$packages
crates <- crates[!is.na(crates$source), ]
authors <- vapply(crates$authors, function(names) toString(sub(" *<.*>", "", names)), "")
writeLines(c(
  "longfactor's source package holds these Rust crates in src/rust/vendor.tar.xz, each with its",
  "licence. Their authors hold their copyright.",
  "",
  paste0(
    crates$name,
    " ",
    crates$version,
    " (",
    crates$license,
    "): ",
    ifelse(nzchar(authors), authors, paste("the authors of", crates$name)),
    ifelse(is.na(crates$repository), "", paste0("; ", crates$repository))
  )
))
