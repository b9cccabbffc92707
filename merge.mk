# Merges each changeset that has a part newer than its stamp. Run it in the working folder:
#   make -f merge.mk
#
# Make takes minutes to weigh 150,000 targets, so list-staged first narrows them to those that
# may be out of date. Make then compares the timestamps, and hands the stale ones to one process.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
MAKEFLAGS += --no-builtin-rules
.SECONDEXPANSION:

candidates := $(shell list-staged stage-data --unmerged)
ifneq ($(.SHELLSTATUS),0)
$(error list-staged failed; put the osm-adiff tools on PATH)
endif
stamps := $(candidates:%=stage-data/changesets/%.adiff.md5)
stale = $(foreach id,$(candidates),$(stale.$(id)))

# The list can be too long for a command line. A file for each make keeps two from mixing theirs.
list := stage-data/tmp/merge-list.$(shell mkdir -p stage-data/{tmp,changesets,split-adiffs} bucket-data/changesets; echo $$PPID)

.PHONY: all
all: $(stamps)
	@$(if $(candidates),$(file >$(list),$(stale))exec <$(list); rm $(list); merge-staged stage-data bucket-data/changesets,:)

$(stamps): stage-data/changesets/%.adiff.md5: $$(wildcard stage-data/split-adiffs/$$*/*.adiff)
	$(eval stale.$* := $*)
