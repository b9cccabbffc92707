#!/usr/bin/env bash
# Publishes each changeset of HISTORY that begins at FROM or later, and before TO.
# A range has a working folder of its own, so ranges can run side by side, and a killed one resumes.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

[[ -n ${HISTORY:-} && -n ${FROM:-} ]] || die "set HISTORY= to a full-history file and FROM= to a date"
range=${HISTORY##*/}_${FROM}_${TO:-end}_${CONTEXT:-geometry}
published=$bucket/changesets
WORK=$WORK/backfill/${range//[^A-Za-z0-9._-]/-}
stage=$WORK/stage-data
lock_or_leave
if [[ -e $WORK/done ]]; then
  say "this range is done; remove $WORK to do it again"
  exit 0
fi

replay=$WORK/replay
[[ -d $replay ]] ||
  osh-replay --from "$FROM" ${TO:+--to "$TO"} --whole-changesets --edits 50000 -- "$HISTORY" "$replay"
longest_days=$(sed -n '1s/[^0-9]//gp' "$replay/changesets.txt")

# Node metadata makes an adiff the same wherever the range, and so the feed, is cut.
DB='' BASE=$replay/base.osm.pbf FEED=$replay/replication ONLY_CHANGESETS=$replay/changesets.txt \
  IMPORT_FLAGS="--node-metadata ${IMPORT_FLAGS:-}" KEEP_DAYS=$((longest_days + 2)) ONRAMP=no \
  bash "$scripts/run.sh"

mkdir -p -- "$published"
find "$WORK/bucket-data/changesets" -name '*.adiff' -exec mv -ft "$published" {} +
sync --file-system -- "$published"
publish_lines "$WORK/done" "$(($(wc -l <"$replay/changesets.txt") - 1)) changesets"
rm -rf -- "$replay" "$WORK"/db.osmx* "$WORK/bucket-data" "$stage"/{changesets,split-adiffs,clock}
say "published $(<"$WORK/done") from $FROM to ${TO:-the end}"
