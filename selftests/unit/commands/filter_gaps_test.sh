#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The corners of a gap of filters that damage.py does not come to. Record N is at 101 + N seconds.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

PACK=0xffffffffc0100000
ONE=$TMP/parts/part-000001.ktext
TWO=$TMP/parts/part-000002.ktext
mkdir "$TMP/parts"

start()
{
	echo "old 1 bpf 1 $PACK 64 0 0 pack 11223344
	old 2 bpf 16 $PACK 4 0 0 seccomp:old[1]
	listed
	commit"
}

# lives N: each of that many filters comes and goes in three records, under a commit of its own.
lives()
{
	for _ in $(seq "$1"); do
		echo "op bpf seccomp
		change $PACK cccccccc 55667788
		change $PACK 55667788 cccccccc
		commit"
	done
}

moments_tool "$ONE" <<EOF || die 'writing a history'
$(start)
skip 1
snapshot $PACK 11223344
skip 2
op bpf program
birth 3 bpf 0 $PACK 4 0 0 bpf_prog_new
change $PACK cccccccc 99aabbcc
skip 3
gone 2 0
listed
EOF
check_eq "a program that is not written yet does not show a lost filter's code" cccccccc \
	"$(ktextctl dis -i "$ONE" --raw --len 4 --at 104.5 $PACK | od -An -tx4 | tr -d ' ')"
check_eq 'runs with other records in between are one gap' 1 \
	"$(ktextctl query -i "$ONE" | grep -c 'gap: records of filters')"

SORTS=1 moments_tool "$ONE" <<EOF || die 'writing a history'
$(start)
roll $TWO
op bpf seccomp
death 2
commit
thin $TWO 1000
op static_key key
listed
EOF
check_status 'a part that was thinned may follow one that was not' 0 \
	ktextctl regions -i "$TMP/parts" --at end
check_not 'a filter whose death was dropped does not live on' grep seccomp "$OUT"

# thinned N: the size of a history with that many lives between each two steps of the wall clock.
thinned()
{
	SORTS=1 moments_tool "$ONE" <<-EOF && stat -c %s "$ONE"
		clock 1000000
		$(start)
		$(lives "$1")
		thin $ONE 1000000
		clock 2000000
		$(lives "$1")
		clock 3000000
		$(lives "$1")
		thin $ONE 1000000
	EOF
}

few=$(thinned 50)
check 'what is left does not grow with what was dropped' test "$(thinned 500)" -lt $((few + 100))
check_eq 'nothing is taken for damage' filters "$(ktextctl query -i "$ONE" -j | jq -r .kind)"
check_eq 'a date between two steps of the clock is still known' 2200000000000 \
	"$(TZ=UTC ktextctl resolve -i "$ONE" -j --at '1970-01-24 04:10:00' $PACK 2>/dev/null |
		jq .time_ns)"

finish
