#!/usr/bin/env bash
# Usage: backup.sh backup | restore | compact
# Each waits for a run that is at work. Runs that start meanwhile leave at once.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

[[ $1 == compact || -n $BACKUP ]] || die "set BACKUP= to the backup's folder or rclone remote"
remote_flags
case $1 in
  backup) adiff-backup "${rclone[@]}" ${AREA:+"--area=$AREA"} ${WATCHES:+"--watches=$WATCHES"} -- "$WORK" "$DB" "$BACKUP" ;;
  restore) adiff-backup "${rclone[@]}" --restore -- "$WORK" "$DB" "$BACKUP" ;;
  compact) osmx-compact --work "$WORK" -- "$DB" ;;
esac
