#!/usr/bin/env bash
# Usage: tidy.sh VALUE
# Prints a setting as its writer meant it. The scripts source this for the function.

# Tidies the variable called $1. Make keeps trailing spaces and quotes, and leaves ~ to a shell.
tidy() {
  local -n value=$1
  local home
  value=${value%"${value##*[![:space:]]}"}
  [[ ! $value =~ ^\"([^\"]*)\"$ && ! $value =~ ^\'([^\']*)\'$ ]] || value=${BASH_REMATCH[1]}
  [[ $value =~ ^~([^/]*)(.*)$ ]] || return 0
  if [[ -z ${BASH_REMATCH[1]} && -n ${HOME:-} ]]; then
    home=$HOME
  else
    home=$(getent passwd -- "${BASH_REMATCH[1]:-$UID}" | cut -d : -f 6) || :
  fi
  [[ -n $home ]] || { echo "$value: no such home folder; write the whole path, or ./$value" >&2 && return 1; }
  value=$home${BASH_REMATCH[2]}
}

# Tidies each setting in the table $1, but for lists of words.
tidy_settings() {
  local name kind
  while read -r name _ kind _; do
    [[ $name == \[* && $kind != words ]] || continue
    name=${name:1:-1}
    [[ -z ${!name:-} ]] || tidy "$name"
  done <"$1"
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
  setting=$1
  tidy setting
  printf '%s\n' "$setting"
fi
