#!/usr/bin/env bash
# Brings the summaries and the review pages up to date, and uploads them if BUCKET is set.
# It has a lock of its own, so that a slow changeset feed never holds up the adiffs.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

wants_review || die "set SUMMARY=yes or REVIEW=yes"
days=$(number_setting REVIEW_DAYS 7 1)
options=(--days "$days" "--filter=${REVIEW_FILTER:-}" ${TILES:+"--tiles=$TILES"} ${TILES_CREDIT:+"--credit=$TILES_CREDIT"})
! is_on SUMMARY no || options+=(--summaries)
! is_on REVIEW no || options+=(--pages)
mkdir -p -- "$stage"
exec 6>>"$stage/review.lock"
try_lock 6 "another review is busy in $WORK"

if [[ -n ${CHANGESET_FEED:-} ]]; then
  # FETCH_FLAGS may hold the other feed's secrets.
  stage-comments --retries 0 -- "$WORK" "$CHANGESET_FEED" || say "going on without new comments"
fi
stage-review "${options[@]}" -- "$WORK"
[[ -z ${BUCKET:-} ]] || bash "$scripts/upload.sh"
