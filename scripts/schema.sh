#!/usr/bin/env bash
# Prints the Rust code for records.capnp. Needs capnp and `cargo install capnpc`.
set -euo pipefail

source=$(cd "$(dirname "$0")/../src/database/osmx/express" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
capnp compile "-orust:$scratch" --src-prefix="$source" "$source/records.capnp"
# The generator assumes that its code is a module at the crate's root.
sed 's/crate::records_capnp/crate::database::osmx::express::records::schema/g' "$scratch/records_capnp.rs"
