#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A new mechanism takes one file and one line, as Documentation/architecture.rst says.
# runs: host
# suite: long
# kernels: once
# time: 60
. selftests/lib/ktap.sh

# The guest must see it, and has a /tmp of its own.
work=$(mktemp -d "$PWD/build/mechanism-test.XXXXXX")
defer "rm -r '$work'"
cp -R Kbuild include module "$work"
find "$work" -name '*.o' -delete

sed -i 's/^\tADD_MECHANISM(module);/&\n\tADD_MECHANISM(example);/' "$work/module/main.c"
cat >"$work/module/cause/example.c" <<'END'
#include "cause/cause.h"

static struct ktext_notes was_write = { sizeof(bool) };
static struct ktext_mark in_sysctl = { { "sysctl_schedstats" } };

static void sysctl_called(struct ftrace_regs *regs)
{
	*(bool *)ktext_task_notes(&was_write) = (int)ktext_arg(regs, 1);
}

static bool in_example(const struct ktext_stack *stack)
{
	return ktext_stack_has(stack, &in_sysctl) && *(bool *)ktext_task_notes(&was_write);
}

static struct ktext_tap taps[] = { KTEXT_TAP("sysctl_schedstats", sysctl_called, "examples"), {} };
static struct ktext_mark *const marks[] = { &in_sysctl, NULL };

DEFINE_KTEXT_MECHANISM(example) = {
	.taps = taps,
	.marks = marks,
	.notes = &was_write,
	.via = KTEXT_VIA_KTEXT,
	.is_inside = in_example,
};
END
check_status 'it builds' 0 selftests/vm/kernel make "${KERNEL-}" -s -j2 M="$work" modules
check_status 'it loads' 0 selftests/vm/run -- sh -ec "
	insmod $work/ktext.ko
	ktextctl status -j
	echo 1 >/proc/sys/kernel/sched_schedstats
	ktextctl query -j --subject sched_schedstats"
check_grep 'status lists its tap' '"name":"sysctl_schedstats","purpose":"examples","active":true'
check_grep 'its tap, its mark and its notes decide an operation' '"action":"enable","via":"ktext"'
finish
