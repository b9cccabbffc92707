# Settings for this working folder. Remove the # before those you need.
# The command line wins over this file. Relative paths start where make runs.

# The snapshot to import when there is no database yet.
#BASE = planet.osm.pbf

# The URL or folder that holds state.txt. By default, the feed that the snapshot names.
#FEED = https://planet.openstreetmap.org/replication/minute

# The database. By default, db.osmx in this folder.
#DB = /data/planet.osmx

# Follow only this GeoJSON file, .poly file or box, and keep so many metres around it.
#AREA = 1.50,42.495,1.55,42.515
#AREA_MARGIN = 1000

# Publish a summary of each changeset, and review pages for the last days' that match a filter.
#SUMMARY = yes
#REVIEW = yes
#REVIEW_DAYS = 7
#REVIEW_FILTER = highway=* or building=*

# Where the mappers' comments are, and a map to put behind the pictures.
#CHANGESET_FEED = https://planet.openstreetmap.org/replication/changesets
#TILES = https://tile.openstreetmap.org/{z}/{x}/{y}.png
#TILES_CREDIT = © OpenStreetMap contributors

# The folder for make backup and make restore.
#BACKUP = /backups/adiffs

# An rclone remote to move the adiffs to. Without it they stay in bucket-data.
#BUCKET = r2:adiffs

# Which edits bring in their parents: geometry, any or none.
#CONTEXT = geometry

# Also publish every-version diffs in Onramp's layout, and fill gaps of up to this many minutes.
#ONRAMP = yes
#ONRAMP_GAP = 1440

# Days, by the feed's clock, for which a changeset's parts are kept.
#KEEP_DAYS = 3

# Change files between two uploads during a catch-up.
#BATCH = 60

# Further options for osmx-import, osc-fetch, rclone and a backfill's osh-replay.
#IMPORT_FLAGS = --packed --memory 8192
#FETCH_FLAGS = --retries 3 --timeout 15
#UPLOAD_FLAGS = --s3-no-check-bucket
#REPLAY_FLAGS = --memory 8192

# Where the tools are, if not on PATH. Cron's PATH is short.
#BIN = /usr/local/bin
