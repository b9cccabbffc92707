#!/usr/bin/env bash
# One cycle from an API database to its replication feed. docs/feed.md explains each step.
# shellcheck source=scripts/common.sh
source "${0%/*}/common.sh"

config=${OSMDBT_CONFIG:-$WORK/osmdbt-config.yaml}
[[ -n ${OSMDBT_CONFIG:-} || -e $config || ! -e osmdbt-config.yaml ]] || config=osmdbt-config.yaml
[[ -r $config ]] || die "$config: cannot be read; set OSMDBT_CONFIG= to an osmdbt config file"
exec 9<"$config"
try_lock 9 "another cycle is busy with $config"

osmdbt-catchup --quiet --config "$config"
osmdbt-get-log --quiet --config "$config" --catchup
osmdbt-create-diff --quiet --config "$config"
