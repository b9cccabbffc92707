# shellcheck shell=bash
# shellcheck disable=SC2034  # the scripts that source this use its variables
# Defaults and helpers for the pipeline's scripts. Settings come from the environment.
set -euo pipefail
export LC_ALL=C
# An outer make's settings are all in the environment by now.
unset MAKEFLAGS MAKELEVEL MFLAGS MAKEOVERRIDES

scripts=${BASH_SOURCE[0]%/*}
[[ $scripts == /* ]] || scripts=$PWD/$scripts
# shellcheck source=scripts/tidy.sh
source "$scripts/tidy.sh"
for setting in WORK BASE FEED DB CONTEXT BUCKET ONRAMP ONRAMP_GAP KEEP_DAYS BATCH FORMAT OUTPUT HISTORY \
  FROM TO OSMDBT_CONFIG BACKUP AREA AREA_MARGIN SUMMARY REVIEW REVIEW_DAYS REVIEW_FILTER CHANGESET_FEED \
  TILES TILES_CREDIT; do
  [[ -z ${!setting:-} ]] || tidy "$setting"
done
WORK=${WORK:-.}
[[ $WORK == /* ]] || WORK=$PWD/${WORK#./}
export WORK
DB=${DB:-$WORK/db.osmx}
stage=$WORK/stage-data
bucket=$WORK/bucket-data

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# Prints the setting called $1, which must be a whole number of at least $3, or else its default $2.
number_setting() {
  local value=${!1:-$2}
  [[ $value =~ ^(0|[1-9][0-9]{0,8})$ && $value -ge $3 ]] || die "$1=$value; give a whole number of at least $3"
  echo "$value"
}

# Sets the array `flags` to the words of the setting called $1. Quotes hold a word together.
split_flags() {
  local text=${!1:-} words i
  flags=()
  [[ $text == *[![:space:]]* ]] || return 0
  # Quotes around all of it belong to the setting, and not to a word.
  [[ ! $text =~ ^[\"\']- ]] || tidy text
  words=$(printf %s "$text" | xargs printf '%s\n' 2>/dev/null) || die "$1 has an unmatched quote; close it"
  mapfile -t flags < <(printf '%s\n' "$words")
  for i in "${!flags[@]}"; do
    [[ ${flags[i]} != \~/* ]] || flags[i]=${HOME:?}${flags[i]:1}
  done
}

# Whether the setting called $1, with the default $2, is yes.
is_on() {
  case ${!1:-$2} in
    yes | true | 1) return 0 ;;
    no | false | 0) return 1 ;;
    *) die "$1=${!1}; give yes or no" ;;
  esac
}

# Sets the arrays `area` and `zone` to the tools' options for AREA, without and with its margin.
area_flags() {
  area=() zone=()
  [[ -n ${AREA:-} ]] || return 0
  [[ $AREA =~ ^[-+0-9.,\ ]+$ && ! -e $AREA ]] && area=("--bbox=$AREA") || area=("--area=$AREA")
  zone=("${area[@]}" --margin "$(number_setting AREA_MARGIN 1000 0)")
}

wants_review() { is_on SUMMARY no || is_on REVIEW no; }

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
  local parent
  parent=$(dirname -- "$1")
  make_folder "$parent" && mkdir -p -- "$1" && sync -- "$parent"
}
