#!/usr/bin/env bash
# Usage: bench/warn-sites.sh BUILD-FOLDER NCCL-SOURCE-FOLDER
# Gives bindcheck explain one line for each WARN("...") in NCCL's source, and counts its answers.
# With --list as a third argument, prints each answer with its line instead.
set -euo pipefail
bindcheck=$(realpath "${1:?the build folder}")/bindcheck
cd "${2:?the folder of NCCL}/src"

# Arguments are filled with 1 or x, so a site whose meaning is in its %s counts as unknown.
# shellcheck disable=SC2016
sites() {
	find . -type f \( -name '*.cc' -o -name '*.h' -o -name '*.cu' \) -print0 | sort -z |
		xargs -0 perl -0777 -ne '
			while (/\bWARN\(\s*((?:"(?:[^"\\]|\\.)*"[\s\\]*)+)/g) {
				my $text = join "", $1 =~ /"((?:[^"\\]|\\.)*)"/g;
				$text =~ s/%[-#\d.*]*[lzh]*([a-zA-Z])/$1 eq "s" ? "x" : 1/ge;
				$text =~ s/\\n/ /g;
				print "n1:7:7 [0] ", substr($ARGV, 2), ":1 NCCL WARN $text\n";
			}'
}

answers() {
	sites | while IFS= read -r line; do
		"$bindcheck" explain -J - <<<"$line" 2>/dev/null || true
	done | jq -r '.findings[0] as $first | if $first == null then "harmless\t\(.harmless[0].evidence)"
		elif $first.cause == "nccl-warning" then "unknown\t\($first.evidence[0])"
		elif $first.message | endswith("do not say why") then "consequence\t\($first.evidence[0])"
		else "cause\t\($first.cause) \($first.evidence[0])" end'
}

if [[ ${3-} == --list ]]; then
	answers
else
	answers | awk '{ count[$1]++ } END {
		printf "%d sites: %d cause, %d consequence, %d harmless, %d unknown; %.0f%% classified\n", NR,
			count["cause"], count["consequence"], count["harmless"], count["unknown"],
			100 - 100 * count["unknown"] / NR
	}'
fi
