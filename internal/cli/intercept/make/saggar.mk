# `saggar run` has GNU make read this first, through MAKEFILES. It has each recipe
# run by way of recipe.sh, and leaves SHELL, CC and PATH as they are.
ifneq ($(filter undefine,$(.FEATURES)),)

# Makefiles find their own folder by the one, and some use the other for their own ends.
.saggar-file := $(lastword $(MAKEFILE_LIST))
MAKEFILE_LIST := $(filter-out $(.saggar-file),$(MAKEFILE_LIST))
MAKEFILES := $(filter-out $(.saggar-file),$(MAKEFILES))
ifeq ($(MAKEFILES),)
undefine MAKEFILES
endif

# SHELL runs twice, so it may be no wrapper, and may have no option that shows or reads anything.
.saggar-shell = $(filter-out env -e -u -o -eu -ue -eo -euo errexit nounset pipefail,$(notdir $(filter-out PATH=%,$(SHELL))))
# A shell takes a line of 128K, where make by itself takes one of megabytes.
.saggar-lists = $(strip $(foreach .v,$(filter-out MAKEFILE_LIST .%,$(.VARIABLES)),$(if $(word 2500,$(value $(.v))),long)))
.saggar-long = $(or $(filter %clean,$@),$(if $(suffix $@),,$(.saggar-lists)),$(word 600,$(filter-out %.h %.hh %.hpp %.hxx %.cuh %.inc %.inl %.tcc,$+)))
.saggar-script = $(if $(or $(filter-out sh bash dash,$(.saggar-shell)),$(.saggar-long)),,$(dir $(.saggar-file))recipe.sh $(SHELL) )
# From 4.4 on, the default flags of a .POSIX makefile differ from line to line.
.saggar-varies = $(and $(filter notintermediate,$(.FEATURES)),$(filter default-ec,$(origin .SHELLFLAGS)$(value .SHELLFLAGS)))

# make comes to this rule once it has read the makefiles, so the flags are the final ones.
$(.saggar-file): .saggar-always ; $(eval .saggar-lists := $(.saggar-lists))$(if $(.saggar-varies),,$(eval .SHELLFLAGS = $$(.saggar-script)$(value .SHELLFLAGS)))
.saggar-always: ;

endif
