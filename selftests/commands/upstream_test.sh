#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel's own ftrace and livepatch selftests leave nothing alive in a recording.
# runs: host
# suite: long
# kernels: 6.1 6.12 7
# needs: source
# time: 300
. selftests/lib/ktap.sh

cp -R "$KTEXT_SOURCE"/tools/testing/selftests/{ftrace,livepatch} "$TMP"
cc -o "$TMP"/livepatch/test_klp-call_getpid{,.c}
check_status "livepatch's test modules build" 0 \
	selftests/vm/kernel make "${KERNEL-}" -s M="$TMP/livepatch/test_modules" modules
check_status 'the guest runs them to the end' 0 \
	selftests/vm/run --timeout 0 --share "$TMP" -- "$PWD/selftests/commands/upstream/recorded"
diag "$(cat "$TMP/verdicts")"
for kind in ftrace kprobe livepatch tracepoint; do
	check_grep "they made attachments of the kind $kind" "\"kind\":\"$kind\".*\"until_ns\":[0-9]" \
		"$TMP/attachments"
done
check_empty 'the recording ends as the kernel does' "$TMP/differences"
check_eq 'check finds no problem' clean \
	"$(answer 'select(.problem or .type == "check") | .text // .result' cat "$TMP/findings")"
check_empty 'every operation has a cause and a subject' "$TMP/unknown"
finish
