# Reads the settings, from the command line and WORK/config.mk, and exports them.
# They reach the scripts through the environment, never as shell text, so any path is safe.
# scripts/common.sh then tidies their spaces, quotes and tildes, and has them checked.

SETTINGS := $(patsubst [%],%,$(filter [%],$(file <$(HOME_DIR)/scripts/settings.txt)))
export OSM_ADIFF_GIVEN := $(foreach name,$(.VARIABLES),$(if $(filter command,$(origin $(name))),$(name)))
unexport OSM_ADIFF_CHECKED OSM_ADIFF_VOLATILE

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
marks := $(shell printf '\357\273\277 x\rx')
byte_order_mark := $(firstword $(marks))
carriage_return := $(subst x,,$(subst $(byte_order_mark) ,,$(marks)))
WORK ?= $(if $(CHECKOUT),work,.)
config := $(file <$(call tidied,$(WORK))/config.mk)
$(eval $(subst $(carriage_return),$(newline),$(subst $(byte_order_mark),,$(config))))
export OSM_ADIFF_FILED := $(foreach name,$(filter-out WORK,$(SETTINGS)),$(if $(filter file,$(origin $(name))),$(name)))
export $(SETTINGS)
