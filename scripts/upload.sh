#!/usr/bin/env bash
# Usage: upload.sh [--changesets LIST [--ignore-existing]]
# Moves bucket-data to the rclone remote BUCKET: adiffs first, then the files that name them.
# With --changesets it moves only the changesets in LIST, as a backfill does.
#
# rclone is given hard links. If it moved the files themselves, it could delete a changeset that
# was merged again during the upload, and that newer version would never be sent.
# Lists are kept in memory, since the upload is what frees a full disk.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

[[ -n ${BUCKET:-} ]] || die "set BUCKET= to an rclone remote, such as r2:adiffs"
command -v rclone >/dev/null || die "rclone is not on PATH; install it from rclone.org"
[[ -d $bucket ]] || exit 0
split_flags UPLOAD_FLAGS
rclone_flags=(--retries 1 --low-level-retries 3 --contimeout 15s --timeout 60s "${flags[@]}" "${3:---no-check-dest}")
outbox=$stage/tmp/outbox
mkdir -p -- "$stage"
exec 7>>"$stage/upload.lock" 8>>"$stage/merge.lock"
try_lock 7 "another upload is busy in $WORK" 20
rm -rf -- "$outbox"

# In the order in which they are sent: a name, a pattern for the paths, and the headers.
gzipped='Content-Type: application/xml|Content-Encoding: gzip'
html='Content-Type: text/html; charset=utf-8'
brief='Cache-Control: max-age=60'
kinds=(
  "changesets|^changesets/[0-9]+\.adiff$|$gzipped|$brief"
  "adiffs|^replication/.*\.adiff$|$gzipped"
  "onramp|^onramp/.*\.xml\.gz$|$gzipped"
  "index|^index/[0-9]+\.txt$|Content-Type: text/plain"
  "summaries|^summaries/[0-9]+\.json$|Content-Type: application/json|$brief"
  "pages|^review/[0-9]+\.html$|$html|$brief"
  "front|^review/index\.html$|$html|Cache-Control: no-cache"
  "atom|^review/feed\.atom$|Content-Type: application/atom+xml|Cache-Control: no-cache"
  "states|/stat[a-z]*\.txt$|Content-Type: text/plain|Cache-Control: no-cache"
)
only=${2:-}
[[ -z $only ]] || kinds=("${kinds[0]}")

# Sets name, pattern and headers for the kind $1.
read_kind() {
  local fields header
  mapfile -t -d '|' fields < <(printf %s "$1")
  name=${fields[0]} pattern=${fields[1]} headers=()
  for header in "${fields[@]:2}"; do headers+=(--header-upload "$header"); done
}

# The waiting files of the current kind.
paths() {
  find -H "$bucket" -type f -printf '%P\n' | { grep -E -- "$pattern" || :; } |
    if [[ -n $only ]]; then grep -xFf <(sed 's,.*,changesets/&.adiff,' -- "$only") || :; else cat; fi
}

# A replaced file has the same path, but another inode or time.
identities() { find -H "$1" -type f -printf '%P\t%i\t%T@\n' | sort; }

# Moves the files whose paths come on stdin out of the folder $1.
move() {
  rclone move --no-traverse --transfers 16 --files-from-raw - "${headers[@]}" "${rclone_flags[@]}" -- "$1" "$BUCKET"
}

# One file goes ahead of a backlog, so that an outage is found out once and not for every file.
move_all() {
  local list
  mapfile -t list
  if ((${#list[@]} > 16)); then
    printf '%s\n' "${list[0]}" | move "$1" || return
    list=("${list[@]:1}")
  fi
  ((${#list[@]} == 0)) || printf '%s\n' "${list[@]}" | move "$1"
}

unreachable() { die "rclone could not reach $BUCKET; what is not sent stays in $bucket for the next run"; }

# The state files are taken first, so that all they name is among the files taken next.
link_all() {
  local i
  for ((i = ${#kinds[@]} - 1; i >= 0; i--)); do
    read_kind "${kinds[i]}"
    mkdir -p -- "$outbox/$name" || return
    paths | (cd "$bucket" && xargs -r -d '\n' cp -l --parents -t "$outbox/$name") || return
  done
}

# Sends the links of the current kind, and deletes the files that have arrived.
send() {
  local folder=$outbox/$name given code=0
  given=$(identities "$folder")
  [[ -n $given ]] || return 0
  printf '%s\n' "$given" | cut -f 1 | move_all "$folder" || code=$?
  flock 8
  identities "$bucket" | comm -12 - <(printf '%s\n' "$given" | comm -23 - <(identities "$folder")) |
    cut -f 1 | (cd "$bucket" && xargs -r -d '\n' rm -f --)
  flock --unlock 8
  ((code == 0)) || unreachable
}

# Prints the file $1 of the remote, or nothing: the credentials may allow only writing.
remote_file() {
  local root=${BUCKET%/}
  [[ $root == *: ]] || root+=/
  rclone cat "${rclone_flags[@]}" --low-level-retries 1 -- "$root$1" 2>/dev/null || :
}

[[ -n $(find -H "$bucket" -type f -print -quit) ]] || exit 0
if [[ -z $only ]]; then
  remote=$(remote_file index/state.txt)
  verdict=$(printf %s "${remote:-$(remote_file replication/minute/state.txt)}" | stage-remote -- "$WORK")
  [[ $verdict == upload ]] || exit 0
fi

if ! link_all 2>/dev/null; then
  # No room even for links, so none for a merge either: the adiffs themselves go, and make room.
  rm -rf -- "$outbox"
  flock 8
  for kind in "${kinds[@]:0:3}"; do
    read_kind "$kind"
    paths | move_all "$bucket" || unreachable
  done
  flock --unlock 8
  link_all
fi
index_state=$(cat -- "$outbox/states/index/state.txt" 2>/dev/null || :)
for kind in "${kinds[@]}"; do
  read_kind "$kind"
  send
done
rm -rf -- "$outbox"
[[ -z $index_state ]] || printf '%s\n' "$index_state" | stage-remote --arrived -- "$WORK"
