#!/bin/sh
# freeze.sh SAGGAR FOLDER writes to the new FOLDER what a released binary stores and
# prints. Run it once for each release; what it wrote is never edited. It works in
# namespaces of its own, so that the files hold no path or name of this machine.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
if [ "$1" != inside ]; then
    mkdir "$2"
    exec unshare --map-root-user --mount --uts "$0" inside "$1" "$(cd "$2" && pwd)"
fi
mount -t tmpfs none /srv
hostname builder
mkdir -p /srv/bin /srv/home/plugins /srv/out/machine /srv/out/records
cp "$2" /srv/bin/saggar
cp -R "$here/project" /srv/app
go -C "$here" build -o /srv/home/plugins/saggar-driver-glue ./plugin
cd /srv/app
clean() { env -i PATH=/srv/bin:/usr/bin:/bin HOME=/srv SAGGAR_HOME=/srv/home LC_ALL=C TZ=UTC "$@"; }

clean sh "$here/builds.sh" /srv/out/machine
clean sh "$here/read.sh" /srv/out/records
clean saggar export -o /srv/out/export.saggar
mv /srv/out/machine/bundle.tar.gz /srv/out
pack() { name=$1 && shift && tar --format=posix --owner=0 --group=0 --numeric-owner -czf "/srv/out/$name.tar.gz" "$@"; }
pack folder -C /srv/app .
pack records -C /srv/home records
clean saggar toolchain lock
mv saggar.lock /srv/out

# Relocated and unobserved, this result depends on nothing of this machine: the
# release serves it anywhere.
rm words.txt
clean SAGGAR_RELOCATE=on SAGGAR_OBSERVE=off saggar build words.txt
pack cache -C /srv/home cache
cp -R /srv/out/. "$3"
