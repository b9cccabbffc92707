#!/usr/bin/env bash
# Usage: install.sh BIN
# Installs the tools in BIN, their man pages and the make files under DESTDIR and PREFIX.
set -euo pipefail

scripts=$(dirname "$0")
root=$(bash "$scripts/tidy.sh" "${DESTDIR:-}")$(bash "$scripts/tidy.sh" "${PREFIX:-/usr/local}")
umask 022
mkdir -p -- "$root/bin" "$root/share/man/man1"
for source in "$scripts"/../src/bin/*.rs; do
  tool=$(basename "$source" .rs)
  install -m 755 -- "$1/$tool" "$root/bin/$tool"
  bash "$scripts/reference.sh" man "$tool" >"$root/share/man/man1/$tool.1"
done
adiff-init -- "$root/share/osm-adiff" 2>/dev/null
echo "Installed in $root. Make a working folder with: adiff-init DIR"
