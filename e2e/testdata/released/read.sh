# read.sh OUT writes to OUT what each command that only reads the records of
# builds.sh prints with --json.
set -eu
out=$1
saggar log --all --json >"$out/log.json"
# shellcheck disable=SC2046 # The latest build comes first.
set -- $(sed -n 's/^ *"id": "\(.*\)",$/\1/p' "$out/log.json")
changed=$1 killed=$2 interrupted=$3 failed=$4 cached=$5 passed=$6
saggar show --json "$passed" >"$out/show-passed.json"
saggar show --json "$cached" >"$out/show-cached.json"
saggar show --json "$failed" >"$out/show-failed.json"
saggar show --json "$interrupted" >"$out/show-interrupted.json"
saggar show --json "$killed" >"$out/show-killed.json"
saggar show --json answer.o >"$out/show-step.json"
saggar why --json answer.o >"$out/why.json"
saggar diff --json "$passed" "$changed" >"$out/diff.json"
saggar report --json "$passed" >"$out/report.json"
