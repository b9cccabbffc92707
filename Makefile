# `make help` lists the targets. docs/settings.md explains the variables.
# This file serves both a checkout and a working folder made by adiff-init.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.NOTPARALLEL:
.DEFAULT_GOAL := help

HOME_DIR := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
CHECKOUT := $(wildcard $(HOME_DIR)/Cargo.toml)

include $(HOME_DIR)/scripts/settings.mk

# A checkout builds its tools when the source is newer. BIN=folder, or no checkout, uses others.
override BIN := $(call path,$(strip $(BIN)))
ifeq ($(BIN),)
ifneq ($(CHECKOUT),)
override BIN := $(or $(CARGO_TARGET_DIR),$(HOME_DIR)/target)/release
TOOLS := $(if $(shell command -v cargo),$(subst $(space),\ ,$(BIN))/.built)
endif
endif
ifneq ($(findstring :,$(BIN)),)
$(error BIN=$(BIN): PATH cannot hold a folder with a colon; rename it, or give a link to it)
else ifneq ($(BIN),)
export PATH := $(if $(filter /%,$(firstword $(BIN))),,$(CURDIR)/)$(BIN):$(PATH)
endif

# adiff-init checks the settings, and runs the script that follows.
launch = command -v adiff-init >/dev/null || { echo 'the osm-adiff tools are not on PATH; set BIN= to their folder' >&2; exit 1; }; \
  exec adiff-init --run $(HOME_DIR)/scripts

.PHONY: help run import update merge review upload gc status config withdraw backup restore compact backfill feed

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / && ("$(CHECKOUT)" != "" || !dev) { printf "  make %-9s %s\n", $$1, $$2 } \
	  /^ifneq .*CHECKOUT.* # targets/ { dev = 1 }' $(HOME_DIR)/Makefile

run: $(TOOLS) ## Import if needed, catch up, merge, upload, clean up: WORK= BASE= FEED= [BUCKET=]
	@$(launch)/targets.sh $@

import: $(TOOLS) ## Make the database from BASE=, unless it is there
	@$(launch)/targets.sh $@

update: $(TOOLS) ## Augment and apply every new file of FEED=
	@$(launch)/targets.sh $@

merge: $(TOOLS) ## Merge the changesets that have new parts
	@$(launch)/targets.sh $@

review: $(TOOLS) ## Write the summaries and pages that are out of date: SUMMARY=yes REVIEW=yes
	@$(launch)/targets.sh $@

upload: $(TOOLS) ## Move bucket-data to the rclone remote BUCKET=
	@$(launch)/targets.sh $@

gc: $(TOOLS) ## Drop the parts of changesets that the feed can no longer add to
	@$(launch)/targets.sh $@

status: $(TOOLS) ## Sequence, lags and backlog: [FORMAT=text|json|prometheus] [OUTPUT=file] [MAX_LAG=seconds]
	@$(launch)/targets.sh $@

config: $(TOOLS) ## Check the settings, and print those in force with their origins
	@$(launch)/targets.sh $@

withdraw: $(TOOLS) ## Take redacted changesets out of all published files: CHANGESETS='103 105' [DRY_RUN=yes]
	@$(launch)/targets.sh $@

backup: $(TOOLS) ## Copy the database, the stage, the bucket and the settings: BACKUP=folder or remote
	@$(launch)/targets.sh $@

restore: $(TOOLS) ## Go back to a backup, here or in a new folder: BACKUP=folder
	@$(launch)/targets.sh $@

compact: $(TOOLS) ## Give the database's free pages back to the disk
	@$(launch)/targets.sh $@

backfill: $(TOOLS) ## Publish past changesets: HISTORY=file.osh.pbf FROM=date [TO=date]
	@$(launch)/targets.sh $@

feed: $(TOOLS) ## Make one change file from an API database: [OSMDBT_CONFIG=file]
	@$(launch)/feed.sh

ifneq ($(CHECKOUT),) # targets for a checkout only
.PHONY: build demo test test-long fuzz bench install docs schema
CARGO_FLAGS := --release --locked --manifest-path $(HOME_DIR)/Cargo.toml

build: $(TOOLS) ## Build the tools

$(TOOLS): $(shell find $(HOME_DIR)/src -type f) $(wildcard $(HOME_DIR)/Cargo.* $(HOME_DIR)/Makefile $(HOME_DIR)/*.mk $(HOME_DIR)/scripts/*)
	@cargo build $(CARGO_FLAGS) $(if $(MAKE_TERMERR),,--quiet) >&2
	@touch '$@'

demo: $(TOOLS) ## Run the pipeline on a small invented town
	@$(launch)/demo.sh

test: $(TOOLS) ## Run the tests, and name any that had to be skipped: [HISTORY=file]
	@bash $(HOME_DIR)/scripts/test.sh

test-long: $(TOOLS) ## The same, with many more seeds, kills and settings
	@LONG=1 bash $(HOME_DIR)/scripts/test.sh
	@bash $(HOME_DIR)/.ci/install-routes --git

fuzz: ## Fuzz with cargo-fuzz: PARSER=osm|adiff|small|block [DURATION=600]
	@bash $(HOME_DIR)/scripts/fuzz.sh '$(PARSER)' '$(or $(DURATION),600)'

bench: $(TOOLS) ## Measure speed and memory beside the peers on PATH: [HISTORY=file] [ONLY=group]
	@python3 $(HOME_DIR)/scripts/bench/main.py $(if $(DATA),--data '$(DATA)') $${HISTORY:+--history "$$HISTORY"} $(ONLY)

install: $(TOOLS) ## Install tools, make files and man pages: [PREFIX=/usr/local] [DESTDIR=]
	@$(launch)/install.sh

docs: $(TOOLS) ## Write docs/tools.md and docs/settings.md
	@bash $(HOME_DIR)/scripts/reference.sh settings > $(HOME_DIR)/docs/settings.md
	@bash $(HOME_DIR)/scripts/reference.sh markdown > $(HOME_DIR)/docs/tools.md

schema: ## Write the Cap'n Proto code from its schema
	@code=$$(bash $(HOME_DIR)/scripts/schema.sh) && echo "$$code" > $(HOME_DIR)/src/database/osmx/express/records_capnp.rs
endif
