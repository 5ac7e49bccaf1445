#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How export treats its output file. selftests/exports/export_test.sh checks what is in it.
. ../lib/ktap.sh

cd "$TMP" || exit
export_tool run.ktext 0 3000 || die "making a recording"
mkdir out
umask 0

# export_as FORMAT OUT [OPTION]...
export_as()
{
	ktextctl export -i run.ktext --format "$1" -o "${@:2}"
}

# The limit is in KiB, and leaves room for the message.
export_limited()
(
	ulimit -f 1
	export_as "$@"
)

for format in perf pprof perfetto; do
	file=out/$format
	check_status "$format: exports" 0 export_as $format $file
	check_grep "$format: warns of the gap" '7 records lost in 1 gap' "$ERR"
	check_eq "$format: mode 0600" 600 "$(stat -c %a $file)"
	cp $file first

	echo precious >$file
	chmod 666 $file
	check_status "$format: does not overwrite" 2 export_as $format $file
	check_grep "$format: names --force" 'exists.*--force' "$ERR"
	check_status "$format: a failed write" 2 export_limited $format $file --force
	check_eq "$format: says why, once" "ktextctl: cannot write $file: File too large" \
		"$(<"$ERR")"
	check_eq "$format: neither harms the old file" precious "$(<$file)"

	check_status "$format: --force" 0 export_as $format $file --force
	check "$format: the same bytes again" cmp first $file
	check_eq "$format: mode 0600 again" 600 "$(stat -c %a $file)"
	rm $file
done

cp run.ktext copy
ln run.ktext link
check_status "keeps the recording" 2 export_as perf link --force
check "it is unchanged" cmp copy link
mkfifo fifo
check_status "does not replace a special file" 2 export_as perf fifo --force
check "it is still there" test -p fifo
check_status "a missing folder" 2 export_as perf nowhere/file
check_grep "is named" 'nowhere/file: No such file' "$ERR"
check_status "no format" 2 ktextctl export -i run.ktext -o out/file
check_status "an unknown format" 2 export_as gprof out/file
check_grep "lists the formats" 'perf.*pprof.*perfetto' "$ERR"
check_status "no output" 2 ktextctl export -i run.ktext --format perf
echo 'no recording' >foreign
check_status "a foreign input" 2 ktextctl export -i foreign --format perf -o out/file
check_eq "no failure leaves a file" "" "$(ls -A out)"

# strace delivers the signal at a known point: when all is written.
check_status "a signal ends it" 143 strace -qq -o /dev/null -e inject=fsync:signal=TERM \
	ktextctl export -i run.ktext --format perf -o out/file
check_eq "and leaves no file" "" "$(ls -A out)"
finish
