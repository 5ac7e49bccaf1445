#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Each command has a man page, which knows every option in its help.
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
finish
