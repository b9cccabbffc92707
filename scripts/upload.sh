#!/usr/bin/env bash
# Moves bucket-data to the rclone remote BUCKET.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

[[ -n $BUCKET ]] || die "set BUCKET= to an rclone remote, such as r2:adiffs"
remote_flags
[[ ! -d $bucket ]] || stage-remote "${remote[@]}" -- "$WORK"
