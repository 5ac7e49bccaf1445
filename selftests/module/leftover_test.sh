#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A module leaves its attachments behind, or spoils the kernel's lists, and ktext does not fault.
# runs: host
# kernels: 6.12 7 debug
# time: 60
. selftests/lib/ktap.sh

config=$(selftests/vm/kernel dir "${KERNEL-}")/config

# With KASAN, the kernel trips over the freed entries by itself, on its very next allocation if they
# are ftrace's. What is left to check there is that no report blames ktext.
has_kasan()
{
	grep -q '^CONFIG_KASAN=y' "$config"
}

# guest NAME ARGUMENT...: its findings go to $dir. It ends with no search for leaks.
guest()
{
	name=$1 dir=$TMP/$1
	shift
	mkdir "$dir"
	run selftests/vm/run --timeout 100 --power-cut --share "$dir" --console "$dir/console" \
		--env "FIXTURE=$FIXTURE" --env "WORKLOAD=$PWD/build/kselftest/ktext/tools/workload" -- \
		"$PWD/selftests/module/leftover/in-guest" "$@"
	if has_kasan && [ "$1" = leave ]; then
		check_grep "$name: hooks answers before the unload" '^0$' "$dir/before.status"
	else
		check_eq "$name: the kernel reports no fault" 0 $status
		check "$name: the guest goes on to its end" test -e "$dir/survived"
	fi
	check_not "$name: no report has ktext as the faulting code" blames_ktext "$dir/console"
}

blames_ktext()
{
	grep -aE '(RIP: |pc : |BUG: K[A-Z]+: .* in |WARNING: .*).*\[ktext\]' "$1"
}

# listed FILE JQ
listed()
{
	answer "select(.type == \"attachment\") | $2" cat "$dir/$1.json" | sort | paste -sd' '
}

attached()
{
	listed "$1" 'select(.module == "ktext_leaver") | .kind'
}

damaged()
{
	listed "$1" 'select(.kind == "damage") | .target'
}

# leave KINDS PLACE LISTED [DAMAGED]: a wiped or unmapped entry must be found to be so.
leave()
{
	guest "${1%%,*} and more, $2" leave "$1" "$2"
	check_eq "$name: each is listed while its module lives" "$3" "$(attached before)"
	if [ ! -e "$dir/survived" ] && has_kasan; then
		check_grep "$name: a report of the kernel has stopped the guest" \
			'BUG: |Oops: ' "$dir/console"
		skip "$name: the answers after the unload" 'KASAN has stopped at the same entry'
		return
	fi
	check_eq "$name: each is still listed afterwards" "$3" "$(attached after)"
	check_eq "$name: check finds that each dangles" "$3" \
		"$(answer 'select(.kind == "dangling").text | split(" ")[0]' cat "$dir/check.json" |
			sort | paste -sd' ')"
	check_eq "$name: later operations keep their causes" \
		'static_key static_key static_key static_key' \
		"$(jq -r .cause "$dir/flips.json" | paste -sd' ')"
	[ "${4-}" ] || return 0
	check_eq "$name: the damage is listed" "$4" "$(damaged after)"
	check_eq "$name: hooks cannot tell" 3 "$(cat "$dir/after.status")"
	check_grep "$name: and says why" "list of .* is damaged" "$dir/after.err"
	check_grep "$name: so does the kernel's log" "ktext: the kernel's list of .* is damaged" \
		"$dir/console"
	check_status "$name: so does a recording" 3 user/ktextctl hooks -i "$dir/after.ktext"
}

printf '%s\n' '[ 1.0] RIP: 0010:scan_probes+0x9/0x90 [ktext]' >"$TMP/oops"
printf '%s\n' '[ 1.0] BUG: KASAN: slab-use-after-free in probe_found+0x9/0x90 [ktext]' >"$TMP/kasan"
check 'an oops in ktext would be noticed' blames_ktext "$TMP/oops"
check 'so would a report of KASAN' blames_ktext "$TMP/kasan"

probes=kprobe,inner,kretprobe,tracepoint,notifier,livepatch
leave $probes data 'kprobe kprobe kretprobe livepatch tracepoint' 'kprobes livepatches'
check_eq 'ktext drops the notifiers that were left' 2 \
	"$(grep -ac 'ktext: ktext_leaver has not unregistered a notifier' "$dir/console")"
leave $probes free 'kprobe kprobe kretprobe livepatch tracepoint'
leave $probes wipe 'kprobe kprobe kretprobe livepatch tracepoint' 'kprobes livepatches'

# Since 6.14, fprobes have a list of their own.
lists='ftrace callbacks'
[ "${KERNEL-}" != 7 ] || lists='fprobes ftrace callbacks'
leave ftrace,direct,fprobe data 'fprobe ftrace ftrace' "$lists"
leave ftrace,direct,fprobe free 'fprobe ftrace ftrace'
leave ftrace,direct,fprobe wipe 'fprobe ftrace ftrace' "$lists"

set -- kprobes livepatches modules
if has_kasan; then
	skip "ftrace's list is spoiled" 'KASAN walks that list at each allocation'
else
	set -- "$@" ftrace
fi
guest 'spoiled lists' spoil "$@"
for list; do
	for how in poison circle stray; do
		check_eq "$list, $how: the damage is listed, and hooks cannot tell" "$list 3" \
			"$(damaged "$list-$how" | sed 's/ callbacks//') $(cat "$dir/$list-$how.status")"
		check_eq "$list, $how: nothing is taken to have gone" 'ftrace kprobe livepatch' \
			"$(attached "$list-$how")"
		check_eq "$list, $how: once it is mended, hooks can tell again" ' 0' \
			"$(damaged "$list-$how-mended") $(cat "$dir/$list-$how-mended.status")"
		check_eq "$list, $how: and lists the same" 'ftrace kprobe livepatch' \
			"$(attached "$list-$how-mended")"
	done
done
finish
