#!/usr/bin/env bash
# Moves bucket-data to the rclone remote BUCKET: adiffs first, then the state files that name them.
#
# rclone is given hard links. If it moved the files themselves, it could delete a changeset that
# was merged again during the upload, and that newer version would never be sent.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

[[ -n ${BUCKET:-} ]] || die "set BUCKET= to an rclone remote, such as r2:adiffs"
command -v rclone >/dev/null || die "rclone is not on PATH; install it from rclone.org"
[[ -d $bucket ]] || exit 0
read -ra upload_flags <<<"${UPLOAD_FLAGS:-}"
outbox=$stage/tmp/outbox
mkdir -p -- "$stage/tmp"
exec 7>>"$stage/upload.lock" 8>>"$stage/merge.lock"
try_lock 7 "another upload is busy in $WORK"
rm -rf -- "$outbox"
mkdir -p -- "$outbox"/{states,probe,adiffs}

# Links the files whose paths come on stdin into the folder $1 of the outbox.
link() { (cd "$bucket" && xargs -r -d '\n' cp -l --parents -t "$outbox/$1"); }

# A replaced file has the same path, but another inode or time.
identities() { find -H "$1" -type f -printf '%P\t%i\t%T@\n' | sort; }

# Sends the folder $1 of the outbox with the headers that follow, and deletes what has arrived.
send() {
  local folder=$outbox/$1 code=0 header headers=()
  for header in "${@:2}"; do headers+=(--header-upload "$header"); done
  identities "$folder" >"$outbox/given"
  [[ -s $outbox/given ]] || return 0
  rclone move --no-check-dest --no-traverse --transfers 16 --retries 1 --low-level-retries 3 \
    --contimeout 15s --timeout 60s "${headers[@]}" "${upload_flags[@]}" -- "$folder" "$BUCKET" || code=$?
  mkdir -p -- "$folder"
  identities "$folder" | comm -13 - "$outbox/given" >"$outbox/sent"
  flock 8
  identities "$bucket" | comm -12 - "$outbox/sent" | cut -f 1 | (cd "$bucket" && xargs -r -d '\n' rm -f --)
  flock --unlock 8
  ((code == 0)) || die "rclone could not reach $BUCKET; what is not sent stays in $bucket for the next run"
}

# The state files are taken first, so that all they name is among the adiffs taken next.
find -H "$bucket" -type f -name '*.txt' -printf '%P\n' | link states
find -H "$bucket" -type f \( -name '*.adiff' -o -name '*.xml.gz' \) -printf '%P\n' >"$outbox/paths"
# One file goes ahead of a backlog, so that an outage is found out once and not for every file.
ahead=$(($(wc -l <"$outbox/paths") > 16))
head -n "$ahead" -- "$outbox/paths" | link probe
tail -n "+$((ahead + 1))" -- "$outbox/paths" | link adiffs

send probe 'Content-Type: application/xml' 'Content-Encoding: gzip'
send adiffs 'Content-Type: application/xml' 'Content-Encoding: gzip'
send states 'Content-Type: text/plain' 'Cache-Control: no-cache'
rm -rf -- "$outbox"
