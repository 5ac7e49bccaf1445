#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make ktextctl STATIC=1" gives one small file that works in a bare initramfs.
# runs: host
# suite: long
# kernels: once
# time: 60
. selftests/lib/ktap.sh

static=$PWD/build/static-test/ktextctl
modules=build/$(selftests/vm/kernel name "$KERNEL")/modules

check_status 'it builds' 0 make ktextctl STATIC=1 O="${static%/*}"
check_not 'it needs no library' grep -E 'NEEDED|INTERP' <(readelf -dl "$static")
check 'it takes at most 4 MiB' test "$(stat -c %s "$static")" -le $((4 << 20))
run "$static" --version
check_grep 'it lists what it lacks' '^left out: sql format-1 dumps '
run user/ktextctl --version
check_grep 'which a full build has' '^features: .* sql format-1 dumps '

# lacks FEATURE ARG...
lacks()
{
	check_status "without $1, it fails" 2 "$static" "${@:2}"
	check_grep 'and says so' "lacks the feature '$1'" "$ERR"
}

lacks sql query --sql 'SELECT 1'
xz -dc selftests/unit/store/released/format1.ktext.xz >"$TMP/old.ktext"
lacks format-1 query -i "$TMP/old.ktext"
xz -dc selftests/unit/store/released/dump.xz >"$TMP/dump"
lacks dumps query -i "$TMP/dump"

mkdir "$TMP/root"
cp "$static" "$modules"/ktext{,_small}.ko "$TMP/root"
cp selftests/packaging/static/init "$TMP/root/bare"
(cd "$TMP/root" && find . -type f | cpio --quiet -o -H newc -R 0:0) >"$TMP/bare.cpio"
check_status 'a bare guest runs it' 0 selftests/vm/run --initramfs "$TMP/bare.cpio" \
	--append rdinit=/bare --console "$TMP/console" -- true

# said NAME STATUS: puts what that command has printed into $OUT.
said()
{
	tr -d '\r' <"$TMP/console" | sed -n "s/^bare $1: //p" >"$OUT"
	check_grep "$1 exits with $2" "^status $2\$"
}

said watch 0
check_grep 'and shows the key' 'static_key +sched_schedstats'
check_grep 'with its instructions' 'nop.* -> .*jmp '
said record 0
said query 0
check_eq 'and finds both flips' 'enable disable' "$(grep '^{' "$OUT" | jq -r .action | xargs)"
said stat 1
said clean 0
said left 1
check_grep 'and names the probe' 'LEFT .*vfs_mknod'
finish
