#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# check finds nothing wrong as 200 of the kernel's own modules come and go.
# suite: long
# kernels: 6.12 7
# vm: --env LOADS=modules
# time: 150
# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

load ktext
cd "/lib/modules/$(uname -r)/kernel" || skip_all "needs the kernel's modules"
{
	find arch/x86/kvm -name '*.ko*'
	find net/{sched,netfilter,ipv4,bridge} fs drivers/{md,net/bonding} crypto -name '*.ko*' |
		grep -v test | sort | awk 'NR % 2'
} | sed 's|.*/||; s/\.ko.*//' | head -n 240 >"$TMP/names"

# shellcheck disable=SC2016
check_status 'the run passes' 0 ktextctl check -j -k "$KTEXT_VMLINUZ" -- sh -c '
	while read -r name; do
		modprobe -q "$name" && modprobe -qr "$name" && echo "$name"
	done <"$0" >"$1"; true' "$TMP/names" "$TMP/cycled"
check 'at least 200 came and went' test "$(wc -l <"$TMP/cycled")" -ge 200
check_not 'the module has logged no leftover' grep 'is being unloaded' <(dmesg)
answer 'select(.text // "" | startswith("module ")).module' cat "$OUT" | sort >"$TMP/noted"
cut -d' ' -f1 /proc/modules | sort | comm -13 - "$TMP/noted" >"$TMP/wrong"
check_empty 'each module that is noted as left is loaded' "$TMP/wrong"
finish
