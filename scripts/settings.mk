# Reads the settings, from the command line and WORK/config.mk, and exports them.
# They reach the scripts through the environment, never as shell text, so any path is safe.
# scripts/common.sh then tidies their spaces, quotes and tildes.

SETTINGS := WORK BASE FEED DB CONTEXT BUCKET ONRAMP ONRAMP_GAP KEEP_DAYS BATCH IMPORT_FLAGS \
  FETCH_FLAGS UPLOAD_FLAGS REPLAY_FLAGS FORMAT OUTPUT HISTORY FROM TO OSMDBT_CONFIG PREFIX DESTDIR \
  BACKUP AREA AREA_MARGIN SUMMARY REVIEW REVIEW_DAYS REVIEW_FILTER CHANGESET_FEED TILES TILES_CREDIT

# A dollar sign given from outside is part of the value, so make must not expand it.
define keep_dollars
ifneq ($$(and $$(filter command environment,$$(origin $1)),$$(findstring $$$$,$$(value $1))),)
override $1 := $$(value $1)
endif
endef
$(foreach name,$(SETTINGS),$(eval $(call keep_dollars,$(name))))

quoted = '$(subst ','\'',$1)'
# The path $1 as the scripts will take it.
tidy = $(shell bash $(HOME_DIR)/scripts/tidy.sh $(call quoted,$1))
is_untidy = $(or $(findstring ~,$1),$(findstring ",$1),$(findstring ',$1),$(findstring $(space),$1))
tidied = $(if $(call is_untidy,$1),$(call tidy,$1),$1)

# `include` would take colons, spaces and stars in the path for syntax of its own.
define newline


endef
carriage_return := $(shell printf '\r')
byte_order_mark := $(shell printf '\357\273\277')
WORK ?= $(if $(CHECKOUT),work,.)
config := $(file <$(call tidied,$(WORK))/config.mk)
$(eval $(subst $(carriage_return),$(newline),$(subst $(byte_order_mark),,$(config))))
export $(SETTINGS)
