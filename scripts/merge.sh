#!/usr/bin/env bash
# Usage: merge.sh [--pending]
# Runs merge.mk in WORK, and leaves a copy there so that it can be run by hand. Then it publishes the
# index. With --pending, only the changesets that recent files added to are weighed.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

# Past this many changesets, one process for all is much faster than one for each.
backlog=200
select=${1:---unmerged}
failed=0

make_folder "$bucket/changesets"
[[ -e $WORK/merge.mk && $(<"$scripts/../merge.mk") == "$(<"$WORK/merge.mk")" ]] || cp -- "$scripts/../merge.mk" "$WORK/merge.mk"
cd -- "$WORK"
unmerged=$(list-staged "$select" stage-data)
mapfile -t changesets < <(printf %s "$unmerged")
if ((${#changesets[@]} > backlog)); then
  printf '%s\n' "$unmerged" | merge-staged stage-data bucket-data/changesets || failed=1
elif ((${#changesets[@]} > 0)); then
  make --silent --jobs "$OSM_ADIFF_CORES" -f merge.mk SELECT="$select" || failed=1
fi
stage-index .
exit "$failed"
