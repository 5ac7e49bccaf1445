#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A real kdump: the kernel crashes into a second one, where makedumpfile saves and filters it.
# runs: host
# suite: long
# kernels: 6.12 7
# time: 90

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

PATH=$PWD/user:$PATH
work=$(mktemp -d "$PWD/build/kdump-test.XXXXXX")
defer "rm -rf '$work'"
kernel=$(selftests/vm/kernel dir "${KERNEL-}")

# The second kernel boots as the first did, and so runs the same job.
{
	cat "$kernel/initramfs.cpio"
	echo init | cpio --quiet -D selftests/vm -o -H newc -R 0:0
} >"$work/initramfs"
# User pages are kept, since makedumpfile before 1.7.6 takes some slabs of these kernels for them.
# shellcheck disable=SC2016 # The guest expands it.
job='
	cd "$KTEXT_SHARE"
	if [ -e /proc/vmcore ]; then
		makedumpfile -l -d 23 --message-level 4 /proc/vmcore vmcore
		exit
	fi
	kexec -s -p "$0/vmlinuz" --initrd initramfs \
		--append "$(sed "s/crashkernel=[^ ]*//" /proc/cmdline) nr_cpus=1 irqpoll reset_devices"
	insmod "$KTEXT_MODULES/ktext.ko"
	insmod "$KTEXT_MODULES/ktext_fixture.ko"
	sleep 1
	insmod "$KTEXT_MODULES/ktext_small.ko"
	sleep 1
	addr=$(sed -n "s/ t ktext_small_function\b.*//p" /proc/kallsyms)
	echo "$addr" >oracle
	rmmod ktext_small
	sleep 1
	ktextctl query -j --changes >live
	echo "0x$addr" >$1/jump'

# The runner fails, as it should for any oops.
run selftests/vm/run --cold --memory 768M --append crashkernel=256M --share "$work" \
	--timeout 600 --console "$work/console" -- sh -ec "$job" "$kernel" "$FIXTURE"
[[ -s $work/vmcore ]] || { fail 'the second kernel saves a dump' "$OUT" "$ERR"; finish; }
check_status 'the dump is explained' 0 ktextctl explain -j -i "$work/vmcore"
check_eq 'as a call into the module that had gone' \
	"freed 0x$(<"$work/oracle") ktext_small_function+0x0 rmmod" \
	"$(jq -r 'select(.type == "fault") | "\(.state) \(.addr) \(.symbol) \(.comm)"' "$OUT")"
ktextctl query -j --changes -i "$work/vmcore" | head -n "$(wc -l <"$work/live")" >"$OUT"
check_same 'it has the history that the kernel had' "$work/live" "$OUT"
# kdump leaves out the first megabyte, which has the code that starts a CPU.
run ktextctl verify -j -i "$work/vmcore"
check_eq 'which replays to all the text that is in it' '0 true' \
	"$(jq -r 'select(.type == "verify") | "\(.mismatches) \(.bytes > 0)"' "$OUT")"
check_status 'and that is what the files have' 0 \
	ktextctl verify --disk -i "$work/vmcore" -k "$kernel" -k "$KTEXT_MODULES"
finish
