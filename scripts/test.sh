#!/usr/bin/env bash
# Runs the tests that need only cargo, then those that need other programs or the shared data.
# A test that lacks something is skipped and named. With NO_SKIP=1 it fails instead.
# PYTHON= picks the interpreter.
set -euo pipefail
unset MAKEFLAGS MAKELEVEL MFLAGS WORK
cd "$(dirname "$0")/.."

cargo test --release --locked --lib --test '*'

venv=${CARGO_TARGET_DIR:-target}/test-tools/venv
if ! cmp -s tests/external/requirements.txt "$venv/requirements.txt"; then
  if "${PYTHON:-python3}" -m venv "$venv" && "$venv/bin/pip" install --quiet -r tests/external/requirements.txt; then
    cp tests/external/requirements.txt "$venv/"
  else
    echo "SKIPPED all of tests/external: python3 could not install tests/external/requirements.txt" >&2
    [[ -z ${NO_SKIP:-} ]]
    exit
  fi
fi
PYTHONDONTWRITEBYTECODE=1 "$venv/bin/python" -m pytest -q -rs -n 2 --dist worksteal -p no:cacheprovider tests/external
