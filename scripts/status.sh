#!/usr/bin/env bash
# Prints how the pipeline stands. Without FEED, it asks the feed of the last run.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

[[ -n ${FEED:-} || ! -r $stage/feed ]] || FEED=$(<"$stage/feed")
split_flags FETCH_FLAGS
adiff-status "${flags[@]}" --format "${FORMAT:-text}" ${FEED:+--feed "$FEED"} ${OUTPUT:+--output "$OUTPUT"} -- "$WORK" "$DB"
