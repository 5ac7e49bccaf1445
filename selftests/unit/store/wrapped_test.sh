#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Recordings as people send them: compressed, in an archive, or joined with cat.

# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

OLD=store/samples/version1-whole.ktext
REDO=store/samples/version1-redo.ktext
NEW=store/samples/version2-parts.ktext

# refused NAME WORDS: $TMP/file, both by its name and through a pipe.
refused()
{
	run ktextctl query -i "$TMP/file"
	check_eq "$1 is refused as such" '2 1' "$status $(grep -c "$2" "$ERR")"
	run ktextctl query -i <(cat "$TMP/file")
	check_eq 'from a pipe too' '2 1' "$status $(grep -c "$2" "$ERR")"
}

for tool in zstd gzip xz; do
	$tool -c <$NEW >"$TMP/file" || die "running $tool"
	refused "a file from $tool" "compressed with $tool: unpack it first"
done
for format in gnu pax; do
	tar -cf "$TMP/file" --format=$format -C store samples || die 'running tar'
	refused "a tar archive ($format)" 'is a tar archive'
done

for pair in "$OLD $NEW" "$NEW $OLD" "$OLD $OLD" "$OLD $REDO" "$REDO $OLD" "$REDO $NEW"; do
	# shellcheck disable=SC2086
	cat $pair >"$TMP/file"
	refused "cat ${pair//store\/samples\//}" 'several recordings'
done
head -c 1000 $NEW | cat - $OLD >"$TMP/file"
refused 'a recording after one that was cut short' 'several recordings'
finish
