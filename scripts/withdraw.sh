#!/usr/bin/env bash
# Takes the data of CHANGESETS out of all that is staged or published, here and on BUCKET.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

[[ -n $CHANGESETS ]] || die "set CHANGESETS= to the ids, such as CHANGESETS='103 105'"
[[ -d $stage || -d $bucket ]] || die "$WORK is no working folder; set WORK="
remote_flags
read -ra ids < <(echo "$CHANGESETS")
[[ $DRY_RUN == no ]] || remote+=(--dry-run)
stage-gc "${ids[@]/#/--withdraw=}" "${remote[@]}" -- "$WORK"
