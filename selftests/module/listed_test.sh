#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# hooks lists every BPF program and link, lists only what is armed, and names no wrong maker.
# arch: amd64 arm64
# time: 25
# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

HERE=$(dirname "$0")
T=/sys/kernel/tracing
PINS=/sys/fs/bpf/listed

# hooks JQ ARGUMENT...
hooks()
{
	answer "$1" ktextctl hooks -j "${@:2}" | paste -sd,
}

load ktext
mkdir $PINS
defer "rm -rf $PINS"

for link in 'xdp lo' 'tc lo' 'netfilter family 2 hook 1' 'cgroup /'; do
	kind=${link%% *}
	run "$HERE/tools/links" "$kind" "$PINS/$kind"
	if ((status == 4)); then
		skip "a link of the kind $kind" 'this kernel has none'
	else
		check_eq "a link of the kind $kind" "$link links" "$(hooks '"\(.kind) \(.target) \(.comm)"' "$kind")"
	fi
done
for program in uprobe:on_command iterator:each_task; do
	"$HERE/tools/attach" "$HERE/programs/${program%:*}.o" "$PINS/${program%:*}" || die "attaching $program"
done
check_eq 'a uprobe and an iterator' uprobe,iter "$(hooks .kind on_command each_task)"
if command -v bpftool >/dev/null; then
	bpftool prog load "$HERE/programs/host.o" $PINS/host
	check_eq 'a program with no link has its type and its loader' 'bpf socket_filter bpftool' \
		"$(hooks '"\(.kind) \(.target) \(.comm)"' 'host_*')"
	"$HERE/tools/attach" "$HERE/programs/guest.o" $PINS/guest $PINS/host host_with_a_rather_long_name
	check_eq 'a function that is replaced is found by its name' bpf,freplace \
		"$(hooks .kind host_with_a_rather_long_name)"
	bpftool -j prog | jq '.[].id' | sort >"$TMP/loaded"
	hooks '.program // empty' | tr , '\n' | sort >"$TMP/listed"
	check_same 'each program that bpftool shows is listed once' "$TMP/loaded" "$TMP/listed"
else
	skip 'programs with no link' 'needs bpftool'
