#!/usr/bin/env bash
# Publishes each changeset of HISTORY that begins at FROM or later, and before TO.
# A range has a working folder of its own, so ranges can run side by side, and a killed one resumes.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

[[ -n ${HISTORY:-} && -n ${FROM:-} ]] || die "set HISTORY= to a full-history file and FROM= to a date"
[[ -f $HISTORY && -r $HISTORY ]] || die "$HISTORY: is no readable file; check HISTORY="
# The size and both ends tell two histories of one name apart, without reading all of the planet's.
# Another area is another range too.
area_flags
identity=$({
  stat -Lc %s -- "$HISTORY" && head -c 8M -- "$HISTORY" && tail -c 8M -- "$HISTORY"
  echo "${zone[@]}" && { [[ ! -f ${AREA:-} ]] || cat -- "$AREA"; }
} | sha256sum)
range=${HISTORY##*/}_${identity:0:12}_${FROM}_${TO:-end}_${CONTEXT:-geometry}
live_stage=$stage published=$bucket/changesets
WORK=$WORK/backfill/${range//[^A-Za-z0-9._-]/-}
stage=$WORK/stage-data merged=$WORK/bucket-data/changesets replay=$WORK/replay
lock_or_leave
if [[ -e $WORK/done ]]; then
  say "this range is done; remove $WORK to do it again"
  exit 0
fi

split_flags REPLAY_FLAGS
[[ -d $replay ]] ||
  osh-replay "${flags[@]}" --from "$FROM" ${TO:+--to "$TO"} --whole-changesets --edits 50000 -- "$HISTORY" "$replay"
# The packed layout's node metadata makes an adiff the same wherever the range, and so the feed, is cut.
export DB='' BASE=$replay/base.osm.pbf FEED=$replay/replication ONLY_CHANGESETS=$replay/changesets.txt
export ONRAMP=no SUMMARY=no REVIEW=no
export IMPORT_FLAGS="--packed ${IMPORT_FLAGS:-}" KEEP_DAYS=$(($(<"$replay/longest-days.txt") + 2))

# The merged changesets, but for those in the file $1.
merged_except() { find "$merged" -name '*.adiff' -printf '%f\n' | cut -d . -f 1 | { grep -vxFf "$1" || :; }; }

# Publishes the changesets whose ids come on stdin. With --ignore-existing they replace no file.
hand_over() {
  cat >"$WORK/ready"
  if [[ -n ${BUCKET:-} ]]; then
    bash "$scripts/upload.sh" --changesets "$WORK/ready" "$@"
  else
    mkdir -p -- "$published"
    while read -r id; do
      [[ ! -e $merged/$id.adiff || ($# != 0 && -e $published/$id.adiff) ]] || printf '%s\0' "$merged/$id.adiff"
    done <"$WORK/ready" | xargs -r0 mv -ft "$published" --
  fi
}

bash "$scripts/import.sh"
mkdir -p -- "$merged"
publishing=''
while :; do
  update=0
  BATCH=${BATCH:-1} bash "$scripts/update.sh" --one-round || update=$?
  [[ -z $publishing ]] || wait "$publishing"
  ((update == 0 || update == 75)) || exit "$update"
  ((update == 75)) || break
  {
    bash "$scripts/merge.sh" --pending
    # Safe beside the update, since KEEP_DAYS outlasts every changeset of the range.
    bash "$scripts/gc.sh"
    # What is still staged may grow.
    merged_except <(list-staged -- "$stage" && cat -- "$replay/open.txt") | hand_over
  } &
  publishing=$!
done
bash "$scripts/merge.sh" --pending
merged_except "$replay/open.txt" | hand_over
# These may go on past the history's end, so whatever the live pipeline has of them is better.
list-staged --unseen "$replay/open.txt" -- "$live_stage" | hand_over --ignore-existing

say "$(($(wc -l <"$replay/changesets.txt") - 1)) changesets begin from $FROM to ${TO:-the end};" \
  "$(wc -l <"$replay/open.txt") of them may have been open at the history's end, and replace no file"
sync --file-system -- "$WORK"
touch -- "$WORK/done"
rm -rf -- "$replay" "$WORK"/{db.osmx*,ready,bucket-data} "$stage"/{changesets,split-adiffs}
