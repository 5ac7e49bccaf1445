#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What was written against a release still works: its ktextctl and its subscribers with
# today's module, and its recordings and its JSON with today's ktextctl.
# time: 120
. selftests/lib/ktap.sh

RELEASES=(8d2b1fd)
here=${0%_test.sh}
kernel=$(selftests/vm/kernel name "${KERNEL-}")

# build COMMIT DIR. The subscriber gets the symbol versions of the released module.
build()
{
	local module=$2/$kernel

	if [[ ! -e $2/user/ktextctl ]]; then
		mkdir -p "$2"
		git archive "$1" user include | tar -x -C "$2" &&
			make -s -j2 -C "$2/user" CFLAGS=-O1 WERROR= ktextctl || return
	fi
	mkdir -p "$module/subscriber"
	git archive "$1" Kbuild module include | tar -x -C "$module"
	git show "$1:selftests/fixtures/ktext_subscriber.c" >"$module/subscriber/ktext_subscriber.c"
	echo 'obj-m := ktext_subscriber.o' >"$module/subscriber/Kbuild"
	selftests/vm/kernel make "${KERNEL-}" -s -j2 M="$module" modules &&
		selftests/vm/kernel make "${KERNEL-}" -s M="$module/subscriber" \
			KCPPFLAGS="-I$module/include" KBUILD_EXTRA_SYMBOLS="$module/Module.symvers" modules
}

# ask NAME COMMAND [ARG]...: both programs get the same question about the recording.
ask()
{
	local name=$1 status=0

	shift
	"$old" "$1" -i "$TMP/run.ktext" "${@:2}" >"$TMP/old" 2>"$ERR" || status=$?
	echo "{\"type\":\"exit\",\"status\":$status}" >>"$TMP/old"
	status=0
	ktextctl "$1" -i "$TMP/run.ktext" "${@:2}" >"$TMP/new" 2>"$ERR" || status=$?
	echo "{\"type\":\"exit\",\"status\":$status}" >>"$TMP/new"
	check "$release: $name" "$here/covers.py" "$TMP/old" "$TMP/new"
}

check_guest()
{
	check_status "$release: its ktextctl and its subscriber work with today's module" 0 \
		selftests/vm/run --timeout 600 --share "$TMP" -- "$here/in-guest" "$old" \
		"$dir/$kernel/subscriber/ktext_subscriber.ko"
	((status == 0)) || finish
	check_eq "$release: status finds full coverage" full "$(jq -r .coverage "$TMP/status")"
	check_eq "$release: watch prints the key, with its changes" 'op change change' \
		"$(jq -r 'select(.type == "op" and .subject == "ktext_fixture_key" or
			.type == "change") | .type' "$TMP/watch" | paste -sd ' ')"
	check_eq "$release: stat counts both flips" 2 \
		"$(jq 'select(.type == "total").ops' "$TMP/stat")"
	check_grep "$release: the subscriber hears of changes" '^poke ' "$TMP/events"
	check_grep "$release: and of static calls" '^call ' "$TMP/events"
}

check_answers()
{
	local by view op addresses

	ask status status -j
	ask query query -j --changes --stack
	ask 'query, with filters' query -j --symbol 'ktext_fixture_*' --not --cause kprobe -n 5
	for view in ops changes regions gaps; do
		ask "the view $view" query -j --sql "SELECT * FROM $view"
	done
	for by in subject cause task cpu; do
		ask "stat by $by" stat -j --by $by
	done
	ask 'stat, with a limit' stat -j --cause static_key --max-ops 1
	ask regions regions -j
	ask sites sites -j --changed --list
	ask diff diff -j
	ask verify verify -j

	op=$("$old" query -j -i "$TMP/run.ktext" --subject ktext_small | jq -s '.[0].id')
	mapfile -t addresses < <("$old" regions -j -i "$TMP/run.ktext" | jq -r .addr)
	ask 'resolve, in every region' resolve -j --at "op:$op" "${addresses[@]}"
	ask 'dis, of a patched function' dis -j --at "op:$op" ktext_fixture_branch
	ask 'dis, of a module that has gone' dis -j --at "op:$op" ktext_small_function

	# The comparison must notice a value that differs, and a field that has gone.
	sed '1s/"addr":"0x/&1/' "$TMP/old" >"$TMP/new"
	check_not "$release: a changed value is noticed" "$here/covers.py" "$TMP/old" "$TMP/new"
	jq -c 'del(.addr)' "$TMP/old" >"$TMP/new"
	check_not "$release: a lost field is noticed" "$here/covers.py" "$TMP/old" "$TMP/new"
}

for release in "${RELEASES[@]}"; do
	if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
		skip "$release" 'this checkout has no git history that reaches the release'
		continue
	fi
	dir=$PWD/build/release/$release old=$PWD/build/release/$release/user/ktextctl
	mkdir -p "$dir"
	# Tests of several kernels may come here at once.
	{ flock 9 && build "$release" "$dir"; } 9>"$dir.lock" >&2 || die "building $release"
	check_guest
	check_answers
done
finish
