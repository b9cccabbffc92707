#!/usr/bin/env bash
# Usage: reference.sh markdown | settings | man TOOL
# Prints docs/tools.md, docs/settings.md or a man page. The tools supply all three, so none can differ.
set -euo pipefail
export LC_ALL=C

exit_codes='0 when done, 1 for bad data or a failed read or write, and 2 for bad usage'
osmdbt_codes='0 when done or idle, 2 for a failure, and 3 for bad usage or bad YAML'

if [[ $1 == settings ]]; then
  cat <<END
# Settings

<!-- Written by \`make docs\`. -->

A setting is a make variable. Give it on the command line, as in \`make run REVIEW=yes\`, or in the
[working folder](glossary.md#working-folder)'s \`config.mk\`, one \`NAME = value\` to a line. Paths may hold spaces and colons,
stand in quotes, or begin with \`~\`. \`Yes\`, \`true\` and \`on\` mean yes. [The glossary](glossary.md) explains the table's terms.

## Which value holds

Each setting comes from the first of these that has it:

1. the command line;
2. \`config.mk\`;
3. what the working folder remembers from an earlier command line;
4. the default.

So leaving a setting off changes nothing. To turn something off, say so: \`REVIEW=no\`, \`BUCKET=\`.
\`make config\` prints the settings in force and where each comes from, without passwords or a hook's arguments.

The environment gives only \`WORK\`, \`BIN\`, \`DRY_RUN\`, \`PREFIX\` and \`DESTDIR\`. For another, write \`NAME ?=\` in \`config.mk\`.

A misspelt name on the command line stops the command, and so does \`DRY_RUN\` on a target without a dry run. An unknown
name in \`config.mk\` gets a warning, unless the file uses or exports it.

## What a folder remembers

The targets \`run\`, \`import\`, \`update\` and \`review\` remember the settings that the table marks, and say each change
once on stderr. So do \`backfill\` and \`restore\` in a new folder. With any other target, a setting holds for that command
alone, unless the table names that target.

**A command that is refused changes nothing, and its settings are remembered all together or not at all.** Before anything
is stored, each new value is checked:

| A new | Must |
|---|---|
| \`FEED\`, \`DB\`, \`AREA\`, \`ADIFFS\` | Fit the [database](glossary.md#database) and the [stage](glossary.md#stage). If that takes an import, they are remembered once it has worked |
| \`FEED\`, \`CHANGESET_FEED\`, \`BUCKET\` | Answer, if it replaces one that is in use |
| \`DB\`, \`BUCKET\` | Belong to [no other folder](setting-up.md#one-owner) |
| \`UPLOAD_FLAGS\` | Hold no dry run, filter or unknown option |

A folder's first command is not refused for an outage. It is remembered, and a plain \`make run\` goes on with all of it.

A path starts where make runs, also among options. In a \`HOOK\`, a file of the working folder comes first. Once remembered, a path
means the same file from any directory, and one inside the working folder moves with that. Only the folder's owner can read what it remembers.

Three settings are not remembered for good:

| Setting | Holds |
|---|---|
| \`FETCH_FLAGS\` | For the host that they were given for, since another must not get their headers |
| \`--sequence\` and \`--timestamp\` in \`IMPORT_FLAGS\` | Until the [snapshot](glossary.md#snapshot) that they describe is imported |
| An empty \`CHANGESET_FEED\` on \`make run\` | For that run, as [under systemd](setting-up.md#cron-or-systemd). \`make review CHANGESET_FEED=\` turns the comments off |

## All settings

$(adiff-init --table)
END
  exit
fi

if [[ $1 == markdown ]]; then
  cat <<END
# The tools

<!-- Written by \`make docs\` from each tool's --help. -->

A missing input or \`-\` is stdin, and any input may be gzip or bzip2. Data goes to stdout and messages to
stderr. Every tool takes \`--help\` and \`--version\`, and ends quietly when its stdout is closed.
TIME is UTC, from \`2024\` down to \`2024-05-01T10:00:59Z\`. [The glossary](glossary.md) explains the other terms.

The exit code is $exit_codes.
For the \`osmdbt-\` tools it is $osmdbt_codes.
END
  section() {
    printf '\n## %s\n' "$1"
    for tool in "${@:2}"; do
      help=$("$tool" --help)
      printf '\n### %s\n\n%s\n%s\n%s\n' "$tool" '```text' "$help" '```'
    done
  }
  core=(osc-fetch augment split-adiff osmx-apply merge-adiffs) others=()
  for source in "$(dirname "$0")"/../src/bin/*; do
    tool=$(basename "$source" .rs)
    case $tool in
      adiff-helper | list-staged) ;; # Make's helpers are private.
      *) [[ " ${core[*]} " == *" $tool "* ]] || others+=("$tool") ;;
    esac
  done
  section 'The core' "${core[@]}"
  section 'The other tools' "${others[@]}"
  exit
fi

[[ $2 != osmdbt-* ]] || exit_codes=$osmdbt_codes
"$2" --help | sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/^\./\\\&./' |
  awk -v tool="$2" -v version="$("$2" --version | cut -d ' ' -f 3)" -v codes="$exit_codes" '
    NR == 1 { synopsis = substr($0, 8); next }
    NR == 2 { next }
    NR == 3 {
      printf ".TH %s 1 \"\" \"osm-adiff %s\"\n.SH NAME\n%s \\- %s\n", toupper(tool), version, tool, $0
      printf ".SH SYNOPSIS\n%s\n.SH DESCRIPTION\n", synopsis
    }
    /^(Options|Example):$/ { printf ".SH %s\n.nf\n", toupper(substr($0, 1, 7)); next }
    { sub(/^  /, ""); print }
    END { printf ".fi\n.SH \"EXIT STATUS\"\n%s.\n", codes }'
