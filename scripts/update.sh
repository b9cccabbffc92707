#!/usr/bin/env bash
# Takes every new file of the feed through process.sh, in order.
# With --one-round it stops after BATCH files, and exits 75 if more are waiting.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

lock_or_leave
batch=$(number_setting BATCH 60 1)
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

fetch() { osc-fetch "${fetch_flags[@]}" "${@}"; }

start_download() {
  osc-fetch "${fetch_flags[@]}" --announced -- "$FEED" "$1" >"$downloads/$1.osc.gz" &
  download=$!
}

# Lists the files after $sequence in $TMPDIR/files. What is listed before a failure is still good.
list_round() {
  local fit=()
  : >"$TMPDIR/files"
  if [[ -z $sequence ]]; then
    [[ -n $timestamp ]] || die "$DB has neither sequence nor timestamp; remove it and" \
      "import again with IMPORT_FLAGS='--timestamp TIME' or '--sequence N'"
    # A planet dump overlaps the diffs around it.
    sequence=$(fetch --at "$timestamp" --overlap $((3 * 3600)) -- "$FEED") || return
    say "$DB has no sequence: replaying from $((sequence + 1)), and publishing after $timestamp"
  elif [[ -n $timestamp ]]; then
    fit=(--timestamp "$timestamp")
  fi
  fetch --after "$sequence" "${fit[@]}" --limit $((batch + 1)) -- "$FEED" >"$TMPDIR/files"
}

# Notes for the other scripts: the feed, the time of a dump, and where the feed's clock starts.
[[ -s $stage/feed && $(<"$stage/feed") == "$FEED" ]] || (umask 077 && publish_lines "$stage/feed" "$FEED")
sequence=$(osmx-query -- "$DB" seqnum)
timestamp=$(osmx-query -- "$DB" timestamp)
[[ -z $timestamp || -n $sequence ]] || publish_lines "$stage/replay-until" "$timestamp"
[[ -z $timestamp || -z $sequence || -s $stage/clock ]] || publish_lines "$stage/clock" "$sequence $timestamp"

while :; do
  listed=0
  list_round || listed=1
  mapfile -t files <"$TMPDIR/files"
  count=$((${#files[@]} < batch ? ${#files[@]} : batch))
  ((count == 0)) || start_download "${files[0]%% *}"
  for ((i = 0; i < count; i++)); do
    read -r sequence timestamp url <<<"${files[i]}"
    wait "$download" || { rm -f -- "$downloads/$sequence.osc.gz" && exit 1; }
    ((i + 1 == count)) || start_download $((sequence + 1))
    bash "$scripts/process.sh" "$downloads/$sequence.osc.gz" "$sequence" "$timestamp" "$url"
    rm -- "$downloads/$sequence.osc.gz"
  done
  ((listed == 0 && ${#files[@]} > batch)) || exit "$listed"
  say "catching up: $(($(fetch --at 9999 -- "$FEED" || echo "$sequence") - sequence)) files to go"
  [[ ${1:-} != --one-round ]] || exit 75
done
