#!/usr/bin/env bash
# Usage: targets.sh TARGET
# What each of make's targets does. adiff-init runs this, and sets its variables.
set -euo pipefail
unset MAKEFLAGS MAKELEVEL MFLAGS MAKEOVERRIDES
scripts=${0%/*}
# shellcheck source=scripts/steps.sh
source "$scripts/steps.sh"
# shellcheck source=scripts/update.sh
source "$scripts/update.sh"

# A step that fails ends the run, but only after the others have published what was finished.
run() {
  local failed=0 upload=(--caught-up) cleaning
  lock_run
  if [[ $FOLDER_MODE == following ]]; then
    follow || failed=1
  else
    import
    catch_up publish_round || failed=1 upload=()
    merge --pending || failed=1
    hook || failed=1
  fi
  [[ -z $HAS_BUCKET ]] || adiff-helper stage-upload "${upload[@]}" -- "$WORK" || failed=1
  adiff-helper stage-gc --hourly -- "$WORK" &
  cleaning=$!
  # Gc keeps the lock until it ends. Then the next run may begin, while this one waits for comments.
  unlock_run
  [[ -z $HAS_REVIEW ]] || review || failed=1
  wait "$cleaning" || failed=1
  return "$failed"
}

# Each round's pages are written beside the next round.
follow() {
  local round=0 more publishing='' failed=0
  while :; do
    more=$(adiff-helper stage-fetch --adiffs -- "$WORK" $((round++))) || failed=1
    [[ -z $publishing ]] || wait "$publishing" || failed=1
    [[ -n $more ]] || return "$failed"
    publish_round &
    publishing=$!
  done
}

publish_round() {
  local failed=0
  [[ $FOLDER_MODE == following ]] || merge --pending || failed=1
  hook || failed=1
  [[ -z $HAS_REVIEW ]] || adiff-helper stage-review --no-comments -- "$WORK" || failed=1
  [[ -z $HAS_BUCKET ]] || adiff-helper stage-upload -- "$WORK" || failed=1
  return "$failed"
}

# A range has a working folder of its own, so ranges can run side by side, and a killed one resumes.
backfill() {
  live=$WORK
  WORK=$(adiff-helper stage-backfill -- "$live")
  FOLDER_MODE=backfill DB=$WORK/db.osmx HAS_ONRAMP='' IMPORT_IS_DUE=''
  lock_run
  if [[ -e $WORK/done ]]; then
    say "this range is done; remove $WORK to do it again"
    publish_live
  else
    import
    catch_up hand_over
    hand_over --finished
  fi
}

hand_over() { merge --pending && adiff-helper stage-backfill --hand-over "$@" -- "$WORK" && publish_live; }

publish_live() {
  [[ -z $HAS_REVIEW ]] || adiff-helper stage-review --no-comments --wait -- "$live" || return
  [[ -z $HAS_BUCKET ]] || adiff-helper stage-upload --wait -- "$live"
}

import_or_say() {
  if keeps_database; then
    say "$DB is there already, and is kept; to import again, remove it first"
  else
    import
  fi
}

case $1 in
  run) run ;;
  backfill) backfill ;;
  import) lock_run && import_or_say ;;
  update) lock_run && catch_up : && rm -rf -- "$WORK/stage-data/tmp/update" ;;
  merge) merge --unmerged ;;
  review) review ;;
  upload) adiff-helper stage-upload -- "$WORK" ;;
  gc) lock_run && adiff-helper stage-gc -- "$WORK" ;;
  status) adiff-status -- "$WORK" ;;
  withdraw) adiff-helper stage-withdraw -- "$WORK" ;;
  backup) adiff-backup -- "$WORK" ;;
  restore) adiff-backup --restore -- "$WORK" && { [[ -e $WORK/Makefile ]] || adiff-init -- "$WORK" 2>/dev/null; } ;;
  compact) osmx-compact --work "$WORK" -- "$DB" ;;
esac
