#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What an output file may replace, and who can read a file that has kernel addresses in it.
# shellcheck source=selftests/lib/ktap.sh
# shellcheck disable=SC2094 # Writing to an input is what is tested.
. ../lib/ktap.sh

cd "$TMP" || exit
umask 022
story_tool story || die 'writing the recording'
mkdir -p folder/load-000001
PART=folder/load-000001/part-000001.ktext
cp story $PART
cp story copy
ln story hard
ln $PART hard_part
ln -s story soft

# keeps NAME FILE REGEX COMMAND...: it is refused for that reason, and FILE is as it was.
keeps()
{
	local before

	before=$(stat -c '%i %a' "$2"; cksum <"$2")
	run "${@:4}"
	check_eq "$1" "2 1 $before" "$status $(grep -Ec "$3" "$ERR") $(stat -c '%i %a' "$2"; cksum <"$2")"
}

for command in stat 'record --since 102' 'export --format pprof' 'inject copy'; do
	read -ra writer <<<"ktextctl $command --force"
	name=${command%% *}
	keeps "$name keeps its input" story 'is the input' "${writer[@]}" -i story -o ./story
	keeps "$name keeps a hard link to it" hard 'is the input' "${writer[@]}" -i story -o hard
	keeps "$name sees through a symbolic link" story 'is the input' "${writer[@]}" -i soft -o story
	keeps "$name keeps standard input's file" story 'standard input' \
		"${writer[@]}" -i - -o story <story
	keeps "$name keeps a part of a folder" $PART 'part of the input' \
		"${writer[@]}" -i folder -o $PART
	keeps "$name keeps it by another name" hard_part 'part of the input' \
		"${writer[@]}" -i folder -o hard_part
done
keeps 'the baseline is an input' copy 'is the input' \
	ktextctl stat -i story --baseline copy --force -o copy
keeps 'so is a profile' copy 'is the input' ktextctl inject -i story --force -o copy copy
mkdir perf.data
cp story perf.data/data
keeps 'even the default one, as a folder' perf.data/data 'part of the input' \
	ktextctl inject -i story --force -o perf.data/data
keeps 'the shell cannot append to an input either' story 'standard output is the input' \
	sh -c 'ktextctl record -i story -o - >>story'

report()
{
	ktextctl stat -i story "$@"
}

# The story has a gap, a hostile name and an operation that never ends, and all of it is new.
echo 'op module other' | moments_tool base || die 'writing the baseline'
for format in text json ktap prometheus; do
	for options in '--max-ops 0' '--by cpu' '--by task --time wall --baseline base' '--pid 999' \
		'--baseline absent'; do
		read -ra words <<<"$options"
		rm -f report
		run report --format $format "${words[@]}" -o report
		[ -e report ] || die "writing a report with $options"
		check_status "$format with $options is an earlier report" 0 report --until 106.5 -o report
	done
	run report --format $format -o $format
	{ cat $format; echo 'This run was the bad one.'; } >notes
	keeps "$format with a note is not" notes 'not an earlier report.*--force' report -o notes
	cat $format $format >log
	keeps "nor is a log of $format reports" log 'not an earlier report' report -o log
done

printf 'KDUMP   %4096s' x >vmcore
chmod 400 vmcore
printf 'KTAP version 1\n1..1\nok 1 theirs\n' >their_ktap
printf '# TYPE backups gauge\nbackups 1\n' >their_metrics
ktextctl query -j -i story >operations 2>/dev/null
truncate -s 1G sparse
for file in vmcore copy their_ktap their_metrics operations; do
	keeps "a report does not replace $file" $file 'not an earlier report' report -o $file
done
check_status 'nor a large file with no line in it' 2 report -o sparse
keeps 'a dump that cannot be read is kept too' vmcore 'is the input' ktextctl stat -i vmcore -o vmcore
run report -o folder/report
check_status 'a report may live in the folder that it is about' 0 \
	ktextctl stat -i folder --until 106.5 -o folder/report

# mode_after FILE COMMAND...
mode_after()
{
	run "${@:2}"
	stat -c %a "$1"
}

check_eq '--force replaces any other file, and does not widen its mode' '400 1' \
	"$(mode_after vmcore report --force -o vmcore) $(grep -c ' operations, ' vmcore)"
check_eq 'nor does an export' 400 \
	"$(mode_after vmcore ktextctl export -i story --format pprof --force -o vmcore)"
file=$(mktemp)
check_eq 'a report fills an empty file, which stays private' '600 1' \
	"$(mode_after "$file" report -o "$file") $(grep -c ' operations, ' "$file")"
check_eq 'one that a collector could read stays readable' 644 \
	"$(umask 077; mode_after prometheus report --format prometheus -o prometheus)"

# redirected COMMAND [ARGUMENT]...: prints the mode of a file that the shell has made for it.
redirected()
{
	rm -f made
	ktextctl "$1" -i story "${@:2}" >made 2>/dev/null
	[ -s made ] && stat -c %a made
}

for command in 'record -o -' 'query --changes' 'query --stack -j' 'query --changes --color always' \
	'dis alpha' 'dis --at op:1 --raw --len 3 alpha' regions 'regions -j' 'resolve alpha' 'diff --since start --until op:1' status; do
	read -ra words <<<"$command"
	check_eq "$command >file is private" 600 "$(redirected "${words[@]}")"
done
check_eq 'so is an address that SQL has spelt otherwise' 600 \
	"$(redirected query --sql 'SELECT substr(addr, 9) FROM changes')"
for command in stat 'stat --format prometheus --by comm' 'stat -j --max-ops 0' query 'query --until 105.5 -j'; do
	read -ra words <<<"$command"
	check_eq "$command >file has no address, and keeps its mode" 644 "$(redirected "${words[@]}")"
done

echo 'The job has begun.' >job.log
ktextctl record -i story -o cut >>job.log 2>&1
ktextctl query -i story >>job.log 2>&1
check_eq 'a shared log stays shared while it gets no address' 644 "$(stat -c %a job.log)"
ktextctl regions -i story >>job.log 2>"$ERR"
check_eq 'then it becomes private, and loses nothing' '600 The job has begun.' \
	"$(stat -c %a job.log) $(head -n 1 job.log)"
check_grep 'which is said' 'only its owner can read it now' "$ERR"
ktextctl dis -i story --len 64 0xfffffffffffffff0 2>errors
check_eq 'an address in a message counts too' '600 1' \
	"$(stat -c %a errors) $(grep -c fffffffffffffff0 errors)"

# strace makes the file one whose mode cannot be changed.
for command in regions 'record -o -'; do
	for outcome in error=EPERM retval=0; do
		read -ra words <<<"$command"
		rm -f made
		status=0
		ASAN_OPTIONS=detect_leaks=0 strace -qq -o /dev/null -e inject=fchmod:$outcome \
			ktextctl "${words[@]}" -i story >made 2>"$ERR" || status=$?
		check_eq "$command writes nothing after fchmod() with $outcome" '2 0 1' \
			"$status $(wc -c <made) $(grep -c 'mode cannot be changed' "$ERR")"
	done
done
finish
