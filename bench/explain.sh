#!/usr/bin/env bash
# Usage: bench/explain.sh BUILD-FOLDER [MIB [SHAPE]...]
# Times bindcheck explain against grep on made-up logs of 512 ranks. Needs GNU time, and room for
# one log in TMPDIR.
set -euo pipefail
bindcheck=$(realpath "${1:?the build folder}")/bindcheck
mib=${2:-1024}
shapes=("${@:3}")
((${#shapes[@]})) || shapes=(training chatty info coll flood distinct)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# training: progress lines, and a warning now and then.  chatty: the same, with the rank and the
# job's size on each.  info: NCCL_DEBUG=INFO.
# coll: a line for each collective.  flood: one error from every rank but the killed one, again
# and again.  distinct: warnings that all differ, the worst case.
generate() {
	awk -v shape="$1" -v bytes=$((mib << 20)) 'BEGIN {
		for (n = 0; bytes > 0; n++) {
			rank = n % 512; step = int(n / 512)
			who = sprintf("n%02d:%d:%d [%d]", rank / 8, 4000 + rank, 5000 + rank, rank % 8)
			time = sprintf("%02d:%02d:%02d.%06d", n / 36e5 % 24, n / 6e4 % 60, n / 1e3 % 60, n % 1e6)
			if (n < 512)
				line = who " NCCL INFO comm 0x5a0 rank " rank " nranks 512 cudaDev " rank % 8 \
					" busId " rank % 8 + 1 "b000 - Init COMPLETE"
			else if (shape == "distinct" || n % 10007 == 0)
				line = who " misc/socket.cc:50 NCCL WARN request " n " was retried"
			else if (shape == "flood" && rank != 27)
				line = "[rank" rank "]:[W101 " time " TCPStore.cpp:106] [c10d] sendBytes failed " \
					"on SocketImpl(fd=61, addr=[n1]:50412, remote=[n0]:29500): Broken pipe"
			else if (shape == "coll")
				line = sprintf("%s NCCL INFO AllReduce: opCount %x sendbuff 0x7f41d2000000 " \
					"recvbuff 0x7f41d2000000 count %d datatype 7 op 0 root 0 comm 0x5a0 " \
					"[nranks=512] stream 0x55c0e19a4d10", who, step, step)
			else if (shape == "info")
				line = who " NCCL INFO Channel " step % 32 "/0 : " rank "[0] -> " rank + 1 \
					"[1] " (n % 3 ? "via P2P/CUMEM" : "[send] via NET/IB/0/GDRDMA")
			else
				line = "[rank" rank "]: 2025-01-01 " time " INFO step " step \
					(shape == "chatty" ? " | local_rank=" rank % 8 " world_size=512" : "") " | loss " \
					rand() * 4 " | lr 3.0e-04 | grad norm " rand() " | tokens/s " n % 9973
			print line
			bytes -= length(line) + 1
		}
		print "srun: error: n03: task 27: Killed"
	}'
}

# Prints wall seconds, CPU seconds and peak KiB of the run that took least CPU, out of three.
best_of_three() {
	for _ in 1 2 3; do
		# Not to /dev/null, where grep stops at the first match.
		/usr/bin/time -q -o "$work/time" -f '%e %U %S %M' "$@" >"$work/out" || true
		awk '{ print $1, $2 + $3, $4 }' "$work/time"
	done | sort -g -k 2 | sed -n 1p
}

printf '%-9s %16s %18s %10s %9s\n' shape 'grep wall/CPU' 'explain wall/CPU' 'CPU ratio' 'peak MiB'
for shape in "${shapes[@]}"; do
	generate "$shape" >"$work/log"
	by_grep=$(best_of_three grep -acE 'WARN|Error|error|timeout' "$work/log")
	by_explain=$(best_of_three "$bindcheck" explain "$work/log")
	grep -q 'culprit: *rank 27 on n03' "$work/out" || { echo "$shape: wrong answer" >&2; exit 1; }
	awk '{ printf "%-9s %9.2f/%.2f s %11.2f/%.2f s %10.2f %9.0f\n", $1, $2, $3, $5, $6, $6 / $3, $7 / 1024 }' \
		<<<"$shape $by_grep $by_explain"
done
