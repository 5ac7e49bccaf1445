#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What the releases stored still gives the answers that it gave. See released/README.rst.

# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

here=$PWD/store/released
cp -r "$here"/*.xz "$here/rolling" "$TMP" || die 'copying the samples'
cd "$TMP" || exit 1
xz -d ./*.xz || die 'unpacking the samples'

# agrees SAMPLE ANSWERS
# shellcheck disable=SC2317 # check_status calls it.
agrees()
{
	"$here/answers.py" check ktextctl "$1" <"$2"
}

for sample in format1.ktext format2.ktext rolling dump; do
	check_status "$sample gives the released answers" 0 agrees $sample "${sample%.*}.answers"
	diag "$(cat "$OUT")"
done

# notices WHAT FILTER REGEX: the answer of "regions" is changed by the jq FILTER.
notices()
{
	jq -c "select(.args == [\"regions\"]) | $2" rolling.answers >changed
	run agrees rolling changed
	check_eq "$1 is noticed" '1 1' "$status $(grep -c -m 1 "$3" "$OUT")"
}

notices 'a changed value' '.objects[0].size += 1' 'size was'
notices 'a lost field' '.objects[0].gone = 1' 'gone is missing'
notices 'a lost object' '.objects += [.objects[0]]' 'there were'
notices 'another status' '.status = 3' 'exit status was 3'
finish
