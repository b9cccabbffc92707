#!/usr/bin/env bash
# Usage: process.sh OSC SEQUENCE TIMESTAMP URL
# Publishes the adiffs of one change file, and only then applies it: afterwards the "before"
# picture is gone. Until that commit, running this again writes the same bytes again.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

osc=$1 sequence=$2 timestamp=$3 url=$4
lock_or_leave
drafts=$stage/tmp
trap wait EXIT

apply() {
  echo "$sequence $timestamp" >>"$stage/clock"
  osmx-apply -- "$DB" "$osc" "$sequence" "$timestamp"
}

adiff() {
  augment --context "${CONTEXT:-geometry}" --sequence "$sequence" --timestamp "$timestamp" "$@" -- "$DB" "$osc"
}

# A changeset that the snapshot already has part of would be a fragment, so it is left out.
if [[ -e $stage/replay-until ]]; then
  dumped=$(<"$stage/replay-until")
  overlap=()
  [[ ! $timestamp > $dumped ]] || overlap=(--until "$dumped")
  touch -- "$stage/left-out"
  osc-changesets "${overlap[@]}" -- "$osc" | sort -nu -- - "$stage/left-out" >"$drafts/left-out"
  publish "$drafts/left-out" "$stage/left-out"
  [[ $timestamp > $dumped ]] || { apply; exit; }
fi

selection=()
[[ ! -s $stage/left-out ]] || selection+=(--except "$stage/left-out")
[[ -z ${ONLY_CHANGESETS:-} ]] || selection+=(--only "$ONLY_CHANGESETS")

per_file=
if [[ -z ${ONLY_CHANGESETS:-} ]]; then
  adiff --by file --gzip --quiet >"$drafts/file.adiff" 2>"$drafts/file.log" &
  per_file=$!
fi
adiff --by changeset --allow-anonymous --quiet "${selection[@]}" |
  split-adiff --gzip --stage "$sequence" -- "$stage" >/dev/null

if [[ -n $per_file ]]; then
  wait "$per_file" || { cat -- "$drafts/file.log" >&2 && exit 1; }
  publish "$drafts/file.adiff" "$bucket/replication/minute/$sequence.adiff"
  publish_lines "$bucket/replication/minute/state.txt" "sequenceNumber=$sequence" "timestamp=${timestamp//:/\\:}"
fi

if is_on ONRAMP no; then
  adiff --by version --fill-metadata --url "$url" --gzip --quiet >"$drafts/onramp.adiff"
  onramp-publish --max-gap "${ONRAMP_GAP:-1440}" -- "$drafts/onramp.adiff" "$stage" "$bucket/onramp"
fi

apply
[[ ! -e $stage/replay-until ]] || rm -- "$stage/replay-until"
