#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel's own runner.sh and KTAP parser, of 6.12 and of 7, read a wrapped test rightly.
# kernels: once
# needs: source source7
# time: 65
# shellcheck source=selftests/lib/ktap.sh
# shellcheck disable=SC2016 # The tests expand these.
. "$(dirname "$0")/lib/ktap.sh"

[[ ${KTEXT_SOURCE-} && ${KTEXT_SOURCE7-} ]] || skip_all 'needs $KTEXT_SOURCE and $KTEXT_SOURCE7'
SOURCES=("$KTEXT_SOURCE" "$KTEXT_SOURCE7")
SERIES=(6.12 7)
export FIXTURE TMP
FLIP='echo 1 >$FIXTURE/key; echo 0 >$FIXTURE/key'
GATE='ktextctl stat --subject ktext_fixture_key --settle 0 --max-ops 0'
RECORD='ktextctl record -q --force --settle 0 -o $TMP/run.ktext'
cd "$TMP" || exit

# add GROUP NAME CODE
add()
{
	mkdir -p "$1"
	printf '#!/bin/sh\n%s\n' "$3" >"$1/$2"
	chmod +x "$1/$2"
}

# verdicts SOURCE GROUP [NAME]...: a line for each test, such as "skip ok # SKIP".
verdicts()
(
	BASE_DIR=$1/tools/testing/selftests
	cd "$2" || exit
	shift 2
	local names=("$@")
	[ $# != 0 ] || names=(*)
	# shellcheck source=/dev/null
	. "$BASE_DIR/kselftest/runner.sh"
	export kselftest_override_timeout=600
	run_many "${names[@]}" | sed -En 's/^(ok|not ok) [0-9]+ selftests: [^ ]+ ([a-z_]+)/\2 \1/p'
)

# parsed SOURCE FILE...: the parser's verdict on each, with its number of cases.
parsed()
{
	PYTHONPATH=$1/tools/testing/kunit python3 -B - "${@:2}" <<-'EOF' | sed -n 's/^=> //p' | paste -sd' '
	import inspect, sys, kunit_parser, kunit_printer
	wanted = len(inspect.signature(kunit_parser.parse_run_tests).parameters)
	for name in sys.argv[1:]:
	    test = kunit_parser.parse_run_tests(*[open(name), kunit_printer.stdout][:wanted])
	    print(f"=> {name}:{test.status.name}:{len(test.subtests)}:{test.counts.errors}")
	EOF
}

add bare pass 'exit 0'
add bare fail 'exit 1'
add bare xfail 'exit 2'
add bare xpass 'exit 3'
add bare skip 'exit 4'
add bare signal 'kill -USR1 $$'
add bare unmarked ''
echo 'exit 4' >bare/unmarked
for name in pass fail xfail xpass skip signal unmarked; do
	add stat $name "exec $GATE -- ../bare/$name"
	add record $name "exec $RECORD -- ../bare/$name"
	add ktap $name "exec $GATE --format ktap -- ../bare/$name"
done
for format in text ktap; do
	add gates patches_$format "exec $GATE --format $format -- sh -c '$FLIP'"
	add gates patches_and_skips_$format "exec $GATE --format $format -- sh -c '$FLIP; exit 4'"
	add gates misspelt_$format "exec $GATE --max-opz 0 --format $format -- true"
	add gates absent_$format "exec $GATE --format $format -- ./absent"
	add unloaded stat_$format "exec $GATE --format $format -- ../bare/skip"
done
add unloaded record "exec $RECORD -- true"
add unloaded history "exec ktextctl stat --format ktap --max-ops 0"

unload ktext
for i in 0 1; do
	check_eq "${SERIES[i]}: with no module, each gate is not ok" \
		'history not ok # exit=1|record not ok # exit=125|stat_ktap not ok # exit=1|stat_text not ok # exit=125' \
		"$(verdicts "${SOURCES[i]}" unloaded | paste -sd'|')"
done
$GATE --format ktap -- true >no_module 2>&1

load ktext_fixture
load ktext
for i in 0 1; do
	source=${SOURCES[i]} series=${SERIES[i]}
	verdicts "$source" bare >expected
	check_grep "$series: the runner knows a skip" '^skip ok.*SKIP' expected
	verdicts "$source" stat >found
	check_same "$series: a test under stat has the verdict of the bare one" expected found
	grep -E '^(skip|xfail) ' expected >some
	verdicts "$source" record skip xfail >found
	check_same "$series: and so it has under record" some found
	check_eq "$series: with KTAP, all but a pass and a skip is a failure" \
		'fail not ok # exit=1|pass ok|signal not ok # exit=1|skip ok # SKIP|xfail not ok # exit=1' \
		"$(verdicts "$source" ktap fail pass signal skip xfail | paste -sd'|')"
	check_eq "$series: a gate that fails or cannot run is not ok" '1 127 1 125 1 1 1 1' \
		"$(verdicts "$source" gates | sed 's/.* not ok # exit=//' | paste -sd' ')"
done
check_grep "7's runner takes a status of 2 for a success" '^xfail ok.*XFAIL' expected

# ktap FILE CODE
ktap()
{
	$GATE --format ktap -- sh -c "$2" >"$1" 2>&1
}

OWN='printf "KTAP version 1\nSubtest: own\n1..1\nok 1 own\rok 2 own\n"'
ktap unended 'printf words'
ktap unended_error 'printf words >&2'
ktap unended_fails "$FLIP; printf words"
ktap own_passes "$OWN; $FLIP"
ktap flood 'seq 30000'
ktap skips 'exit 4'
$GATE --format ktap --max-ops -- true >misused 2>&1
$GATE --format ktap -- './absent # SKIP' >absent 2>&1
$GATE --format ktap -- sh -c 'rmmod ktext; exit 4' >unloads 2>&1
check_grep "CMD's output is kept, as comments" '^# +words$' unended
check_eq 'all of it' 30000 "$(grep -Ec '^# +[0-9]+$' flood)"
for i in 0 1; do
	check_eq "${SERIES[i]}: the parser finds the verdict whatever CMD prints" \
		'unended:SUCCESS:2:0 unended_error:SUCCESS:2:0 unended_fails:FAILURE:2:0 own_passes:FAILURE:2:0 skips:SKIPPED:2:0' \
		"$(parsed "${SOURCES[i]}" unended unended_error unended_fails own_passes skips)"
	check_eq "${SERIES[i]}: and a failed case if the gate could not run" \
		'no_module:FAILURE:2:0 misused:FAILURE:1:0 absent:FAILURE:2:0 unloads:FAILURE:3:0' \
		"$(parsed "${SOURCES[i]}" no_module misused absent unloads)"
done
finish
