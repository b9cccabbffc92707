#!/usr/bin/env bash
# Usage: backup.sh backup | restore | compact
# Each waits for a run that is at work. Runs that start meanwhile leave at once.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

[[ $1 == compact || -n ${BACKUP:-} ]] || die "set BACKUP= to the backup's folder"
case $1 in
  backup) adiff-backup -- "$WORK" "$DB" "$BACKUP" ;;
  restore) adiff-backup --restore -- "$WORK" "$DB" "$BACKUP" ;;
  compact)
    mkdir -p -- "$stage"
    flock -- "$stage/run.lock" osmx-compact -- "$DB"
    ;;
esac
