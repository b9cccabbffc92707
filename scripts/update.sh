# shellcheck shell=bash
# Takes each new file of the feed through the tools, in order. As in steps.sh, `set -e` is off here.

# The last command of a pipe runs in this shell, so that it can set variables.
shopt -s lastpipe

# Goes in rounds of BATCH files. The command $1 publishes each but the last, beside the next round.
catch_up() {
  local resume sequence published later publishing='' failed=0
  local unmerged merging='' merges=yes
  [[ $1 != : ]] || merges=''
  # The files up to $published are in the stage already, or will never be.
  resume=$(adiff-helper stage-check -- "$WORK") || return
  [[ -n $resume ]] || return 0
  sequence=${resume% *} published=${resume#* }
  while :; do
    unmerged=0
    take_round || failed=1 later=0
    end_merge || failed=1
    [[ -z $publishing ]] || wait "$publishing" || failed=1
    ((later > 0)) || return "$failed"
    say "catching up: $later files to go"
    [[ $1 == : ]] || adiff-helper stage-gc --hourly -- "$WORK" || return
    "$1" &
    publishing=$!
  done
}

# Moves $sequence on, and sets $later to the number of files after it.
# It needs a real pipe: on a busy machine, bash can lose the exit code of a `<(command)`.
take_round() {
  later=0
  { echo "$BASHPID" && exec adiff-helper stage-fetch -- "$WORK" "$sequence"; } | take_files
}

# Reads the id of the process that fetches, and then its lines.
take_files() {
  local drafts=$WORK/stage-data/tmp/update fetching number timestamp left url missed='' reached=''
  read -r fetching
  # What came before a failure is still good.
  while read -r number timestamp left url; do
    sequence=$number later=$left
    merge_beside
    take_file "$drafts/$sequence.osc.gz" </dev/null || { kill "$fetching" 2>/dev/null; return 1; }
  done
  pass_missed
}

# While a file's edits are read or its adiffs synced, a core is idle. A round is published beside the
# next, but the last has none. So its backlog is merged, and what has aged is dropped, beside its own files.
merge_beside() {
  [[ -n ${merges:-} && -e $drafts/announced ]] && ((unmerged > BACKLOG)) || return 0
  # What the round before has reviewed must not depend on who was faster.
  ! is_running "$publishing" && ! is_running "$merging" || return 0
  end_merge || { failed=1 merges='' && return; }
  unmerged=0
  note_backlog
  { merge --pending && adiff-helper stage-gc --hourly --in-round -- "$WORK"; } </dev/null &
  merging=$!
}

is_running() { [[ -n $1 ]] && kill -0 "$1" 2>/dev/null; }

end_merge() {
  local job=$merging
  merging=''
  [[ -z $job ]] || wait "$job"
}

take_file() {
  local osc=$1
  if [[ -n $HAS_AREA ]]; then
    osc-trim --area "$WORK/stage-data/zone.geojson" --margin "$AREA_MARGIN" --nearby "$WORK/stage-data/nearby" \
      ${reached:+--after "$reached"} --or-nothing -- "$DB" "$osc" >"$drafts/trimmed.osc" || { pass_missed; return 1; }
    osc=$drafts/trimmed.osc reached=$timestamp
    [[ -s $osc ]] || { missed+="$sequence $timestamp"$'\n' && return; }
  fi
  pass_missed || return
  if ((sequence > published)); then stage_file; else osmx-apply --any-time -- "$DB" "$osc" "$sequence" "$timestamp"; fi
}

# Until stage-commit, doing this again writes the same bytes again.
stage_file() {
  local which=(--per-file "$drafts/file.adiff") parts
  # A backfill lists its changesets, and has no per-file adiffs.
  [[ $FOLDER_MODE != backfill ]] || which=(--only "${url%.osc.gz}.changesets.txt")
  adiff --by changeset --allow-anonymous "${which[@]}" | split-adiff --gzip --overwrite -- "$drafts/parts" >"$drafts/parts.txt" || return
  mapfile parts <"$drafts/parts.txt" && ((unmerged += ${#parts[@]}))
  [[ -z $HAS_ONRAMP ]] || adiff --by version --fill-metadata --gzip --url "$url" >"$drafts/onramp.adiff" || return
  adiff-helper stage-commit -- "$WORK" "$osc" <<<"$sequence $timestamp"
}

adiff() {
  augment --context "$CONTEXT" --sequence "$sequence" --timestamp "$timestamp" ${MAP_SITE:+--map-site "$MAP_SITE"} \
    --quiet "$@" -- "$DB" "$osc"
}

# Most files miss an area. Those in a row are noted in $missed, and then taken at one go.
pass_missed() {
  local files=${missed%?}
  missed=''
  [[ -n $files ]] || return 0
  adiff-helper stage-commit --empty -- "$WORK" <<<"$files" && osmx-apply --any-time --empty -- "$DB" <<<"$files"
}
