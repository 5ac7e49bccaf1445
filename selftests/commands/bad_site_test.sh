#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel finds a damaged site as it patches, and explain names that site.
# runs: host
# arch: amd64 arm64
# time: 10

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

PATH=$PWD/user:$PATH
work=$(mktemp -d "$PWD/build/bad-site-test.XXXXXX")
defer "rm -rf '$work'"

# crashes TITLE SYMBOL SCRIPT
crashes()
{
	# shellcheck disable=SC2016 # The guest expands it.
	local prelude='
		insmod "$KTEXT_MODULES/ktext.ko"
		insmod "$KTEXT_MODULES/ktext_fixture.ko"
		ktextctl record --force --since start -o "$KTEXT_SHARE/run.ktext" 2>/tmp/log &
		until grep -qs "recording to" /tmp/log; do kill -0 $!; sleep 0.1; done'

	check_status "$1: the guest panics" 0 selftests/vm/run --expect-panic --share "$work" \
		--console "$work/console" -- sh -ec "$prelude; $3; echo 1 >$FIXTURE/panic"
	run ktextctl explain -j -i "$work/run.ktext" "$work/console"
	check_eq "$1: it is explained by its site" "$2 ktext_fixture corrupt differs" \
		"$(jq -r --arg title "$1" 'select(.report == $title) |
			"\(.symbol | split("+")[0]) \(.module) \(.state) \(.code)"' "$OUT")"
}

unless_arm64 "arm64 writes a key's site without looking at it" \
	crashes 'unexpected op' ktext_fixture_stale_branch \
	"echo 1 >$FIXTURE/bad_key; echo 1 >$FIXTURE/stale_key"
crashes 'ftrace failed to modify' ktext_fixture_traced "echo 1 >$FIXTURE/bad_trace
	echo ktext_fixture_traced >/sys/kernel/tracing/set_ftrace_filter
	echo function >/sys/kernel/tracing/current_tracer || true"
finish
