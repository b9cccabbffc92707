# shellcheck shell=bash
# The steps that several targets share. Their callers test them, which turns off `set -e` inside,
# so each command's failure is handled where it stands.

say() { printf 'osm-adiff: %s\n' "$*" >&2; }

# The kernel holds the lock until this script and all its children are gone, however they end.
# A script that finds it taken leaves with exit code 0.
lock_or_leave() {
  local code=0
  flock --nonblock 9 || code=$?
  ((code != 1)) || say "$1; leaving"
  ((code == 0)) || exit $((code != 1))
}

lock_run() {
  exec 9>>"$WORK/stage-data/run.lock"
  lock_or_leave "another run is busy in $WORK"
  export TMPDIR=$WORK/stage-data/tmp
}

unlock_run() { exec 9>&-; }

hook() { [[ -z $HAS_HOOK ]] || adiff-helper stage-hook -- "$WORK" 9>&-; }

keeps_database() { [[ -e $DB && -z $IMPORT_IS_DUE ]]; }

import() { keeps_database || adiff-helper stage-import -- "$WORK"; }

# Past this many changesets, one process for all merges them much faster than one for each. A run
# that has met such a backlog merges the rest of it so too.
BACKLOG=200 has_backlog=''
note_backlog() { has_backlog=yes; }

# Runs merge.mk for the changesets that list-staged names with the option $1, and then publishes the
# index. It leaves a copy of merge.mk in WORK, to be run by hand.
merge() (
  failed=0 rules=${BASH_SOURCE[0]%/*}/../merge.mk
  [[ -e $WORK/merge.mk && $(<"$rules") == "$(<"$WORK/merge.mk")" ]] || cp -- "$rules" "$WORK/merge.mk" || exit
  cd -- "$WORK" && listed=$(list-staged "$1" stage-data) || exit
  mapfile -t changesets < <(printf %s "$listed")
  [[ -z $has_backlog ]] || BACKLOG=0
  if ((${#changesets[@]} > BACKLOG)); then
    printf 'stage-data/split-adiffs/%s\n' "${changesets[@]}" | xargs merge-adiffs --publish bucket-data/changesets || failed=1
  elif ((${#changesets[@]} > 0)); then
    make --silent --jobs "$CORES" -f merge.mk CANDIDATES="${changesets[*]}" || failed=1
  fi
  adiff-helper stage-index . && exit "$failed"
)

review() {
  local failed=0
  adiff-helper stage-review -- "$WORK" || failed=1
  [[ -z $HAS_BUCKET ]] || adiff-helper stage-upload -- "$WORK" || failed=1
  return "$failed"
}
