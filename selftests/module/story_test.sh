#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Directions, names and lifetimes, where users share a mechanism or the kernel refuses one.
# arch: amd64 arm64
# time: 25
# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

HERE=$(dirname "$0")
T=/sys/kernel/tracing
PINS=/sys/fs/bpf
SECOND=second_with_a_rather_long_name

# Makes ops and hooks_since tell only of what comes after this.
mark()
{
	since=$(answer '.id // 0' ktextctl query -j --sql 'SELECT max(id) AS id FROM ops')
	[ "$since" -ge 0 ] || die "finding the last operation: $since"
}

# ops JQ FILTER...: a value for each operation since the mark, on one line.
ops()
{
	format=$1
	shift
	answer "select(.type == \"op\" and .id > $since) | $format" ktextctl query -j "$@" |
		paste -sd' '
}

# hooks JQ ARGUMENT...
hooks()
{
	format=$1
	shift
	answer "$format" ktextctl hooks -j "$@" | paste -sd' '
}

story()
{
	ops '"\(.subject):\(.action)"' "$@"
}

sorted()
{
	tr ' ' '\n' | LC_ALL=C sort | paste -sd' '
}

# How many updates there are depends on the kernel's workers, so they count as one.
life_of()
{
	story --subject "$1" | sorted | sed -E 's/( [^ ]+:update)\1+/\1/'
}

attach()
{
	defer "rm -f $PINS/$1"
	"$HERE/tools/attach" "$HERE/programs/$1.o" "$PINS/$1" || die "attaching $1"
}

no_program()
{
	! bpftool prog show name "$1" >/dev/null 2>&1
}

# detach OBJECT PROGRAM
detach()
{
	rm "$PINS/$1"
	wait_for no_program "$2"
}

# ftrace keeps one trampoline of its own for good.
nothing_new_lives()
{
	ktextctl query -j --sql "SELECT * FROM regions
		WHERE born_op > $since AND died_ns IS NULL AND NOT container AND kind != 'ftrace'" >"$OUT" &&
		[ ! -s "$OUT" ]
}

image_freed()
{
	ktextctl query -j --sql "SELECT name FROM regions WHERE born_ns IS NULL AND died_op > $since" |
		grep -Eq 'null|bpf_image|bpf__|trampoline'
}

probe()
{
	echo "p:story/$1 $2" >>$T/kprobe_events && echo 1 >"$T/events/story/$1/enable"
}

unprobe()
{
	echo 0 >"$T/events/story/$1/enable" && echo "-:story/$1" >>$T/kprobe_events
}

