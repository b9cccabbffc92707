#!/usr/bin/env bash
# Usage: gc.sh [--hourly]
# Drops the parts of merged changesets that have had none for KEEP_DAYS by the feed's clock.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

lock_or_leave
keep_days=$(number_setting KEEP_DAYS 3 2)
stage-gc --keep-days "$keep_days" "$@" -- "$WORK"
