#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A command that runs while the module loads or unloads says so, and blames no container.
# kernels: once
# time: 4
# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

# shellcheck disable=SC2317 # spawn calls it.
ask_until_told()
{
	until [ -e "$TMP/stop" ]; do
		ktextctl status >/dev/null 2>>"$TMP/said"
	done
}

# ask_in STATE: nothing can hold a real load still, so this shows what sysfs says during one.
ask_in()
{
	# shellcheck disable=SC2016 # The inner shell expands it.
	run unshare --mount sh -ec 'mount -t tmpfs none /sys/module
		mkdir /sys/module/ktext
		echo "$0" >/sys/module/ktext/initstate
		exec ktextctl status' "$1"
}

unload ktext || die 'unloading'
ask_in coming
check_grep 'a load is named as the cause' 'still loading' "$ERR"
ask_in going
check_grep 'so is an unload' 'being unloaded' "$ERR"
ask_in live
check_grep 'a live module that does not answer means a container' container "$ERR"

spawn ask_until_told
load ktext
unload ktext || die 'unloading'
touch "$TMP/stop"
wait "$spawned"
check_not 'a real load and unload never blame a container' grep container "$TMP/said"
finish
