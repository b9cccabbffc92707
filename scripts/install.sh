#!/usr/bin/env bash
# Installs the tools on PATH, the man pages of those for users, and the make files under DESTDIR and PREFIX.
set -euo pipefail

scripts=$(dirname "$0")
root=$DESTDIR$PREFIX
umask 022
mkdir -p -- "$root/bin" "$root/share/man/man1"
for source in "$scripts"/../src/bin/*; do
  tool=$(basename "$source" .rs)
  install -m 755 -- "$(command -v "$tool")" "$root/bin/$tool"
  [[ $tool == adiff-helper || $tool == list-staged ]] || bash "$scripts/reference.sh" man "$tool" >"$root/share/man/man1/$tool.1"
done
adiff-init -- "$root/share/osm-adiff" 2>/dev/null
echo "Installed in $root. Make a working folder with: adiff-init DIR"
