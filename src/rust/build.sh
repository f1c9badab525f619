#!/bin/sh
# Builds the engine for src/Makevars, and leaves it in src as the archive named first.
# A second argument is a Rust target. A release tarball has vendor.tar.xz, and builds offline.
set -e
PATH="$PATH:$HOME/.cargo/bin:$USERPROFILE/.cargo/bin"
archive=$1
target=$2
rustc --version

# tools/test names an engine that it has just built from the same sources.
if [ -n "$LONGFACTOR_ENGINE" ]; then
  exec cp "$LONGFACTOR_ENGINE" "$archive"
fi
cd rust

if [ -f vendor.tar.xz ]; then
  # Nothing may be left behind, or written to the user's home.
  trap 'rm -rf vendor target cargo-home' EXIT
  tar -xf vendor.tar.xz
  CARGO_HOME="$PWD/cargo-home"
  export CARGO_HOME
  set -- --offline --config 'source.crates-io.replace-with="vendored"' \
    --config 'source.vendored.directory="vendor"'
else
  set --
fi

cargo build "$@" --release --locked -j 2 --package longfactor --target-dir target \
  ${target:+--target "$target"}
cp "target/$target/release/liblongfactor.a" "../$archive"
