#!/usr/bin/env bash
# Usage: review.sh [--round]
# Brings the summaries and the site up to date, and uploads them if BUCKET is set. With --round,
# as during a catch-up, it neither waits for comments nor uploads.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

wants_review || die "set SUMMARY=yes or REVIEW=yes"
review_flags
make_folder "$stage"

if [[ -n $CHANGESET_FEED && -z ${1:-} ]]; then
  # FETCH_FLAGS may hold the other feed's secrets.
  stage-comments --retries 0 -- "$WORK" "$CHANGESET_FEED" || say "going on without new comments"
fi
exec 6>>"$stage/review.lock"
try_lock 6 "another review is busy in $WORK" 20
stage-review "${review[@]}" -- "$WORK"
remote_flags
[[ -z $BUCKET || -n ${1:-} ]] || stage-remote "${remote[@]}" -- "$WORK"
