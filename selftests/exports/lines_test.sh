#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With the kernel's debug info, no frame of a real profile loses its name or its line by inject.
# runs: host
# suite: long
# kernels: 6.12 7
# needs: debuginfo ownperf
# time: 60

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

frames=$PWD/selftests/exports/inject/frames.py
PATH=$PWD/user:$PATH
export HOME=$TMP/home DEBUGINFOD_URLS=''
perf=$KTEXT_OWNPERF

# shellcheck disable=SC2016 # The guest expands it.
run selftests/vm/run --share "$TMP" -- sh -ec 'cd /tmp
	busy=$KTEXT_TOP/build/kselftest/ktext/tools/busy
	insmod "$KTEXT_MODULES/ktext.ko"
	ktextctl record -q -o run.ktext -- "$0" record -q -a -g -N --kernel-callchains -e cpu-clock \
		-F 100 -o perf.data -- sh -c "sleep 0.3; $busy socket 500; $busy hooks 500"
	cp /proc/kallsyms run.ktext perf.data "$KTEXT_SHARE"' "$perf"
((status == 0)) || { fail 'the guest makes a profile' "$OUT" "$ERR"; finish; }
cd "$TMP" || exit
mkdir home
# perf misplaces all lines once addr2line has kept it waiting for a second.
printf '[core]\naddr2line-timeout = 60000\n' >home/.perfconfig

"$perf" script -f -F ip,sym,srcline -i perf.data -k "$KTEXT_DEBUGINFO" >before 2>/dev/null
check_status 'inject takes the vmlinux' 0 \
	ktextctl inject -i run.ktext -k "$KTEXT_DEBUGINFO" -o fixed.data perf.data
"$perf" script -F ip,sym,srcline -i fixed.data >after 2>/dev/null
run "$frames" before after
diag "$(<"$OUT")"
check 'no frame loses its name, its line or what was inlined' \
	jq -e '.lost == 0 and .with_line > 1000' "$OUT"
check_grep 'and a filter gains its name' ' socket_filter:' after
"$perf" script -f -F ip,sym -i perf.data --kallsyms kallsyms >named 2>/dev/null
run "$frames" named after
check 'nor does one that perf named by kallsyms' jq -e '.lost == 0 and .named > 1000' "$OUT"

ktextctl inject -i run.ktext --no-lines -o bare.data perf.data >/dev/null
"$perf" script -F ip,sym,srcline -i bare.data >bare 2>/dev/null
run "$frames" before bare
check 'the comparison notices lost lines' jq -e '.lost > 1000' "$OUT"
finish
