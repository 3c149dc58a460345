# shellcheck shell=bash
# Ranks that meet at --rendezvous on loopback, started the way that a launcher would.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../cli/lib.sh"

# Sets $port to one that is free, and below those that the kernel hands out.
choose_port() {
	port=$((20000 + RANDOM % 10000))
	while grep -qs ":$(printf %04X $port) " /proc/net/tcp{,6}; do port=$((port + 1)); done
	export BINDCHECK_TOKEN="a secret@$port"
}

# start NAME [VARIABLE=VALUE]... -- [OPTION]...: its output goes to NAME.out and NAME.err.
start() {
	local name=$1 variables=()
	shift
	while [[ $1 != -- ]]; do variables+=("$1") && shift; done
	env "${variables[@]}" timeout $BACKSTOP_SECONDS "$BINDCHECK" run --backend sim -J report.json \
		--rendezvous "127.0.0.1:$port" "${@:2}" >"$name.out" 2>"$name.err" &
	echo $! >"$name.pid"
}

# start_rank RANK RANKS [OPTION]...
start_rank() {
	start "$1" RANK="$1" WORLD_SIZE="$2" -- "${@:3}"
}

# expect_exits CODE NAME...: leaves the last one's output in out and err.
expect_exits() {
	local name
	for name in "${@:2}"; do
		code=0
		wait "$(<"$name.pid")" || code=$?
		cp "$name.out" out
		cp "$name.err" err
		expect_exit "$1"
	done
}

is_listening() {
	grep -qsE ":$(printf %04X "$port") [0:]+ 0A " /proc/net/tcp{,6}
}
