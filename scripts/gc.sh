#!/usr/bin/env bash
# Drops the parts of merged changesets that have had none for KEEP_DAYS by the feed's clock.
# The wall clock would be wrong after a stall: the feed can still add to what looks old, and a
# fragment would then replace the whole.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

lock_or_leave
# A changeset stays open for up to a day.
keep_days=$(number_setting KEEP_DAYS 3 2)
trash=$stage/tmp/trash
rm -rf -- "$trash"
[[ -s $stage/clock ]] || exit 0
now=$(osmx-query -- "$DB" timestamp)
[[ -n $now ]] || exit 0
limit=$(date -u -d "$now $keep_days days ago" +%FT%TZ)

# The clock has a line "SEQUENCE TIMESTAMP" for each file. Timestamps can go backwards, so only
# the lines before the first young one are old. A line torn by a crash is passed over.
old=$(awk -v limit="$limit" 'NF == 2 && length($2) == 20 { if ($2 > limit) exit; old = $0 } END { print old }' "$stage/clock")
[[ -n $old ]] || exit 0

exec 8>>"$stage/merge.lock"
flock 8
mkdir -p -- "$trash/parts" "$stage/changesets" "$stage/split-adiffs"
list-staged --merged-up-to "${old% *}" -- "$stage" >"$trash/ids"
# Stamps go first, and each folder in one rename. After a kill in between, a changeset is merged
# once more from all its parts; it is never merged from some of them.
(cd "$stage/changesets" && sed 's/$/.adiff.md5/' "$trash/ids" | xargs -r rm -f)
(cd "$stage/split-adiffs" && xargs -r mv -t "$trash/parts" <"$trash/ids")
[[ ! -s $trash/ids ]] || sync -- "$stage/split-adiffs"

if [[ $(head -n 1 -- "$stage/clock") != "$old" ]]; then
  awk -v old="$old" '$0 == old { reached = 1 } reached' "$stage/clock" >"$trash/clock"
  publish "$trash/clock" "$stage/clock"
fi
rm -rf -- "$trash"
