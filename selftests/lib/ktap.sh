# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC2034
# Checks that print KTAP, and changes to the system that are undone at exit.
# A test sources this file first and calls "finish" last.

WORKLOAD=$(cd "$(dirname "$0")" && pwd)/tools/workload
KCORE=${WORKLOAD%/*}/kcore
FILTERS=${WORKLOAD%/*}/filters
FIXTURE=/sys/kernel/debug/ktext_fixture
NO_CALLS='arm64 has no static calls'
TMP=$(mktemp -d) || exit 1
OUT=$TMP/stdout
ERR=$TMP/stderr

ktap_count=0
ktap_failed=0
ktap_deferred=

# defer CODE: run CODE at exit, before whatever was deferred earlier.
defer()
{
	ktap_deferred="$1
$ktap_deferred"
}

trap 'set +e; eval "$ktap_deferred"; rm -rf "$TMP"' EXIT
trap 'exit 1' HUP INT TERM
echo 'KTAP version 1'

# Whether the kernel under test is for arm64, which has no static calls and no ftrace trampolines.
is_arm64()
{
	case ${KERNEL:-$(uname -m)} in
	arm64* | aarch64) ;;
	*) [ -e "${KERNEL-}/arch/arm64/boot/Image" ] ;;
	esac
}

diag()
{
	printf '%s\n' "$*" | sed 's/^/# /'
}

pass()
{
	ktap_count=$((ktap_count + 1))
	printf 'ok %d %s\n' $ktap_count "$1"
}

# fail NAME [FILE]...: the files tell why.
fail()
{
	ktap_name=$1
	shift
	for ktap_file; do
		[ ! -s "$ktap_file" ] || awk 'NR <= 40 { print "#   " $0 }' "$ktap_file"
	done
	ktap_count=$((ktap_count + 1))
	ktap_failed=1
	printf 'not ok %d %s\n' $ktap_count "$ktap_name"
}

# skip NAME WHY
skip()
{
	pass "$1 # SKIP $2"
}

# unless_arm64 WHY CHECK NAME [ARG]...: make that check, or on arm64 skip it for that reason.
unless_arm64()
{
	if is_arm64; then
		skip "$3" "$1"
	else
		shift
		"$@"
	fi
}

finish()
{
	echo "1..$ktap_count"
	exit $ktap_failed
}

# skip_all WHY: skip all that is left.
skip_all()
{
	if [ $ktap_count -eq 0 ]; then
		echo "1..0 # SKIP $1"
		exit 4
	fi
	skip 'the remaining checks' "$1"
	finish
}

die()
{
	fail "$1"
	finish
}

# check NAME COMMAND...
check()
{
	ktap_name=$1
	shift
	if "$@" >"$TMP/check"; then pass "$ktap_name"; else fail "$ktap_name" "$TMP/check"; fi
}

# check_not NAME COMMAND...: it must exit with 1, which is "no" from grep, cmp, diff and test.
# Any higher status means that the command could not tell.
check_not()
{
	ktap_name=$1
	shift
	ktap_status=0
	"$@" >"$TMP/check" || ktap_status=$?
	if [ $ktap_status -eq 1 ]; then
		pass "$ktap_name"
	else
		diag "$*: exit status $ktap_status, not 1"
		fail "$ktap_name" "$TMP/check"
	fi
}

# check_empty NAME FILE: the file exists, and has nothing in it.
check_empty()
{
	if [ -f "$2" ] && [ ! -s "$2" ]; then
		pass "$1"
	else
		diag "$2 is missing, or is not empty"
		fail "$1" "$2"
	fi
}

# check_same NAME FILE FILE: they are equal, and not merely because both are empty.
check_same()
{
	if [ -s "$2" ]; then
		check "$1" diff "$2" "$3"
	else
		diag "$2 is missing or empty"
		fail "$1"
	fi
}

# check_eq NAME EXPECTED ACTUAL
check_eq()
{
	if [ "$2" = "$3" ]; then
		pass "$1"
	else
		diag "expected: $2"
		diag "found:    $3"
		fail "$1"
	fi
}

# check_fails NAME COMMAND...: COMMAND makes checks on a planted fault, and one of them must
# fail. It runs in a subshell, so its checks do not count and it may call "die".
check_fails()
{
	ktap_name=$1
	shift
	("$@") >"$TMP/planted-checks" 2>&1 || true
	if grep -aq '^not ok ' "$TMP/planted-checks"; then
		pass "$ktap_name"
	else
		diag "$*: the planted fault was not noticed"
		fail "$ktap_name" "$TMP/planted-checks"
	fi
}

# with_silent_ktextctl FUNCTION [ARG]...: plants a ktextctl that prints nothing and succeeds.
with_silent_ktextctl()
(
	# shellcheck disable=SC2317 # FUNCTION calls it.
	ktextctl() { :; }
	"$@"
)

# answer JQ COMMAND...: prints what JQ makes of the JSON that COMMAND prints. If either of them
# fails it prints that too, so that a crash cannot pass for an empty answer.
answer()
{
	ktap_filter=$1
	shift
	ktap_json=$("$@") || echo "$1: exit status $?"
	printf '%s\n' "$ktap_json" | jq -r "$ktap_filter" || echo "jq: exit status $?"
}

# run COMMAND...: leaves its output in $OUT and $ERR, and its exit status in $status.
run()
{
	status=0
	"$@" >"$OUT" 2>"$ERR" || status=$?
}

# check_status NAME STATUS COMMAND...
check_status()
{
	ktap_name=$1 ktap_status=$2
	shift 2
	run "$@"
	if [ $status -eq "$ktap_status" ]; then
		pass "$ktap_name"
	else
		diag "$*: exit status $status, not $ktap_status"
		fail "$ktap_name" "$OUT" "$ERR"
	fi
}

# check_grep NAME REGEX [FILE]
check_grep()
{
	if grep -aEq -e "$2" "${3:-$OUT}"; then
		pass "$1"
	else
		diag "no line matches: $2"
		fail "$1" "${3:-$OUT}"
	fi
}

# wait_for COMMAND...: the limit only turns a hang into a message.
wait_for()
{
	read -r ktap_start _ </proc/uptime
	until "$@"; do
		read -r ktap_now _ </proc/uptime
		[ $((${ktap_now%.*} - ${ktap_start%.*})) -lt 120 ] || die "waiting for: $*"
		sleep 0.1
	done
}

# set_value FILE VALUE
set_value()
{
	read -r ktap_old <"$1" || die "reading $1"
	defer "echo '$ktap_old' >'$1'"
	echo "$2" >"$1" || die "writing $2 to $1"
}

# Ends a child of this shell, unless it is gone and another process has its id.
ktap_reap()
{
	grep -qs "^PPid:.$$\$" "/proc/$1/status" || return 0
	kill -KILL "$1"
	wait "$1"
} 2>/dev/null

# spawn COMMAND...: start it in the background, with its id in $spawned.
spawn()
{
	"$@" &
	spawned=$!
	defer "ktap_reap $spawned"
}

unload()
{
	[ ! -d "/sys/module/$1" ] || rmmod "$1"
}

# load MODULE [PARAMETER=VALUE]...
load()
{
	[ -w /proc/sys/kernel/modules_disabled ] || skip_all 'needs root'
	ktap_module=$1
	shift
	if [ -e "${KTEXT_MODULES:-}/$ktap_module.ko" ]; then
		set -- insmod "$KTEXT_MODULES/$ktap_module.ko" "$@"
	elif modprobe -nq "$ktap_module"; then
		set -- modprobe "$ktap_module" "$@"
	else
		skip_all "$ktap_module.ko is neither installed nor in \$KTEXT_MODULES"
	fi
	unload "$ktap_module" || die "unloading $ktap_module"
	"$@" || die "loading $ktap_module"
	defer "unload $ktap_module"
}

# on KIND...: see "tools/workload list".
on()
{
	defer "\"\$WORKLOAD\" off $*"
	"$WORKLOAD" on "$@" || die "switching on: $*"
}

off()
{
	"$WORKLOAD" off "$@" || die "switching off: $*"
}

# hold N: that many filters live until the process $spawned is ended.
hold()
{
	: >"$TMP/held"
	spawn "$FILTERS" hold "$1" >"$TMP/held"
	wait_for grep -q held "$TMP/held"
}

# start_recording FILE: with its id in $recorder.
start_recording()
{
	: >"$TMP/recorder"
	spawn ktextctl record --force -o "$1" 2>"$TMP/recorder"
	recorder=$spawned
	wait_for grep -q 'recording to' "$TMP/recorder"
}
