# The arguments are the command by which make would have run a line of a recipe.
case " ${MAKEFILES-} " in
*" ${0%/*}/saggar.mk "*) ;;
*) export MAKEFILES="${0%/*}/saggar.mk${MAKEFILES:+ $MAKEFILES}" ;;
esac
for saggar_line do :; done
# This only spares the other lines a start of Saggar, which looks more closely.
case " $saggar_line " in
*cc[!a-z]* | *++* | *clang* | *cxx[!a-z]* | *CC* | *CXX* | *sh[!a-z]* | *cmake_link_script* | *echo\ -* | *echo*\\* | *printf* | *pwd* | *kill*)
	if [ -x "${SAGGAR_PROGRAM-}" ]; then exec "$SAGGAR_PROGRAM" intercept --recipe "$@"; fi
	;;
esac
exec "$@"
