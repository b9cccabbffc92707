#!/usr/bin/env bash
# Takes every new file of the feed through process.sh, in order.
# With --one-round it stops after BATCH files, and exits 75 if more are waiting.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"
# shellcheck source=scripts/process.sh
source "$scripts/process.sh"

lock_or_leave
FEED=${FEED:-$(osmx-query -- "$DB" url)}
[[ -n $FEED ]] || die "the snapshot names no feed; set FEED= to the URL or folder that holds state.txt"
export TMPDIR=$stage/tmp/update
rm -rf -- "$TMPDIR" "$stage/replication"
mkdir -p -- "$TMPDIR"
make_folder "$bucket/replication/minute"
devices=$(stat -Lc %d -- "$stage" "$bucket")
[[ ${devices%$'\n'*} == "${devices#*$'\n'}" ]] ||
  die "$bucket is on another file system than $stage, so files cannot appear atomically; move it"
# A download left running would hold the lock.
trap '[[ -z ${fetching:-} ]] || kill "$fetching" 2>/dev/null || :; wait; rm -rf -- "$TMPDIR"' EXIT

split_flags FETCH_FLAGS
flags+=(--mended "$WORK/mended")
area_flags
use=(--uploads no)
[[ -z $BUCKET ]] || use=(--uploads yes)
! wants_review || use+=(--review)
# The files up to $published are in the stage already, or will never be.
resume=$(stage-check "${flags[@]}" "${zone[@]}" "${use[@]}" -- "$WORK" "$DB" "$FEED")
[[ -n $resume ]] || exit 0
sequence=${resume% *} published=${resume#* }

# A backfill has written its feed itself, which needs no check.
[[ -z ${ONLY_CHANGESETS:-} ]] || flags+=(--unchecked)

# Most files miss an area. Those in a row are noted in `missed`, and then taken at one go.
missed='' reached=''
pass_missed() {
  [[ -n $missed ]] || return 0
  stage-commit --empty -- "$WORK" <<<"${missed%?}"
  osmx-apply --empty -- "$DB" <<<"${missed%?}"
  missed=''
}

take() {
  local osc=$TMPDIR/$sequence.osc.gz trim=(${reached:+--after "$reached"})
  if [[ -n $AREA ]]; then
    [[ $ONRAMP == yes || -n ${ONLY_CHANGESETS:-} ]] || trim+=(--or-nothing)
    osc-trim "${zone[@]}" "${trim[@]}" --nearby "$stage/nearby" -- "$DB" "$osc" >"$TMPDIR/trimmed.osc" ||
      { pass_missed && exit 1; }
    osc=$TMPDIR/trimmed.osc reached=$timestamp
  fi
  if [[ -n $AREA && ! -s $osc ]]; then
    missed+="$sequence $timestamp"$'\n'
    return
  fi
  pass_missed
  if ((sequence > published)); then
    process "$osc" "$sequence" "$timestamp" "$url"
  else
    osmx-apply -- "$DB" "$osc" "$sequence" "$timestamp"
  fi
}

while :; do
  exec 5< <(exec osc-fetch "${flags[@]}" --after "$sequence" --limit "${BATCH:-60}" --into "$TMPDIR" -- "$FEED")
  fetching=$! waiting=0
  # What came before a failure is still good.
  while read -ru 5 number timestamp waiting url; do
    sequence=$number
    take
    # Emptied, it makes room for the next download.
    : >"$TMPDIR/$number.osc.gz"
    left=$waiting
  done
  pass_missed
  wait "$fetching" || { fetching='' && exit 1; }
  fetching=''
  ((${left:-0} > 0)) || exit 0
  say "catching up: $left files to go"
  [[ ${1:-} != --one-round ]] || exit 75
  left=0
done
