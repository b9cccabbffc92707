#!/usr/bin/env bash
# Prints how the pipeline stands. With MAX_LAG it fails if something is late.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

split_flags FETCH_FLAGS
flags+=(--format "$FORMAT" ${FEED:+--feed "$FEED"} ${OUTPUT:+--output "$OUTPUT"} ${MAX_LAG:+--max-lag "$MAX_LAG"})
[[ -z $CHANGESET_FEED ]] || ! wants_review || flags+=(--comments)
adiff-status "${flags[@]}" -- "$WORK" "$DB"
