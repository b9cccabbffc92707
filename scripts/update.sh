#!/usr/bin/env bash
# Takes every new file of the feed through process.sh, in order.
# With --one-round it stops after BATCH files, and exits 75 if more are waiting.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

lock_or_leave
batch=${BATCH:-60}
FEED=${FEED:-$(osmx-query -- "$DB" url)}
[[ -n $FEED ]] || die "the snapshot names no feed; set FEED= to the URL or folder that holds state.txt"
downloads=$stage/replication/minute
export TMPDIR=$stage/tmp/update
rm -rf -- "$TMPDIR" "$downloads"
mkdir -p -- "$TMPDIR" "$downloads"
make_folder "$bucket/replication/minute"
[[ $(stat -Lc %d -- "$stage") == "$(stat -Lc %d -- "$bucket")" ]] ||
  die "$bucket is on another file system than $stage, so files cannot appear atomically; move it"
# A download left running would hold the lock.
trap 'kill $(jobs -p) 2>/dev/null || :; wait; rm -rf -- "$TMPDIR"' EXIT

split_flags FETCH_FLAGS
flags+=(--mended "$WORK/mended")

# Takes a line of `osc-fetch --after`. A backfill has written its feed itself, which needs no check.
start_download() {
  local number location
  read -r number _ location <<<"$1"
  if [[ -n ${ONLY_CHANGESETS:-} && -f $location ]]; then
    cp -- "$location" "$downloads/$number.osc.gz" &
  else
    osc-fetch "${flags[@]}" --announced -- "$FEED" "$number" >"$downloads/$number.osc.gz" &
  fi
  download=$!
}

# The files up to $published are in the stage already, or will never be.
area_flags
use=(--uploads no)
[[ -z $BUCKET ]] || use=(--uploads yes)
! wants_review || use+=(--review)
resume=$(stage-check "${flags[@]}" "${zone[@]}" "${use[@]}" -- "$WORK" "$DB" "$FEED")
[[ -n $resume ]] || exit 0
sequence=${resume% *} published=${resume#* }

while :; do
  listed=0
  # What is listed before a failure is still good.
  osc-fetch "${flags[@]}" --after "$sequence" --limit $((batch + 1)) -- "$FEED" >"$TMPDIR/files" || listed=1
  mapfile -t files <"$TMPDIR/files"
  count=$((${#files[@]} < batch ? ${#files[@]} : batch))
  ((count == 0)) || start_download "${files[0]}"
  for ((i = 0; i < count; i++)); do
    read -r sequence timestamp url <<<"${files[i]}"
    wait "$download" || { rm -f -- "$downloads/$sequence.osc.gz" && exit 1; }
    ((i + 1 == count)) || start_download "${files[i + 1]}"
    osc=$downloads/$sequence.osc.gz
    if [[ -n $AREA ]]; then
      osc-trim "${zone[@]}" -- "$DB" "$osc" >"$TMPDIR/$sequence.osc"
      osc=$TMPDIR/$sequence.osc
    fi
    if ((sequence > published)); then
      bash "$scripts/process.sh" "$osc" "$sequence" "$timestamp" "$url"
    else
      osmx-apply -- "$DB" "$osc" "$sequence" "$timestamp"
    fi
    rm -f -- "$osc" "$downloads/$sequence.osc.gz"
  done
  ((listed == 0 && ${#files[@]} > batch)) || exit "$listed"
  say "catching up: $(($(osc-fetch "${flags[@]}" --at 9999 -- "$FEED" || echo "$sequence") - sequence)) files to go"
  [[ ${1:-} != --one-round ]] || exit 75
done
