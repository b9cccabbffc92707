#!/usr/bin/env bash
# Usage: process.sh OSC SEQUENCE TIMESTAMP URL
# Publishes the adiffs of one change file, and only then commits it to the database: afterwards the
# "before" picture is gone. Until stage-commit, running this again writes the same bytes again.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

osc=$1 sequence=$2 timestamp=$3 url=$4
lock_or_leave
drafts=$stage/tmp
area_flags

adiff() {
  augment --context "$CONTEXT" --sequence "$sequence" --timestamp "$timestamp" --quiet "$@" -- "$DB" "$osc"
}

# A finished adiff. A changeset's parts are cut to the area only once they are merged.
gzipped_adiff() {
  if [[ -z $AREA ]]; then adiff "$@" --gzip; else adiff "$@" | adiff-filter "${area[@]}" --gzip; fi
}

publish() {
  trap wait EXIT
  # A backfill names its changesets, and has no per-file adiffs.
  per_file=()
  if [[ -z ${ONLY_CHANGESETS:-} ]]; then
    gzipped_adiff --by file >"$drafts/file.adiff" 2>"$drafts/file.log" &
    per_file=(--adiff "$drafts/file.adiff")
  elif [[ -f ${url%.osc.gz}.changesets.txt ]]; then
    # The range's whole list may have millions.
    ONLY_CHANGESETS=${url%.osc.gz}.changesets.txt
  fi
  adiff --by changeset --allow-anonymous ${ONLY_CHANGESETS:+--only "$ONLY_CHANGESETS"} |
    split-adiff --gzip --stage "$sequence" -- "$stage" >"$drafts/parts"
  ((${#per_file[@]} == 0)) || wait "$!" || { cat -- "$drafts/file.log" >&2 && exit 1; }

  if [[ $ONRAMP == yes ]]; then
    gzipped_adiff --by version --fill-metadata --url "$url" >"$drafts/onramp.adiff"
    onramp-publish --max-gap "$ONRAMP_GAP" -- "$drafts/onramp.adiff" "$stage" "$bucket/onramp"
  fi

  stage-commit "${per_file[@]}" -- "$WORK" "$drafts/parts" "$sequence" "$timestamp"
}

{ publish; echo commit; } | osmx-apply --wait -- "$DB" "$osc" "$sequence" "$timestamp"
