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

unload ktext || die 'unloading'
spawn ask_until_told
load ktext
unload ktext || die 'unloading'
touch "$TMP/stop"
wait "$spawned"
check_grep 'the load is named as the cause' 'still loading' "$TMP/said"
check_not 'and a container never is' grep container "$TMP/said"
finish
