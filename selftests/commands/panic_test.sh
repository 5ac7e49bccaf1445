#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A guest that panics has sent its last operations out through a virtio port.
# runs: host
# arch: amd64 arm64
# time: 7

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

# shellcheck disable=SC2016 # The guest expands it.
job='
	set -e
	insmod "$KTEXT_MODULES/ktext_fixture.ko"
	insmod "$KTEXT_MODULES/ktext.ko"
	port=$(grep -lx ktext /sys/class/virtio-ports/*/name | cut -d/ -f5)
	ktextctl record --since start -o - >/dev/$port 2>/tmp/log &
	until grep -qs "recording to" /tmp/log; do kill -0 $!; sleep 0.1; done
	insmod "$KTEXT_MODULES/ktext_small.ko"
	rmmod ktext_small
	for step in $STEPS; do echo ${step#*=} >$FIXTURE/${step%=*}; done
	sleep 1
	echo 1 >$FIXTURE/panic'

if is_arm64; then
	steps='key=1 key=0' last='ktext_fixture_key enable,ktext_fixture_key disable'
else
	steps='call=1 key=1' last='ktext_fixture_call retarget,ktext_fixture_key enable'
fi

file=$TMP/port.ktext
check_status 'the guest panics' 0 selftests/vm/run --expect-panic --env "FIXTURE=$FIXTURE" \
	--env "STEPS=$steps" --console "$TMP/console" \
	--qemu -chardev --qemu "file,id=ktext,path=$file" \
	--qemu -device --qemu virtserialport,chardev=ktext,name=ktext -- sh -c "$job"
check_status 'what came out of the port opens' 0 ktextctl query -i "$file" -j --subject 'ktext_*'
check_eq 'it ends with the last operations' "ktext_small destroy,$last" \
	"$(jq -r 'select(.type == "op") | "\(.subject) \(.action)"' "$OUT" | tail -n 3 | paste -sd,)"
check_grep 'and says that it was cut short' 'was cut short' "$ERR"
check_status 'it replays' 0 ktextctl verify -i "$file"
check_status 'with its log, the panic is explained for certain' 0 \
	ktextctl explain -i "$file" "$TMP/console"
grep -av ' ktext: ' "$TMP/console" >"$TMP/bare"
check_status "without the module's lines there, it is not" 3 ktextctl explain -i "$file" "$TMP/bare"
finish
