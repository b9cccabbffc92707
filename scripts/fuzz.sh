#!/usr/bin/env bash
# Usage: fuzz.sh PARSER SECONDS
# Runs cargo fuzz on one target of tests/fuzz. Example files in target/fuzz/corpus/PARSER help it.
set -euo pipefail
cd "$(dirname "$0")/.."

[[ -f tests/fuzz/$1.rs ]] || { echo "fuzz.sh: set PARSER= to osm, adiff, small or block" >&2 && exit 1; }
mkdir -p target/fuzz
cp -p tests/fuzz/*.rs target/fuzz
cp -p tests/fuzz/manifest.toml target/fuzz/Cargo.toml
cp Cargo.lock target/fuzz
cargo fuzz run --sanitizer none --fuzz-dir target/fuzz "$1" -- "-max_total_time=$2"
