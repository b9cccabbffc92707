#!/usr/bin/env bash
# Makes the database from BASE, unless it is there.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

lock_or_leave
[[ ! -e $DB ]] || exit 0
[[ -n ${BASE:-} ]] || die "$DB: no database yet; set BASE= to a snapshot (.osm.pbf), or DB= to a database"
split_flags IMPORT_FLAGS
area_flags
osmx-import "${flags[@]}" "${zone[@]}" -- "$BASE" "$DB"
