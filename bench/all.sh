#!/usr/bin/env bash
# Usage: bench/all.sh BUILD-FOLDER NAME...
# Prints the benchmarks' rows as one table. A missed target is shown, and is no failure.
set -euo pipefail
build=${1:?the build folder}

{
	printf 'Work\tFigure\tBaseline\tTarget\tVerdict\n'
	for name in "${@:2}"; do
		if [[ $name == oracle ]]; then "$build/bench/oracle"; else "$(dirname "$0")/$name.sh" "$build"; fi
	done
} | while IFS=$'\t' read -r -a cells; do
	printf '%-44s %-22s %-26s %-24s %s\n' "${cells[@]}"
done
