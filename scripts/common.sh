# shellcheck shell=bash
# shellcheck disable=SC2034  # the scripts that source this use its variables
# Defaults and helpers for the pipeline's scripts. Settings come from the environment.
set -euo pipefail
export LC_ALL=C

scripts=${BASH_SOURCE[0]%/*}
[[ $scripts == /* ]] || scripts=$PWD/$scripts
# The first script starts again under adiff-init, which checks and completes the settings.
if [[ -z ${OSM_ADIFF_CHECKED:-} ]]; then
  # shellcheck source=scripts/tidy.sh
  source "$scripts/tidy.sh"
  tidy_settings "$scripts/settings.txt"
  command -v adiff-init >/dev/null || { echo "the osm-adiff tools are not on PATH; set BIN= to their folder" >&2 && exit 1; }
  OSM_ADIFF_CHECKED=yes exec adiff-init --run "$0" -- "$@"
fi
# An outer make's settings are all in the environment by now.
unset MAKEFLAGS MAKELEVEL MFLAGS MAKEOVERRIDES
WORK=${WORK:-.}
[[ $WORK == /* ]] || WORK=$PWD/${WORK#./}
export WORK
stage=$WORK/stage-data
bucket=$WORK/bucket-data

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# Sets the array `flags` to the words of the setting called $1, which adiff-init has quoted.
split_flags() {
  local words=$1_WORDS
  eval "flags=(${!words})"
}

# Sets the arrays `rclone` and `remote` to the tools' options for UPLOAD_FLAGS, without and with BUCKET.
remote_flags() {
  local flags
  split_flags UPLOAD_FLAGS
  rclone=("${flags[@]/#/--rclone=}") remote=()
  [[ -z $BUCKET ]] || remote=("--to=$BUCKET" "${rclone[@]}")
}

# Sets the arrays `area` and `zone` to the tools' options for AREA, without and with its margin.
area_flags() {
  area=() zone=()
  [[ -z $AREA ]] || area=("$AREA_OPTION=$AREA") zone=("$AREA_OPTION=$AREA" --margin "$AREA_MARGIN")
}

wants_review() { [[ $SUMMARY == yes || ${REVIEW?} == yes ]]; }

# Sets the array `review` to the options of stage-review.
review_flags() {
  review=(--days "$REVIEW_DAYS" --memory-days "$MEMORY_DAYS" "--filter=$REVIEW_FILTER" "--database=$DB")
  review+=(${TILES:+"--tiles=$TILES"} ${TILES_CREDIT:+"--credit=$TILES_CREDIT"} ${WATCHES:+"--watches=$WATCHES"})
  review+=(${SITE:+"--site=$SITE"} ${SITE_TITLE:+"--title=$SITE_TITLE"} ${CHANGESET_FEED:+--comments})
  [[ $SUMMARY == no ]] || review+=(--summaries)
  [[ $REVIEW == no ]] || review+=(--pages)
}

# The kernel holds the lock until this script and all its children are gone, however they end.
lock_or_leave() {
  [[ ${OSM_ADIFF_LOCKED:-} != "$WORK" ]] || return 0
  make_folder "$stage/tmp"
  exec 9>>"$stage/run.lock"
  try_lock 9 "another run is busy in $WORK"
  export OSM_ADIFF_LOCKED=$WORK
}

# Locks descriptor $1 within $3 seconds or at once, or leaves with exit code 0 and the reason $2.
try_lock() {
  local code=0
  flock --wait "${3:-0}" --conflict-exit-code 75 "$1" || code=$?
  ((code != 75)) || { say "$2; leaving" && exit 0; }
  ((code == 0)) || die "cannot lock a file in $stage; use a local file system"
}

# Makes a folder and its missing parents, durably.
make_folder() {
  [[ ! -d $1 ]] || return 0
  local parent=${1%/*}
  make_folder "${parent:-/}" && mkdir -p -- "$1" && sync -- "${parent:-/}"
}
