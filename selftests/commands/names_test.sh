#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Each thing has one name, and the name that one command prints is found by the others.
# kernels: once
# time: 20
# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

HERE=$(dirname "$0")
RUN=$TMP/run.ktext
PIN=/sys/fs/bpf/names

# values JQ COMMAND ARGUMENT...: what that gives for the recording, each value once, on one line.
values()
{
	format=$1 command=$2
	shift 2
	ktextctl "$command" -i "$RUN" -j "$@" >"$TMP/values" || echo "exit status $?"
	jq -r "$format" "$TMP/values" | sort -u | paste -sd' '
}

ops='"\(.subject):\(.action)"'

load ktext_fixture
load ktext
start_recording "$RUN"
on key tracepoint seccomp
is_arm64 || on call
load ktext_hooker
defer "rm -f $PIN"
"$HERE/tools/attach" "$HERE/programs/first.o" $PIN || die 'attaching a program'
# This switches a key that lies in an array.
bpftool prog load "$HERE/programs/cgroup.o" $PIN-cgroup || die 'loading a program'
defer "rm -f $PIN-cgroup"
mkdir "$TMP/cgroup"
mount -t cgroup2 none "$TMP/cgroup" || die 'mounting cgroup2'
defer "umount '$TMP/cgroup'"
bpftool cgroup attach "$TMP/cgroup" sysctl pinned $PIN-cgroup || die 'attaching to a cgroup'
defer "bpftool cgroup detach '$TMP/cgroup' sysctl pinned $PIN-cgroup"
EVENTS=/sys/kernel/tracing/events
echo 'p:names/probe ksys_sync' >>$EVENTS/../kprobe_events || die 'making a kprobe'
defer "echo 0 >$EVENTS/names/enable; echo -:names/probe >>$EVENTS/../kprobe_events"
echo 'p:names/other do_mknodat' >>$EVENTS/../kprobe_events || die 'making another'
defer "echo -:names/other >>$EVENTS/../kprobe_events"
echo 1 >$EVENTS/names/enable
echo 0 >$EVENTS/names/enable
echo 1 >$EVENTS/names/probe/enable
kill "$recorder"
wait "$recorder" || die 'recording'

switches=$(values 'select(.subject_kind | IN("key", "call", "tracepoint")) | .subject' query)
check_eq 'a key in an array is among the subjects' 1 \
	"$(echo "$switches" | grep -Ec 'cgroup_bpf_enabled_key\+0x')"
for name in $switches; do
	check_eq "sites knows $name by that name" "$name" "$(values .name sites "$name")"
done
for name in $(values .name sites 'cgroup_bpf_enabled_key*' --keys --changed) sched_process_exec; do
	check_eq "query knows $name by that name" "$name" "$(values .subject query --subject "$name")"
done

check_eq 'an attached program has a kind, a name and a function' 'program first vfs_mknod' \
	"$(values '"\(.subject_kind) \(.subject_name) \(.function)"' query --subject first@vfs_mknod)"
symbol=$(values 'select(.name // "" | endswith("_first")) | .name' regions)
for name in first "$symbol" first@vfs_mknod; do
	check_eq "hooks finds $name" first "$(values .handler hooks "$name")"
	check_eq "query finds $name" first@vfs_mknod \
		"$(values 'select(.action == "enable") | .subject' query --subject "$name")"
done
check_eq 'resolve finds a program by its name' "$symbol" \
	"$(values '.symbol | rtrimstr("+0x0")' resolve first)"
check_eq 'so does regions' "$symbol" \
	"$(values 'select(.container | not) | .name' regions --at end first)"
check_status 'and dis' 0 ktextctl dis -i "$RUN" first
run ktextctl dis -i "$RUN" first@vfs_mknod
check_grep 'dis takes a program on a function for that function' '^vfs_mknod:'
check_eq "query finds a hook's target" first@vfs_mknod \
	"$(values 'select(.action == "enable") | .subject' query --subject vfs_mknod)"

filter=$(values 'select(.born_op and (.name // "" | startswith("seccomp:"))) | .name' regions)
check_eq "query finds a filter by its region's name" seccomp:create \
	"$(values "$ops" query --subject "$filter")"
check_eq 'regions finds it by its subject' "$filter" \
	"$(values 'select(.born_op and (.container | not)) | .name' regions seccomp)"
trampoline=$(values 'select(.born_op and (.name // "" | startswith("bpf_tramp"))) | .name' regions)
check_eq "query finds a trampoline by its region's name" first@vfs_mknod:create \
	"$(values "$ops" query --subject "$trampoline")"

check_eq 'hooks finds a module' hooker_callback "$(values .handler hooks ktext_hooker)"
check_eq 'so does regions' ktext_hooker \
	"$(values 'select(.kind == "module") | .name' regions ktext_hooker)"
check_eq "query finds a hook's handler" hooker_callback \
	"$(values 'select(.action == "enable") | .subject' query --subject hooker_callback)"
switched='select(.type == "op") | .action + " " + .subject'
expected=$(printf '%s ksys_sync\n' enable disable enable)
run ktextctl query -j -i "$RUN" --subject names:probe
check_eq "a kprobe's event finds its own operations" "$expected" "$(jq -r "$switched" "$OUT")"
run ktextctl query -j --subject names:probe
check_eq '... in the running kernel too' "$expected" "$(jq -r "$switched" "$OUT")"
check_status '... and a gate on it fails' 1 ktextctl stat --subject names:probe --max-ops 0 \
	--settle 100ms -- sh -c "echo 0 >$EVENTS/names/probe/enable"
check_eq 'a name that nothing has finds nothing' '' "$(values "$ops" query --subject firs 2>/dev/null)"
finish
