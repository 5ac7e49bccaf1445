#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What all commands share: help, usage errors, colour and failed writes.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

story=$TMP/story.ktext
story_tool "$story" || die 'writing the recording'

trouble=2

# complained NAME REGEX: the last run failed with that message, and no other.
complained()
{
	if [ "$status" = $trouble ] && [ "$(wc -l <"$ERR")" = 1 ] && grep -Eq -e "^ktextctl: .*$2" "$ERR"; then
		pass "$1"
	else
		diag "exit status $status; wanted $trouble and: $2"
		fail "$1" "$ERR"
	fi
}

# refuses REGEX ARGUMENT...
refuses()
{
	regex=$1
	shift
	run ktextctl "$@"
	complained "refuses $*" "$regex"
}

check_status 'no command is an error' 2 ktextctl
check_status '--version is not' 0 ktextctl --version
commands=$(ktextctl --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
[ -n "$commands" ] || die 'the help lists commands'
for command in $commands; do
	run ktextctl help "$command"
	check_grep "the help of $command has an example" "^  .*ktextctl $command"
done

refuses "no command 'wat'" wat
refuses 'the command comes first' -j query
refuses 'no option --bogus.*query --help' query --bogus
refuses 'no option -Z' query -jZ
refuses 'in full, as --subject' query --subj x
refuses '--since needs a value: WHEN' query --since
refuses '--stack takes no value' query --stack=1
refuses 'goes after -i' query file.ktext
refuses 'given twice' query -i a -i b
refuses 'static_key, static_call' query --cause jump_label
refuses 'op:17' query --since yesterday
refuses 'whole number from 1 up' query -n 0
refuses 'whole number' query -n -1
refuses 'whole number' query --pid 99999999999999999999
refuses 'ends before it starts' query --addr 0x20-0x10
refuses '--not needs a filter' query --not
refuses '--not needs a filter' query --not -j --cause bpf
refuses 'use WHERE' query --sql 'SELECT 1' --cause bpf
refuses 'subject, cause, task, cpu, cgroup or comm' stat --by pid
refuses '--settle needs a command' stat --settle 1s
refuses '10ms or more' stat --interval 0
refuses 'name the file' stat --force
refuses 'cannot open absent' resolve -i absent -- alpha

# To a harness, 2 would be a status of the test itself.
trouble=125
refuses 'leave out -i' stat -i a -- true
refuses 'leave out -i' stat -i a true
refuses 'no option --max-opz' stat --max-opz 0 -- true
refuses 'whole number' stat --max-ops -- true
refuses 'no command follows' stat --max-ops 0 --
refuses 'name the file' record -- true
refuses "no command 'stta'" stta -- true
refuses 'unexpected argument' verify -- true
refuses 'always passed on' stat --preserve-status -- true
refuses 'always passed on' record --preserve-status -o x -- true
refuses 'no option --bogus' stat --bogus -- true --format ktap

trouble=1
for words in '--bogus --format ktap' '--format=KTAP --bogus -- true' '--max-ops --format ktap -- true' \
	"--format ktap -i $story -o $story"; do
	# shellcheck disable=SC2086 # These are several words.
	refuses '' stat $words
	check_eq 'with a case that fails' 'KTAP version 1|1..1|not ok 1 ktextctl can do its job # ERROR' \
		"$(sed 's/ERROR .*/ERROR/' "$OUT" | paste -sd'|')"
done
trouble=2

on_terminal()
{
	env "$1" script -qec "ktextctl query -i '$story' $2" /dev/null | grep -c "$(printf '\033')"
}

unset NO_COLOR
export TERM=xterm
check_eq 'a terminal gets colour' 9 "$(on_terminal TERM=xterm)"
check_eq 'unless NO_COLOR is set' 0 "$(on_terminal NO_COLOR=1)"
check_eq 'which --color overrides' 9 "$(on_terminal NO_COLOR=1 --color=always)"
check_eq 'JSON never does' 0 "$(on_terminal TERM=xterm '-j --color always')"

status=0
ktextctl query -i "$story" >/dev/full 2>"$ERR" || status=$?
complained 'a full disk is reported' 'No space left'
mkfifo "$TMP/pipe"
# Opening both ends first keeps the second open from waiting.
# shellcheck disable=SC2094
exec 3<>"$TMP/pipe" 4>"$TMP/pipe" 3<&-
status=0
ktextctl query -i "$story" >&4 2>"$ERR" || status=$?
complained 'so is a closed pipe' 'pipe was closed'
finish
