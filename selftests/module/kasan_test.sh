#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The debug kernel sees an overread by memcpy(), and ktext makes none.
# runs: host
# kernels: debug
# time: 120
. selftests/lib/ktap.sh

# The guest must see it, and has a /tmp of its own.
work=$(mktemp -d "$PWD/build/kasan-test.XXXXXX")
defer "rm -r '$work'"

# guest SCRIPT
guest()
{
	selftests/vm/run --console "$TMP/console" -- sh -ec "$1"
}

# ftrace allocates a few hundred bytes for the tracer's trampoline, whose page ktext copies.
trace()
{
	guest "insmod $1
		echo do_sys_openat2 >/sys/kernel/tracing/set_ftrace_filter
		echo function >/sys/kernel/tracing/current_tracer
		echo nop >/sys/kernel/tracing/current_tracer"
}

check_status 'a planted overread by memcpy() fails the run' 125 guest "
	insmod \$KTEXT_MODULES/ktext.ko
	insmod \$KTEXT_MODULES/ktext_fixture.ko
	echo 230 >$FIXTURE/overread
	echo 'within bounds' >/dev/kmsg
	echo 4096 >$FIXTURE/overread
	dmesg | ktextctl explain -j"
check_eq 'explain finds that report, and blames no patch' 'KASAN report ktext_fixture unchanged' \
	"$(jq -r 'select(.type == "fault") | "\(.report) \(.module) \(.state)"' "$OUT")"
sed -n '/within bounds/,$p' "$TMP/console" >"$TMP/after"
check_grep 'KASAN reports it, and not the copy that stayed within bounds' \
	'BUG: KASAN: vmalloc-out-of-bounds in ktext_fixture_overread_set' "$TMP/after"

check_status 'the function tracer comes and goes with no report' 0 trace "$KTEXT_MODULES/ktext.ko"

cp -R Kbuild include module "$work"
find "$work" -name '*.o' -delete
plain='(memcpy(dst, (void *)(addr), size), true)'
sed -i "s|^#include \"kernel/memory.h\"|&\n#define ktext_memory_read(dst, addr, size) $plain|" \
	"$work/module/log/buffer.c"
grep -qF "$plain" "$work/module/log/buffer.c" || die 'planting the fault'
selftests/vm/kernel make "$KERNEL" -s -j2 M="$work" modules >&2 || die 'building a faulty ktext'
check_status 'a ktext that copies code with memcpy() fails the run' 125 trace "$work/ktext.ko"
check_grep 'for that copy' 'BUG: KASAN: vmalloc-out-of-bounds in ktext_buffer_capture' \
	"$TMP/console"
finish
