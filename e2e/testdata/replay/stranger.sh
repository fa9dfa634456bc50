#!/bin/sh
# stranger.sh BUNDLE SCRIPT runs SCRIPT in a new folder that holds bug.tar.gz and
# saggar, with an empty home and, if it can, as another user.
folder=$(mktemp -d /tmp/saggar-stranger-XXXXXX) || exit 99
trap 'rm -rf "$folder"' EXIT
cp "$1" "$folder/bug.tar.gz" && cp "$BIN/saggar" "$folder" && mkdir "$folder/home" && cd "$folder" || exit 99
become=
if [ "$(id -u)" = 0 ]; then
  chown -R 65534:65534 . || exit 99
  become='setpriv --reuid=65534 --regid=65534 --clear-groups'
fi
$become env -i HOME="$folder/home" PATH="$folder:/usr/bin:/bin" LC_ALL=C SAGGAR_HERMETIC="${SAGGAR_HERMETIC:-on}" sh -c "$2"
