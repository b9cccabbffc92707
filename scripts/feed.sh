#!/usr/bin/env bash
# One cycle from an API database to its replication feed. docs/feed.md explains each step.
set -euo pipefail
# shellcheck source=scripts/steps.sh
source "${0%/*}/steps.sh"

config=${OSMDBT_CONFIG:-$WORK/osmdbt-config.yaml}
[[ -n ${OSMDBT_CONFIG:-} || -e $config || ! -e osmdbt-config.yaml ]] || config=osmdbt-config.yaml
[[ -r $config ]] || { say "$config: cannot be read; set OSMDBT_CONFIG= to an osmdbt config file" && exit 1; }
exec 9<"$config"
lock_or_leave "another cycle is busy with $config"

osmdbt-catchup --quiet --config "$config"
osmdbt-get-log --quiet --config "$config" --catchup
osmdbt-create-diff --quiet --config "$config"
