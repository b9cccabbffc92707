#!/usr/bin/env bash
# The whole pipeline. A long catch-up goes in rounds, each published beside the next.
# A stage that fails ends the run, but only after the others have published what was finished.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

# A changeset that cannot be merged holds up nothing else, so only an upload that fails gives 1.
publish() {
  local code=0
  bash "$scripts/merge.sh" --pending || code=2
  if [[ -n ${1:-} ]] && wants_review; then bash "$scripts/review.sh" --round || code=2; fi
  [[ -z $BUCKET ]] || stage-remote "${remote[@]}" -- "$WORK" || code=1
  return "$code"
}

remote_flags
lock_or_leave
[[ -e $DB ]] || bash "$scripts/import.sh"
failed=0 publishing=''
while :; do
  update=0 published=0
  bash "$scripts/update.sh" --one-round || update=$?
  [[ -z $publishing ]] || wait "$publishing" || published=$? failed=1
  ((update == 75 && published != 1)) || break
  bash "$scripts/gc.sh" --hourly || { failed=1 && break; }
  publish --round &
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
