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

.saggar-script = $(if $(filter sh bash dash,$(notdir $(SHELL))),$(dir $(.saggar-file))recipe.sh $(SHELL))
# From 4.4 on, the default flags of a .POSIX makefile differ from line to line.
.saggar-varies = $(and $(filter notintermediate,$(.FEATURES)),$(filter default-ec,$(origin .SHELLFLAGS)$(value .SHELLFLAGS)))

# make comes to this rule once it has read the makefiles, so the flags are the final ones.
$(.saggar-file): .saggar-always ; $(if $(.saggar-varies),,$(eval .SHELLFLAGS = $$(.saggar-script) $(value .SHELLFLAGS)))
.saggar-always: ;

endif
