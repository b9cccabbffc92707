#!/usr/bin/env bash
# Runs the real pipeline on the invented town in docs/demo.
set -euo pipefail

checkout=${0%/*}/..
town=$checkout/docs/demo shown=$OSM_ADIFF_WORK/demo WORK=$WORK/demo
feed=$WORK/feed comments=$WORK/changeset-feed bucket=$WORK/bucket-data
[[ ! -e $WORK || -e $feed/demo ]] || { echo "$WORK exists and is no demo; give another WORK=" >&2 && exit 1; }
rm -rf -- "$WORK"
mkdir -p -- "$feed"/000/{000,001}
touch -- "$feed/demo"
for sequence in 999 1000 1001; do
  printf -v file '%s/000/%03d/%03d' "$feed" $((sequence / 1000)) $((sequence % 1000))
  gzip -n <"$town/$sequence.osc" >"$file.osc.gz"
  printf 'sequenceNumber=%d\ntimestamp=2024-05-01T10\\:%02d\\:00Z\n' "$sequence" $((sequence - 998)) |
    tee -- "$file.state.txt" >"$feed/state.txt"
done
mkdir -p -- "$comments/000/000"
gzip -n <"$town/changesets.osm" >"$comments/000/000/001.osm.gz"
printf -- '---\nlast_run: 2024-05-01 10:04:00.000000000 +00:00\nsequence: 0\n' |
  tee -- "$comments/000/000/001.state.txt" >"$comments/state.yaml"

# The other settings of the command line reach this make too.
unset DB CONTEXT AREA_MARGIN OSMDBT_CONFIG
make -f "$checkout/Makefile" run WORK="$WORK" BASE="$town/town.osm" FEED="$feed" CHANGESET_FEED="$comments" DB= BUCKET= AREA= \
  SUMMARY="${OSM_ADIFF_GIVEN_SUMMARY:-yes}" REVIEW="${OSM_ADIFF_GIVEN_REVIEW:-yes}"
for changeset in 101 102 103; do
  adiff-svg -- "$bucket/changesets/$changeset.adiff" >"$WORK/$changeset.svg"
done

count() { gzip -dc <"$bucket/changesets/$1.adiff" | grep -c '<action'; }
cat <<END

Three change files became three changeset adiffs, gzipped, in $shown/bucket-data/changesets:

  101.adiff  $(count 101) actions, merged from two files. One moved node bends a road and a bus route.
  102.adiff  $(count 102) action. A cycle lane on Harbour Street.
  103.adiff  $(count 103) actions. The same street renamed in the same minute, and a cafe deleted.
             The rename is in 103 alone, and its old side already has 102's cycle lane.

The adiff of each change file is in $shown/bucket-data/replication/minute.

Look at the picture:  $shown/101.svg
Read an adiff:        $(command -v adiff-show) $shown/bucket-data/changesets/103.adiff
See its XML:          gzip -dc < $shown/bucket-data/changesets/103.adiff
Review them all:      file://$bucket/review/index.html
END
