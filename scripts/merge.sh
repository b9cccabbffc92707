#!/usr/bin/env bash
# Runs merge.mk in WORK, and leaves a copy there so that it can be run by hand.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

mkdir -p -- "$WORK"
cmp -s -- "$scripts/../merge.mk" "$WORK/merge.mk" || cp -- "$scripts/../merge.mk" "$WORK/merge.mk"
make --no-print-directory -C "$WORK" -f merge.mk
