#!/usr/bin/env bash
# Usage: bench/flakes.sh BUILD-FOLDER [RUNS [LEVEL]]
# Runs a healthy job many times on busy CPUs, and counts whatever should not have happened.
set -euo pipefail
# shellcheck source=bench/lib.sh
. "$(dirname "$0")/lib.sh"

runs=${2:-200} level=${3:-quick} alarms=0 hangs=0 orphans=0 files=0

for ((cpu = 0; cpu < 2 * $(nproc); cpu++)); do
	while [[ -d $work ]]; do :; done &
done
mkdir "$work/here"
cd "$work/here"

shared_memory() {
	find /dev/shm -mindepth 1 -user "$(id -u)" \( -iname '*bindcheck*' -o -name 'mpich*' \) | wc -l
}

files=$((-$(shared_memory)))
for ((run = 0; run < runs; run++)); do
	code=0
	FLAKES=$work TMPDIR=$PWD timeout 300 "$bindcheck" run --backend sim -n 4 --level "$level" --strict \
		>"$work/out" 2>&1 </dev/null || code=$?
	((code == 0)) || cat "$work/out" >&2
	((code == 0)) || ((code == 124 ? ++hangs : ++alarms))
	[[ -z $(grep -lszxF "FLAKES=$work" /proc/[0-9]*/environ) ]] || ((++orphans))
done
files=$((files + $(shared_memory) + $(find . -mindepth 1 | wc -l)))
echo "$runs $level runs: $alarms false alarms, $hangs hangs, $orphans with orphans, $files files left"
((alarms + hangs + orphans + files == 0))
