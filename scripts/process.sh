#!/usr/bin/env bash
# Usage: process.sh OSC SEQUENCE TIMESTAMP URL
# Publishes the adiffs of one change file, and only then commits it to the database: afterwards the
# "before" picture is gone. Until stage-commit, running this again writes the same bytes again.
# update.sh sources this for the function.

adiff() {
  augment --context "$CONTEXT" --sequence "$sequence" --timestamp "$timestamp" --quiet "$@" -- "$DB" "$osc"
}

# A finished adiff. A changeset's parts are cut to the area only once they are merged.
gzipped_adiff() {
  if [[ -z $AREA ]]; then adiff "$@" --gzip; else adiff "$@" | adiff-filter "${area[@]}" --gzip; fi
}

publish() {
  local drafts=$stage/tmp per_file=() only=${ONLY_CHANGESETS:-}
  # A backfill names its changesets, and has no per-file adiffs. Its whole list may have millions.
  local lists=${only:+${url%.osc.gz}} whole=()
  [[ -z $lists || ! -f $lists.changesets.txt ]] || only=$lists.changesets.txt
  [[ -z $lists || ! -f $lists.whole.txt ]] || whole=(--whole "$lists.whole.txt")
  [[ -n $only ]] || per_file=(--adiff "$drafts/file.adiff")
  local beside=''
  if [[ -z $only && -n $is_large ]]; then
    gzipped_adiff --by file >"$drafts/file.adiff"
  elif [[ -z $only ]]; then
    gzipped_adiff --by file >"$drafts/file.adiff" 2>"$drafts/file.log" &
    beside=$!
  fi
  adiff --by changeset --allow-anonymous ${only:+--only "$only"} |
    split-adiff --gzip --stage "$sequence" "${whole[@]}" -- "$stage" >"$drafts/parts"
  [[ -z $beside ]] || wait "$beside" || { cat -- "$drafts/file.log" >&2 && exit 1; }

  if [[ $ONRAMP == yes ]]; then
    gzipped_adiff --by version --fill-metadata --url "$url" >"$drafts/onramp.adiff"
    onramp-publish --max-gap "$ONRAMP_GAP" -- "$drafts/onramp.adiff" "$stage" "$bucket/onramp"
  fi
  stage-commit "${per_file[@]}" -- "$WORK" "$drafts/parts" "$sequence" "$timestamp"
}

process() {
  local osc=$1 sequence=$2 timestamp=$3 url=$4 is_large=''
  # Each tool holds the whole file, so on a large one, as a day of the planet's, they take turns.
  (($(stat -Lc %s -- "$osc") < 10000000)) || is_large=yes
  if [[ -n $is_large ]]; then
    publish
    osmx-apply -- "$DB" "$osc" "$sequence" "$timestamp"
  else
    { trap wait EXIT; publish; echo commit; } | osmx-apply --wait -- "$DB" "$osc" "$sequence" "$timestamp"
  fi
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
  # shellcheck source=scripts/common.sh
  source "${0%/*}/common.sh"
  lock_or_leave
  area_flags
  process "$@"
fi