patches_are()
{
	[ "$(cd /sys/kernel/livepatch && echo *)" = "$1" ] &&
		! grep -qs 1 /sys/kernel/livepatch/*/transition
}

went_off()
{
	[ "$(ops .action --subject "$1")" = disable ]
}

unused()
{
	grep -qx 0 "/sys/module/$1/refcnt"
}

hooker()
{
	insmod "$KTEXT_MODULES/ktext_hooker.ko" "$@" 2>/dev/null
}

if is_arm64; then
	tapped=__set_fixmap call=bl kprobe_steps='create enable disable destroy'
else
	tapped=__text_poke call=call kprobe_steps='enable disable'
fi

command -v bpftool >/dev/null || skip_all 'needs bpftool'
load ktext_fixture
defer ": >$T/set_event; : >$T/kprobe_events"
probe early vfs_mkdir
hooker || die 'loading the hooker'
defer 'unload ktext_hooker'
bpftool struct_ops register "$HERE/programs/congestion.o" >/dev/null 2>&1 || die 'registering a map'
load ktext

check_eq 'hooks from before the load are told apart' \
	'ftrace:vfs_mknod:hooker_callback:ktext_hooker:null kprobe:vfs_mkdir:story:early:null:null' \
	"$(hooks '"\(.kind):\(.target):\(.handler):\(.module):\(.since_ns)"' 'vfs_mk*' | sorted)"
check_eq "ktext's own hooks are left out" '' "$(hooks 'select(.module == "ktext") | .id')"
check_eq '--own shows them' true "$(hooks '.own' --own $tapped)"
run ktextctl dis vfs_mknod
check_grep 'dis names the hook at the call' "$call .*hooker_callback"
mark
bpftool struct_ops unregister name tiny >/dev/null 2>&1
wait_for no_program undo
wait_for image_freed
check_eq 'a struct_ops map from before the load is freed by BPF' '' "$(ops .id --cause unknown)"
mark
rmmod ktext_hooker
unprobe early
check_eq "a module's hook names its module" 'hooker_callback:disable:ktext_hooker' \
	"$(ops '"\(.subject):\(.action):\(.owner)"' --cause ftrace --symbol vfs_mknod)"

mark
probe other vfs_mkdir
probe mine vfs_mknod
unprobe mine
check_eq 'a kprobe has a direction while another is armed' "$kprobe_steps" \
	"$(ops .action --subject vfs_mknod)"
for agent in a b; do
	cp /bin/sh "$TMP/agent_$agent"
	"$TMP/agent_$agent" -c "echo p:story/$agent vfs_mknod >>$T/kprobe_events
		echo 1 >$T/events/story/$agent/enable; :"
done
check_eq 'a second user patches nothing, and is listed' 'agent_a:true agent_b:false' \
	"$(hooks '"\(.comm):\(.op != null)"' vfs_mknod)"
unprobe a
check_eq 'the probe is then the second one alone' agent_b "$(hooks .comm vfs_mknod)"
unprobe b
unprobe other

if is_arm64; then
	skip "a kprobe's steps read differently" 'kprobes are not optimised here'
else
	mark
	on kprobe-opt
	off kprobe-opt
	check_eq "a kprobe's steps read differently" 'detour optimised slot unoptimised' \
		"$(ops '.detail // empty' --cause kprobe | tr ' ' '\n' | sort -u | paste -sd' ')"
fi

mark
hooker fail=1 && die 'a failing load went through'
check_eq 'a hook that is rolled back goes on once and off once' \
	'hooker_callback:enable hooker_callback:disable' "$(story --cause ftrace --symbol vfs_mknod)"
hooker fail=maybe && die 'a bad parameter went through'
wait_for nothing_new_lives
check_eq 'a failed load comes and goes once, under its name, early or late' \
	'ktext_hooker:create ktext_hooker:destroy ktext_hooker:create ktext_hooker:destroy' \
	"$(ops 'select(.action != "update") | "\(.subject):\(.action)"' --cause module)"
check_eq 'a load takes time' 'true true' \
	"$(ops 'select(.action == "create") | .duration_ns > 0' --cause module)"

mark
if modprobe -nq cls_bpf; then
	echo 1 >/proc/sys/kernel/bpf_stats_enabled
	modprobe cls_bpf && rmmod cls_bpf
	echo 0 >/proc/sys/kernel/bpf_stats_enabled
	check_eq "a module's site on a key is not the key going on" 'enable disable' \
		"$(ops 'select(.action != "update") | .action' --subject bpf_stats_enabled_key)"
else
	skip "a module's site on a key is not the key going on" 'needs CONFIG_NET_CLS_BPF=m'
fi

start=$(awk '$3 == "start_kernel" { print "0x" $1; exit }' /proc/kallsyms)
check_eq 'freed init text has its symbol' start_kernel "$(ktextctl resolve -j "$start" | jq -r .symbol)"

mark
on seccomp
filter=$(ktextctl regions -j | jq -r "select(.born_op > $since and (.container | not)) | .addr")
run ktextctl resolve "$filter"
check_grep 'resolve names a filter after its task' 'seccomp:[^ ]+\[[0-9]+\]'
run ktextctl dis "$filter"
check_grep 'so does dis' 'seccomp:[^ ]+\[[0-9]+\]'
off seccomp
wait_for nothing_new_lives
check_eq 'its freed space has no name' null "$(ktextctl resolve -j "$filter" | jq .symbol)"
check_eq 'its operations keep their subject' 'seccomp:create seccomp:destroy' \
	"$(story --subject seccomp)"

mark
attach first
attach second
check_eq 'both programs are listed, in full' "first $SECOND" "$(hooks .handler vfs_mknod)"
detach second $SECOND
detach first first
wait_for nothing_new_lives
check_eq 'each program goes on once, and off once' \
	"first@vfs_mknod:enable $SECOND@vfs_mknod:enable $SECOND@vfs_mknod:disable first@vfs_mknod:disable" \
	"$(story --cause ftrace --symbol vfs_mknod)"
check_eq 'the function before is not said to have changed' '' "$(story --symbol vfs_mkdir)"
# Its coming and its going each make a trampoline, which a worker frees in its own time.
at=$SECOND@vfs_mknod
life="$SECOND:create $SECOND:destroy"
life="$life $at:create $at:create $at:destroy $at:destroy $at:disable $at:enable"
# Newer kernels also patch a leaving program out of each trampoline that is not freed yet.
if grep -qw arch_bpf_trampoline_skip /proc/kallsyms; then
	life="$life $at:update"
fi
check_eq "a program's full name finds its life, its hook and its trampolines" "$life" \
	"$(life_of $SECOND)"
check_eq 'so does its name as the kernel cuts it' "$life" "$(life_of second_with_a_r)"
check_eq 'a trampoline has one subject, at birth and at death' true "$(ktextctl query -j --sql "
	SELECT (SELECT subject FROM ops WHERE id = born_op) AS born,
	       (SELECT subject FROM ops WHERE id = died_op) AS died
	FROM regions WHERE name LIKE 'bpf_trampoline%' AND born_op > $since" |
	jq '.born == .died and (.born | endswith("@vfs_mknod"))' | sort -u)"

mark
attach first
hooker || die 'loading the hooker'
probe mine vfs_mknod
detach first first
check_eq 'one whose leaving patches nothing still goes off' 'enable disable' \
	"$(ops .action --subject first@vfs_mknod --cause ftrace)"
rmmod ktext_hooker
unprobe mine

mark
attach kprobe
attach raw
check_eq 'a BPF kprobe and a raw tracepoint name their programs' 'through_perf raw_rename' \
	"$(hooks .handler vfs_mknod) $(hooks .handler task_rename)"
detach kprobe through_perf
detach raw raw_rename

if grep -q ' register_fprobe$' /proc/kallsyms; then
	mark
	attach multi
	detach multi wildcard
	check_eq 'a kprobe.multi link names its program' 'wildcard:enable wildcard:disable' \
		"$(ops '"\(.subject | sub("@.*"; "")):\(.action)"' --cause ftrace --symbol vfs_mknod)"
else
	skip 'a kprobe.multi link names its program' 'needs CONFIG_FPROBE'
fi

mark
if bpftool struct_ops register "$HERE/programs/congestion.o" >/dev/null 2>&1; then
	bpftool struct_ops unregister name tiny >/dev/null 2>&1
	wait_for no_program undo
	wait_for nothing_new_lives
	pass 'all trampolines of a struct_ops map die with it'
else
	fail 'registering a struct_ops map'
fi

[ -e "$KTEXT_MODULES/ktext_patch_a.ko" ] || skip_all 'needs CONFIG_LIVEPATCH'
load ktext_patch_a
wait_for patches_are ktext_patch_a
load ktext_patch_b
wait_for patches_are 'ktext_patch_a ktext_patch_b'
check_eq 'stacked livepatches are both listed' 'ktext_patch_a ktext_patch_b' \
	"$(hooks .module cmdline_proc_show)"
run ktextctl dis cmdline_proc_show
check_grep 'dis says which replaces the body' 'replaced by .*ktext_patch_b'
mark
echo 0 >/sys/kernel/livepatch/ktext_patch_a/enabled
wait_for patches_are ktext_patch_b
wait_for went_off ktext_patch_a@cmdline_proc_show
check_eq 'the lower one goes off, and nothing else' ktext_patch_a@cmdline_proc_show:disable \
	"$(story --cause ftrace)"
mark
hooker how=ipmodify function=cmdline_proc_show && die 'a second diverter was let in'
check_eq 'a refused hook is no "on"' '' "$(ops 'select(.action == "enable") | .subject' --cause ftrace)"
mark
attach patched
detach patched beside_a_patch
check_eq 'a program beside a livepatch goes on and off' \
	'beside_a_patch@cmdline_proc_show:enable beside_a_patch@cmdline_proc_show:disable' \
	"$(ops 'select(.action == "enable" or .action == "disable") | "\(.subject):\(.action)"' \
		--cause ftrace)"
load ktext_patch_all
wait_for patches_are ktext_patch_all
check_eq 'a replacing patch ends the others' 'ktext_patch_all:version_proc_show' \
	"$(hooks 'select(.kind == "livepatch") | "\(.module):\(.target)"')"
echo 0 >/sys/kernel/livepatch/ktext_patch_all/enabled
wait_for patches_are '*'
for patch in a b all; do
	wait_for unused ktext_patch_$patch
done
check_eq 'in the end, each attachment was seen to go' '' \
	"$(hooks 'select(.since_ns and (.until_ns == null or .went_unseen or .came_unseen)) | .handler' --all)"
finish
