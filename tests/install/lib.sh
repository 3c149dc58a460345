# shellcheck shell=bash
# What the packaging tests share, beyond the end-to-end tests' library.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../cli/lib.sh"

unset MAKEFLAGS MFLAGS MAKELEVEL BUILD_DIR CONFIGURE_FLAGS LD_LIBRARY_PATH

# One at a time, because even a make with nothing to do writes in the build folder.
make_in_build() {
	flock "$BUILD" make -s -C "$BUILD" "$@"
}

# Sets the array "private" to a command that gives its argument mounts of its own.
need_private_mounts() {
	private=(unshare --mount)
	((EUID == 0)) || private+=(--map-root-user)
	"${private[@]}" mount -t tmpfs none "$TMPDIR" 2>/dev/null || skip "mounts are not allowed here"
}

# write_script PATH LINE...
write_script() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' '#!/bin/sh' "${@:2}" >"$1"
	chmod +x "$1"
}

expect_last_line() {
	[[ $(tail -n 1 out) == "$1" ]] || fail "the last line is not: $1"
}
