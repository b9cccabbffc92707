#!/usr/bin/env bash
# Makes the database from BASE, unless it is there.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

lock_or_leave
[[ ! -e $DB ]] || exit 0
[[ -n $BASE ]] || die "$DB: no database yet; set BASE= to a snapshot (.osm.pbf), or DB= to a database"
download=$stage/tmp/snapshot
if [[ ${BASE,,} =~ ^https?://([^/]*@)?([^/]*) ]]; then
  split_flags FETCH_FLAGS
  # The headers may hold the feed's secrets, which another host must not see.
  if [[ -n $FEED && ${FEED,,}/ != *[/@]"${BASH_REMATCH[2]}"/* ]]; then
    for i in "${!flags[@]}"; do
      [[ ${flags[i]:-} != --header ]] || unset 'flags[i + 1]'
      [[ ${flags[i]:-} != --header* ]] || unset 'flags[i]'
    done
  fi
  name=${BASE%%\?*} url=$BASE
  BASE=$download/${name##*/}
  [[ -e $BASE ]] || osc-fetch "${flags[@]}" --snapshot "$BASE" -- "$url"
fi
split_flags IMPORT_FLAGS
area_flags
osmx-import "${flags[@]}" "${zone[@]}" -- "$BASE" "$DB" || {
  [[ ! -d $download ]] || say "the download is kept; to get it again, remove $download"
  exit 1
}
rm -rf -- "$download"
