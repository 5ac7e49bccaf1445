#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Many real crashes, one in each boot, are explained from the console with a recording, and from a
# dump. No answer may be both wrong and certain, and nine in ten must be right and certain.
# runs: host
# suite: long
# arch: amd64 arm64
# kernels: 6.12 7 debug arm64
# time: 260

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

BUGS='timer heaptimer hrtimer dwork heapwork notifier procops debugfs nfhook kprobe tracepoint
staticcall kthread list fnptr large vmalloc page percpu waiter chrdev sysfs ctor string driver
fstype failed_init init_code init_data reused_code reused_data freed_program freed_trampoline
stray_module stray_kernel stray_zeroes stray_program livepatch slow_program kprobe_handler
ftrace_handler tracepoint_handler kprobe_argument half_patched'
INNOCENTS='null null_call null_argument wild divide double_del vfree warn oops panic sysrq leak'
if is_arm64 || [[ $KERNEL == debug ]]; then
	BUGS='hrtimer notifier fnptr list procops kthread init_code stray_kernel kprobe_handler'
	INNOCENTS='null null_call warn panic'
fi

PATH=$PWD/user:$PATH
work=${ZOO_KEEP:-$TMP}
kernel=$(selftests/vm/kernel dir "$KERNEL")
files=(-k "$kernel/vmlinuz" -k "build/${kernel##*/}/modules")

# judge ORACLE: says of the output of "explain -j" whether it is right, unsure or wrong.
judge()
{
	jq -rs --slurpfile oracle "$1" '$oracle[0] as $planted |
		(map(select(.type != "frame")) | [.[0], .[1]]) as [$first, $suspect] |
		def is_planted: . + {function: (.symbol // "" | split("+")[0])} | . as $found |
			$planted | to_entries | all(.key as $key | .value as $value |
				$found[$key] | tostring | test("^\($value)$"));
		if $first == null then "missed"
		elif $planted == null then
			if any(.type == "fault" and .certain and .involved) then "wrong"
			elif $first.certain then "right" else "unsure" end
		elif any(.type == "fault" and .certain and .involved == false) then "wrong"
		elif $first.certain | not then "unsure"
		elif $suspect | is_planted then "right"
		else "wrong" end'
}

visit()
{
	local dir=$work/$1 source

	mkdir -p "$dir"
	[[ -e $dir/dump ]] || selftests/vm/run --memory 768M --share "$dir" --console "$dir/console" \
		--dump "$dir/dump" --power-cut --timeout 120 -- selftests/commands/zoo/in-guest "$1" \
		"$PWD/build/kselftest/ktext" &>"$dir/guest"
	ktextctl explain -j "${files[@]}" -i "$dir/run.ktext" "$dir/console" >"$dir/log.json" 2>"$dir/log.err"
	ktextctl explain -j "${files[@]}" -i "$dir/dump" >"$dir/dump.json" 2>"$dir/dump.err"
	for source in log dump; do
		judge "$dir/oracle" <"$dir/$source.json" >"$dir/$source.result"
	done
	[[ ${ZOO_KEEP-} ]] || rm -f "$dir/dump"
}

# tally KIND SOURCE NAME...
tally()
{
	local kind=$1 source=$2 name result right=0

	shift 2
	for name; do
		result=$(cat "$work/$name/$source.result")
		[[ $result != right ]] || right=$((right + 1))
		diag "$(printf '%-18s %-4s %-6s' "$name" "$source" "$result") $(jq -rs \
			'.[0] | .verdict + (if .involved and .doubt then " (\(.doubt))" else "" end)' \
			"$work/$name/$source.json" 2>&1)"
		if [[ $result == right || $result == unsure ]]; then
			pass "$name, from the $source, has an answer that is not wrong"
		else
			fail "$name, from the $source, has an answer that is not wrong" \
				"$work/$name"/{oracle,guest,"$source".err}
		fi
	done
	diag "$kind, from the $source: $right of $# are right and certain"
	check "so are nine in ten of the $kind, from the $source" test $((10 * right)) -ge $((9 * $#))
}

for name in $BUGS $INNOCENTS; do
	(($(jobs -r | wc -l) < $(nproc))) || wait -n
	visit "$name" &
done
wait
for source in log dump; do
	# shellcheck disable=SC2086
	tally bugs $source $BUGS
	# shellcheck disable=SC2086
	tally 'innocent crashes' $source $INNOCENTS
done

check_eq 'the judge sees a bug that was put down to another' wrong \
	"$(judge "$work/list/oracle" <"$work/fnptr/dump.json")"
check_eq 'and one that was cleared' wrong "$(judge "$work/list/oracle" <"$work/null/dump.json")"
check_eq 'and blame for an innocent crash' wrong "$(judge "$work/null/oracle" <"$work/list/dump.json")"
finish
