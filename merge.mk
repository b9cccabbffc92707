# Merges each changeset that has a part newer than its stamp. Run it in the working folder:
#   make -f merge.mk [-j N] [stage-data/changesets/ID.adiff.md5]

# The other changesets are merged past one with a damaged part.
MAKEFLAGS += --no-builtin-rules --keep-going
.SECONDEXPANSION:

# Make takes minutes to check 150,000 targets, so list-staged narrows them to those that may be out
# of date. With -B that is all of them.
always_make := $(findstring B,$(firstword -$(MAKEFLAGS)))
CANDIDATES := $(if $(or $(filter-out all,$(MAKECMDGOALS)),$(filter command,$(origin CANDIDATES))),,\
  $(shell list-staged stage-data $(if $(always_make),,--unmerged)))
ifneq ($(filter-out 0,$(.SHELLSTATUS)),)
$(error list-staged failed; mend the cause above, or put the osm-adiff tools on PATH)
endif

.PHONY: all
all: $(CANDIDATES:%=stage-data/changesets/%.adiff.md5)
	@$(if $(wildcard bucket-data/changesets),,mkdir -p bucket-data/changesets)

stage-data/changesets/%.adiff.md5: $$(wildcard stage-data/split-adiffs/$$*/[0-9]*.adiff)
	merge-adiffs --publish bucket-data/changesets $^
