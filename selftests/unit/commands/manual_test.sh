#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Each command has a man page, which knows every option in its help. The manual and
# ktextctl agree on the kernels that were tested.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

manual=../../Documentation/man

undocumented()
{
	grep -oE '^  (-., |    )--[a-z-]+' "$OUT" | grep -o -e '--.*' | while read -r option; do
		grep -qw -e "$option" "$manual/ktextctl-$1.rst" "$manual/ktextctl.rst" ||
			echo "$option"
	done
}

commands=$(ktextctl --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
[ -n "$commands" ] || die 'the help lists commands'
for command in $commands; do
	run ktextctl help "$command"
	check_eq "$command is documented" '0 ' "$status $(undocumented "$command" 2>&1)"
done

# tested RELEASE
tested()
{
	rm -f "$TMP/story"
	STORY_RELEASE=$1 story_tool "$TMP/story" && ktextctl status -j -i "$TMP/story" | jq .tested
}

for release in 6.17.3+deb13-amd64 6.11.0 6.120 7.4.0-rc1 16.1.0 unknown; do
	check_eq "$release is untested" false "$(tested $release)"
done
run ktextctl status -i "$TMP/story"
check_eq 'status names the series that the table of kernels has' \
	"$(sed -n 's/^``[^ ]*  *\([0-9]*\.[0-9]*\).*/\1/p' ../../Documentation/kernels.rst | sort -u)" \
	"$(grep UNTESTED "$OUT" | grep -o '[0-9]*\.[0-9]*' | sort)"
for release in 6.1.0-40-amd64 6.12.57+deb13-rt-amd64 7.3-rc2; do
	check_eq "$release is tested" true "$(tested $release)"
done
run ktextctl status -i "$TMP/story"
check_not 'and gets no note' grep UNTESTED "$OUT"
finish
