#!/usr/bin/env bash
# Runs the real pipeline on the invented town in docs/demo.
if [[ -z ${OSM_ADIFF_CHECKED:-} ]]; then
  export WORK SUMMARY=${SUMMARY:-yes} REVIEW=${REVIEW:-yes}
  WORK=$(bash "${0%/*}/tidy.sh" "${WORK:-.}")/demo
  unset DB BUCKET AREA
fi
shown=$WORK
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

town=$scripts/../docs/demo
export BASE=$town/town.osm FEED=$WORK/feed CHANGESET_FEED=$WORK/changeset-feed
[[ ! -e $WORK || -e $FEED/demo ]] || die "$WORK exists and is no demo; give another WORK="
rm -rf -- "$WORK"
mkdir -p -- "$FEED"/000/{000,001}
touch -- "$FEED/demo"
for sequence in 999 1000 1001; do
  printf -v file '%s/000/%03d/%03d' "$FEED" $((sequence / 1000)) $((sequence % 1000))
  gzip -n <"$town/$sequence.osc" >"$file.osc.gz"
  printf 'sequenceNumber=%d\ntimestamp=2024-05-01T10\\:%02d\\:00Z\n' "$sequence" $((sequence - 998)) |
    tee -- "$file.state.txt" >"$FEED/state.txt"
done
mkdir -p -- "$CHANGESET_FEED/000/000"
gzip -n <"$town/changesets.osm" >"$CHANGESET_FEED/000/000/001.osm.gz"
printf -- '---\nlast_run: 2024-05-01 10:04:00.000000000 +00:00\nsequence: 0\n' |
  tee -- "$CHANGESET_FEED/000/000/001.state.txt" >"$CHANGESET_FEED/state.yaml"

bash "$scripts/run.sh"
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
Read an adiff:        gzip -dc < $shown/bucket-data/changesets/103.adiff
Review them all:      file://$bucket/review/index.html
END
