#!/usr/bin/env bash
# The whole pipeline. A long catch-up goes in rounds, each of which publishes and cleans up.
# A stage that fails ends the run, but only after the others have published what was finished.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

lock_or_leave
bash "$scripts/import.sh"
while :; do
  update=0 failed=0
  bash "$scripts/update.sh" --one-round || update=$?
  bash "$scripts/merge.sh" --pending || failed=1
  [[ -z ${BUCKET:-} ]] || bash "$scripts/upload.sh" || failed=1
  bash "$scripts/gc.sh" --hourly || failed=1
  ((update == 75 && !failed)) || break
done
if wants_review; then
  # The next run may begin while this one waits for comments.
  exec 9>&-
  unset OSM_ADIFF_LOCKED
  bash "$scripts/review.sh" || failed=1
fi
exit $((update || failed))