fi
run ktextctl hooks
check_grep 'a listing says what it does not look at' 'not looked at: function pointers' "$ERR"
rm $PINS/*
no_programs() { [[ -z $(hooks '.program // empty') ]]; }
wait_for no_programs
check_eq 'each was seen to come and go' '' "$(hooks 'select(.came_unseen or .went_unseen).handler' --all)"

# makers HANDLER TRUTH: counts the attachments whose process was attaching at their time, and the rest.
makers()
{
	ktextctl hooks --all -j "$1" | jq -rs --slurpfile truth "$2" 'map(. as $hook | $truth |
		any(.pid == $hook.pid and .before <= $hook.since_ns and $hook.since_ns <= .after)) |
		"\(map(select(.)) | length) \(map(select(not)) | length)"'
}

for program in multi:wildcard kprobe:through_perf; do
	if "$HERE/tools/race" "$HERE/programs/${program%:*}.o" >"$TMP/raced" 2>/dev/null; then
		sleep 0.5
		check_eq "ten processes attach one program ($program), and none is wrong" '30 0' \
			"$(makers "${program#*:}" "$TMP/raced")"
	else
		skip "ten processes attach one program ($program)" 'this kernel cannot attach it'
	fi
done
jq -c '.pid += 1' "$TMP/raced" >"$TMP/wrong"
check_not 'a wrong one would be noticed' test "$(makers through_perf "$TMP/wrong")" = '30 0'

what='an fprobe that leaves unseen does not take the time of another'
defer ": >$T/dynamic_events"
if printf 'f:shared/%s %s\n' stays vfs_mknod quiet vfs_mknod loud vfs_link 2>/dev/null >>$T/dynamic_events; then
	echo 1 >$T/events/shared/enable
	# Older kernels keep an event's fprobe for as long as the event is defined.
	for event in quiet loud; do
		echo 0 >$T/events/shared/$event/enable
		echo "-:shared/$event" >>$T/dynamic_events
	done
	loud=$(hooks .until_ns --all shared:loud)
	check_eq "$what" true "$(hooks ".until_ns and (.went_unseen or .until_ns < $loud)" --all shared:quiet)"
	echo 0 >$T/events/shared/enable
else
	skip "$what" 'this kernel has no fprobe events'
fi

echo 1 >$T/events/syscalls/sys_enter_chroot/enable
check_eq "a system call's event is found by its name" "syscalls:sys_enter_chroot $$" \
	"$(hooks '"\(.handler) \(.pid)"' '*chroot*')"
echo 0 >$T/events/syscalls/sys_enter_chroot/enable
check_eq 'until it is switched off' false "$(hooks .went_unseen --all '*chroot*')"

mkdir $T/instances/listed
echo 1 >$T/instances/listed/events/task/task_rename/enable
"$HERE/tools/uring" $T/events/task/task_rename/enable 10101010
rmdir $T/instances/listed
check_eq 'brief attachments by an io_uring worker are all listed' 4 \
	"$(hooks .comm --all task_rename | grep -o iou-wrk | wc -l)"

load ktext_small
defer "echo 0 >$T/events/enable; : >$T/kprobe_events"
echo 'p:listed/small ktext_small:ktext_small_function' >>$T/kprobe_events
echo 1 >$T/events/listed/enable
echo 0 >/sys/kernel/debug/kprobes/enabled
check_eq 'a kprobe is not listed while all are switched off' '' "$(hooks .id listed:small)"
echo 1 >/sys/kernel/debug/kprobes/enabled
rmmod ktext_small
insmod "$KTEXT_MODULES/ktext_small.ko"
check_eq 'whoever has it put back has not made it' "$$ false,null false,null false" \
	"$(hooks '"\(.pid) \(.came_unseen)"' --all listed:small)"

echo ':mod:ktext_none' >$T/set_ftrace_filter
echo function >$T/current_tracer
check_eq 'a tracer that waits for a module is on no function' '' "$(hooks .target 'function_trace*')"
echo nop >$T/current_tracer
echo '!:mod:ktext_none' >>$T/set_ftrace_filter

name='a module that the kernel loads for a task has that task as its asker'
if modinfo -n minix 2>/dev/null | grep -q '\.ko'; then
	defer 'unload minix'
	mount -t minix none "$TMP" 2>/dev/null &
	asker=$!
	wait $asker
	check_eq "$name" "modprobe $asker" "$(answer \
		'select(.action == "create") | "\(.comm) \(.asker.pid)"' ktextctl query -j --subject minix)"
else
	skip "$name" 'needs the module minix'
fi

count() { answer .count ktextctl sites -j --keys task_rename; }
before=$(count)
echo 1 >$T/events/task/task_rename/enable
check_eq "sites has a key's count" '0 1' "$before $(count)"
for n in 1 2; do "$HERE/tools/links" cgroup "$PINS/$n"; done
check_eq 'which rises with no change to the code' 2 \
	"$(answer '.count | select(. > 0)' ktextctl sites -j --keys 'cgroup_bpf_enabled_key*')"

run ktextctl query
check_not 'text folds the probes of libbpf, and init text' grep -E 'libbpf_|init text freed' "$OUT"
check_grep 'and says so' 'folded [0-9]+ operations .* --all' "$ERR"
run ktextctl query --all
check_grep 'which shows them' 'libbpf_nametest created'
check_eq 'and all that JSON has' "$(answer .id ktextctl query -j | wc -l)" "$(sed 1d "$OUT" | wc -l)"
run ktextctl sites --keys --changed
check_grep 'keys that were set at boot are folded' 'folded [0-9]+ keys' "$ERR"
check_grep 'and the others are not' ' task_rename '
check 'status is short' test "$(ktextctl status | wc -l)" -lt 20
finish
