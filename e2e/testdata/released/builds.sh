# builds.sh OUT, run in a copy of project/, makes one build of each kind, and then
# writes to OUT what each command that acts on today's machine prints with --json.
set -eu
out=$1
fails() { if "$@"; then exit 1; fi; }

# Only a manifest of this size has its graph stored.
awk 'BEGIN { while (n++ < 20000) print "# padding" }' >settings.ninja
sleep 0.1
saggar build
rm answer.o words.txt
saggar build
# Observed, its bundle would hold the C library.
fails env SAGGAR_OBSERVE=off saggar build broken.o
fails saggar build interrupted
rm copy.txt
fails saggar build killed
echo 'opt = -O2' >>settings.ninja
sleep 0.1
saggar build

saggar bundle broken.o -o "$out/bundle.tar.gz" --json >"$out/bundle.json"
fails saggar replay broken.o --json >"$out/replay.json"
for command in stats verify gc; do
    saggar cache $command --json >"$out/cache-$command.json"
done

# The rest leave that folder and home as they are.
cp -R . ../copy
cd ../copy
export SAGGAR_HOME="$PWD/.home"
saggar toolchain list --json >"$out/toolchain-list.json"
fails saggar doctor --python no-such-python --json >"$out/doctor.json"
saggar tool outputs -C workspace --json //:note >"$out/tool-outputs.json"
fails saggar verify --json derived.txt folder >"$out/verify.json"
