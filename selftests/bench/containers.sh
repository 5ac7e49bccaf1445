#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# One boot of a container host: filters come and go among 10,000 that stay, and then among 100,000.
# $1 is the guest program and $2 is perf.
set -eu

guest=$1 perf=$2 filters=${1%/*}/filters
live=0

# A pause after each filter gives it a wake-up of the reader to itself, which is the dearest case.
measure()
{
	"$guest" run "$1-$live" "$filters" churn 100 1 50000
}

beside()
{
	setup=$1
	shift
	"$@" >/dev/null 2>&1 &
	sleep 30
	measure "$setup"
	kill $!
	wait $! || true
}

for more in 10000 90000; do
	: >/tmp/held
	"$filters" hold $more >/tmp/held &
	until [ -s /tmp/held ]; do sleep 1; done
	live=$((live + more))
	measure bare
	beside perf "$perf" record -q -a -e dummy --kcore -o /tmp/perf-$live
	rm -r /tmp/perf-$live
	insmod "$KTEXT_MODULES/ktext.ko"
	measure module
	beside watch ktextctl watch --changes
	beside record ktextctl record -o /tmp/$live.ktext
	[ "$(ktextctl status -j | jq '.missed + .untracked')" = 0 ]
	rmmod ktext
done
