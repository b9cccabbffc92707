# Settings for this working folder. Remove the # before those you need, and use no quotes.
# The command line wins over this file. Relative paths start where make runs.

# The snapshot to import when there is no database yet.
#BASE = planet.osm.pbf

# The URL or folder that holds state.txt. By default, the feed that the snapshot names.
#FEED = https://planet.openstreetmap.org/replication/minute

# The database. By default, db.osmx in this folder.
#DB = /data/planet.osmx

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

# Further options for osmx-import, osc-fetch and rclone.
#IMPORT_FLAGS = --node-metadata --memory 8192
#FETCH_FLAGS = --retries 3 --timeout 15
#UPLOAD_FLAGS = --s3-no-check-bucket

# Where the tools are, if not on PATH. Cron's PATH is short.
#BIN = /usr/local/bin
