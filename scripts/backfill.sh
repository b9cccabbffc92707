#!/usr/bin/env bash
# Publishes each changeset of HISTORY that begins at FROM or later, and before TO.
# A range has a working folder of its own, so ranges can run side by side, and a killed one resumes.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"
shopt -s extglob

[[ -n $HISTORY && -n $FROM ]] || die "set HISTORY= to a full-history file and FROM= to a date"
[[ -f $HISTORY && -r $HISTORY ]] || die "$HISTORY: is no readable file; check HISTORY="
# The size and both ends tell two histories of one name apart, without reading all of the planet's.
# Another area is another range too.
area_flags
identity=$({
  stat -Lc %s -- "$HISTORY" && head -c 8M -- "$HISTORY" && tail -c 8M -- "$HISTORY"
  echo "${zone[@]}" && { [[ ! -f $AREA || $AREA == "$DB" ]] || cat -- "$AREA"; }
} | sha256sum)
range=${HISTORY##*/}_${identity:0:12}_${FROM}_${TO:-end}_$CONTEXT
live=$WORK
WORK=$WORK/backfill/${range//[^A-Za-z0-9._-]/-}
stage=$WORK/stage-data replay=$WORK/replay
lock_or_leave
if [[ -e $WORK/done ]]; then
  say "this range is done; remove $WORK to do it again"
  exit 0
fi

# Nothing in here is synced, so after a restart of the machine the range begins again.
boot=$(</proc/sys/kernel/random/boot_id)
if [[ ! -e $WORK/boot || $(<"$WORK/boot") != "$boot" ]]; then
  rm -rf -- "$replay" "$WORK"/{db.osmx*,bucket-data} "${stage:?}"/!(*.lock)
  mkdir -p -- "$stage/tmp"
  echo "$boot" >"$WORK/boot"
fi
export OSM_ADIFF_VOLATILE=yes

split_flags REPLAY_FLAGS
[[ " ${flags[*]}" =~ \ --edits[\ =] ]] || flags+=(--edits 50000)
[[ -d $replay ]] ||
  osh-replay "${flags[@]}" --from "$FROM" ${TO:+--to "$TO"} --whole-changesets -- "$HISTORY" "$replay"
remote_flags
review=()
! wants_review || review_flags
# Of the live import's options, only the memory is about the machine and not about its snapshot.
split_flags IMPORT_FLAGS
[[ " ${flags[*]}" =~ \ --memory[\ =][0-9]+ ]] || :
# The packed layout's node metadata makes an adiff the same wherever the range, and so the feed, is cut.
export IMPORT_FLAGS_WORDS="--packed${BASH_REMATCH[0]:-}" FETCH_FLAGS_WORDS='' BUCKET='' ONRAMP=no SUMMARY=no REVIEW=no
export DB=$WORK/db.osmx BASE=$replay/base.osm.pbf FEED=$replay/replication ONLY_CHANGESETS=$replay/changesets.txt
export KEEP_DAYS=$(($(<"$replay/longest-days.txt") + 2))

hand_over() {
  local -x OSM_ADIFF_VOLATILE=''
  stage-remote --hand-over "$WORK" ${review:+--review} "${remote[@]}" "$@" -- "$live"
  ((${#review[@]} > 0)) || return 0
  stage-review "${review[@]}" -- "$live"
  ((${#remote[@]} == 0)) || stage-remote --wait "${remote[@]}" -- "$live"
}

bash "$scripts/import.sh"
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
    hand_over
  } &
  publishing=$!
done
bash "$scripts/merge.sh" --pending
hand_over --finished

sync --file-system -- "$WORK"
: >"$WORK/done"
rm -rf -- "$replay" "$WORK"/{db.osmx*,bucket-data} "$stage"/{changesets,split-adiffs}
