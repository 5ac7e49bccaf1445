#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What was written against a release still works: its ktextctl and its subscribers with
# today's module, and its recordings and its JSON with today's ktextctl.
# runs: host
# time: 60
. selftests/vm/cache.sh
. selftests/lib/ktap.sh

RELEASES=(8d2b1fd)
here=${0%_test.sh}

# Runs in an entry of the cache, so each release is built once.
# shellcheck disable=SC2317 # cached calls it.
build_ktextctl()
{
	git -C "$TOP" archive "$release" user include | tar -x &&
		make -s -j2 -C user CFLAGS=-O1 WERROR= ktextctl || exit
	rm -r build
}

# build_subscriber DIR. It must get the symbol versions of the released module, and those
# come from the one file that exports anything.
build_subscriber()
{
	local kbuild=(selftests/vm/kernel make "${KERNEL-}" -s KCPPFLAGS="-I$1/include")

	mkdir "$1"
	git archive "$release" module include selftests/fixtures | tar -x -C "$1"
	echo 'obj-m := ktext.o
		ktext-y := notifier.o license.o' >"$1/module/Kbuild"
	echo '#include <linux/module.h>
		MODULE_DESCRIPTION("The exports of a release");
		MODULE_LICENSE("GPL");' >"$1/module/license.c"
	echo 'obj-m := ktext_subscriber.o' >"$1/selftests/fixtures/Kbuild"
	"${kbuild[@]}" -j2 M="$1/module" modules &&
		"${kbuild[@]}" M="$1/selftests/fixtures" \
			KBUILD_EXTRA_SYMBOLS="$1/module/Module.symvers" modules
}

# answer FILE PROGRAM COMMAND [ARG]...: the output, and then the exit status as an object.
answer()
{
	local status=0

	"$2" "$3" -i "$TMP/run.ktext" "${@:4}" >"$1" || status=$?
	echo "{\"type\":\"exit\",\"status\":$status}" >>"$1"
}

# keeps_lines OLD NEW: NEW may have more lines, but has all of OLD's in their order.
# shellcheck disable=SC2317 # check calls it.
keeps_lines()
{
	diff "$1" "$2" >"$TMP/diff"
	(($? < 2)) || return 2
	! grep -q '^<' "$TMP/diff" || { cat "$TMP/diff"; return 1; }
}

# ask NAME LEAST COMMAND [ARG]...: both programs get the same question about the recording,
# for JSON and for text. The release must answer it with at least LEAST objects.
ask()
{
	local name=$1 least=$2

	shift 2
	answer "$TMP/old" "$old" "$1" -j "${@:2}"
	answer "$TMP/new" ktextctl "$1" -j "${@:2}"
	check "$release: $name" "$here/covers.py" "$least" "$TMP/old" "$TMP/new"
	answer "$TMP/old.txt" "$old" "$@"
	answer "$TMP/new.txt" ktextctl "$@"
	# The release printed the free space of a container as if it were code.
	sed -Ei 's/\(no known code in bpf_prog_pack\)/(bpf)/
		s/\(no known code in execmem_cache\)/(other)/
		s/(\((bpf|other)\))\+0x[0-9a-f]+/\1/' "$TMP/old.txt" "$TMP/new.txt"
	# A line about a freed address now goes on to name its last owner.
	sed -Ei 's/  was .*, freed at [0-9.]+ by op [0-9]+$//' "$TMP/new.txt"
	check "$release: $name, as text" keeps_lines "$TMP/old.txt" "$TMP/new.txt"
}

check_guest()
{
	check_status "$release: its ktextctl and its subscriber work with today's module" 0 \
		selftests/vm/run --timeout 600 --share "$TMP" -- "$here/in-guest" "$old" \
		"$TMP/$release/selftests/fixtures/ktext_subscriber.ko"
	((status == 0)) || finish
	check_eq "$release: status finds full coverage" full "$(jq -r .coverage "$TMP/status.json")"
	check_eq "$release: watch prints the key, with its changes" 'op change change' \
		"$(jq -r 'select(.type == "op" and .subject == "ktext_fixture_key" or
			.type == "change") | .type' "$TMP/watch" | paste -sd ' ')"
	check_eq "$release: stat counts both flips" 2 \
		"$(jq 'select(.type == "total").ops' "$TMP/stat.json")"
	check_grep "$release: the subscriber hears of changes" '^poke ' "$TMP/events"
	check_grep "$release: and of static calls" '^call ' "$TMP/events"
}

check_answers()
{
	local by view columns least op addresses

	ask status 1 status
	ask query 100 query --changes --stack
	ask 'query, with filters' 2 query --symbol 'ktext_fixture_*' --not --cause kprobe -n 5
	for view in ops changes regions gaps; do
		# A view may gain columns, but only after those that it had.
		columns=$("$old" query -i "$TMP/run.ktext" --sql "SELECT * FROM $view LIMIT 0" | xargs)
		check_grep "$release: the view $view starts with its columns" "^$columns" \
			<(ktextctl query -i "$TMP/run.ktext" --sql "SELECT * FROM $view LIMIT 0" | xargs)
		[[ $view == gaps ]] && least=0 || least=10
		ask "the view $view" $least query --sql "SELECT ${columns// /,} FROM $view"
	done
	for by in subject cause task cpu; do
		ask "stat by $by" 2 stat --by $by
	done
	ask 'stat, with a limit' 2 stat --cause static_key --max-ops 1
	ask regions 10 regions
	ask keys 10 sites --keys --changed --list
	ask calls 10 sites --calls --list
	ask diff 10 diff
	ask verify 1 verify

	op=$("$old" query -j -i "$TMP/run.ktext" --subject ktext_small | jq -s '.[0].id')
	mapfile -t addresses < <("$old" regions -j -i "$TMP/run.ktext" | jq -r .addr)
	ask 'resolve, in every region' 10 resolve --at "op:$op" "${addresses[@]}"
	ask 'dis, of a patched function' 3 dis --at "op:$op" ktext_fixture_branch
	ask 'dis, of a module that has gone' 3 dis --at "op:$op" ktext_small_function

	sed '1s/"addr":"0x/&1/' "$TMP/old" >"$TMP/new"
	notices 'a changed value' 3 'addr was'
	jq -c 'del(.addr)' "$TMP/old" >"$TMP/new"
	notices 'a lost field' 3 'addr is missing'
	cp "$TMP/old" "$TMP/new"
	notices 'an answer that is too short to prove anything' 1000 'the release gave only'
	sed '2s/[0-9a-f]/x/' "$TMP/old.txt" >"$TMP/new.txt"
	check_not "$release: a changed line of text is noticed" \
		keeps_lines "$TMP/old.txt" "$TMP/new.txt"
}

# notices NAME LEAST REGEX: the comparison fails, and for that reason.
notices()
{
	run "$here/covers.py" "$2" "$TMP/old" "$TMP/new"
	check_eq "$release: $1 is noticed" '1 1' "$status $(grep -c -m 1 "$3" "$OUT")"
}

for release in "${RELEASES[@]}"; do
	if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
		skip "$release" 'this checkout has no git history that reaches the release'
		continue
	fi
	cached "release/$release" build_ktextctl || die "building the ktextctl of $release"
	old=$CACHE/release/$release/user/ktextctl
	build_subscriber "$TMP/$release" >&2 || die "building the subscriber of $release"
	check_guest
	check_answers
done
finish
