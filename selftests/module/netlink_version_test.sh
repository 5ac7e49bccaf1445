#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# ktextctl refuses a module of another release, and says what to do.
# kernels: once
# time: 5

# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

load ktext
spawn ktextctl record --keep 64M -o "$TMP/rolling" 2>"$TMP/recorder"
wait_for grep -q 'recording to' "$TMP/recorder"
unload ktext
wait_for grep -q 'waiting until' "$TMP/recorder"

for version in 1 3; do
	load ktext_other_version version=$version
	check_status "version $version is refused" 2 ktextctl status
	check_grep 'with both versions and the cure' \
		"module speaks version $version .* this ktextctl version 2: install both" "$ERR"
	wait_for grep -q 'module speaks version 1' "$TMP/recorder"
done
run wait "$spawned"
check_eq 'a recorder that waits for the module fails too' 2 "$status"
finish
