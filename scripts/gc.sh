#!/usr/bin/env bash
# Usage: gc.sh [--hourly]
# Drops the parts of merged changesets that have had none for KEEP_DAYS by the feed's clock.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

lock_or_leave
stage-gc --keep-days "$KEEP_DAYS" "$@" -- "$WORK"
