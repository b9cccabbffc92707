#!/usr/bin/env bash
# Usage: process.sh OSC SEQUENCE TIMESTAMP URL
# Publishes the adiffs of one change file, and only then applies it: afterwards the "before"
# picture is gone. Until stage-commit, running this again writes the same bytes again.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

osc=$1 sequence=$2 timestamp=$3 url=$4
lock_or_leave
drafts=$stage/tmp
trap wait EXIT

adiff() {
  augment --context "${CONTEXT:-geometry}" --sequence "$sequence" --timestamp "$timestamp" --quiet "$@" -- "$DB" "$osc"
}

# A backfill names its changesets, and has no per-file adiffs.
per_file=()
if [[ -z ${ONLY_CHANGESETS:-} ]]; then
  adiff --by file --gzip >"$drafts/file.adiff" 2>"$drafts/file.log" &
  per_file=(--adiff "$drafts/file.adiff")
fi
adiff --by changeset --allow-anonymous ${ONLY_CHANGESETS:+--only "$ONLY_CHANGESETS"} |
  split-adiff --gzip --stage "$sequence" -- "$stage" >"$drafts/parts"
((${#per_file[@]} == 0)) || wait "$!" || { cat -- "$drafts/file.log" >&2 && exit 1; }

if is_on ONRAMP no; then
  adiff --by version --fill-metadata --url "$url" --gzip >"$drafts/onramp.adiff"
  onramp-publish --max-gap "${ONRAMP_GAP:-1440}" -- "$drafts/onramp.adiff" "$stage" "$bucket/onramp"
fi

stage-commit "${per_file[@]}" -- "$WORK" "$drafts/parts" "$sequence" "$timestamp"
osmx-apply -- "$DB" "$osc" "$sequence" "$timestamp"
