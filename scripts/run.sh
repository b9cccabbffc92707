#!/usr/bin/env bash
# The whole pipeline. A long catch-up goes in rounds, each published beside the next.
# A stage that fails ends the run, but only after the others have published what was finished.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

publish() {
  local code=0
  bash "$scripts/merge.sh" --pending || code=1
  [[ -z ${BUCKET:-} ]] || bash "$scripts/upload.sh" || code=1
  return "$code"
}

lock_or_leave
bash "$scripts/import.sh"
failed=0 publishing=''
while :; do
  update=0
  bash "$scripts/update.sh" --one-round || update=$?
  [[ -z $publishing ]] || wait "$publishing" || failed=1
  ((update == 75 && !failed)) || break
  bash "$scripts/gc.sh" --hourly || { failed=1 && break; }
  publish &
  publishing=$!
done
publish || failed=1
bash "$scripts/gc.sh" --hourly || failed=1
if wants_review; then
  # The next run may begin while this one waits for comments.
  exec 9>&-
  unset OSM_ADIFF_LOCKED
  bash "$scripts/review.sh" || failed=1
fi
exit $((update || failed))
