#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Real reports that have been wrapped, cut, prefixed or reordered get no wrong answer from explain.

# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

export STORY_RELEASE=6.12.122+deb12-amd64 ATTACHMENTS=1

# mangles REPORT ANSWER
mangles()
{
	commands/story_of.py "commands/reports/$1" | moments_tool "$TMP/run" || die writing
	sed '$ { p; s/\] .*/] Kernel Offset: 0x19000000 from 0xffffffff81000000/ }' \
		"commands/reports/$1" >"$TMP/log"
	run ../lib/mangle.py "${ROUNDS:-50}" "$TMP/log" -i "$TMP/run"
	diag "$1: $(cat "$OUT"; tail -n 1 "$ERR")"
	check_grep "$1 keeps its answer, or gets none" "refused: \\($2"
}

mangles freed_code "True, 'freed_code', 'ktext_culprit', 2"
mangles in_interrupt "True, 'freed_code', 'ktext_culprit', 2"
mangles freed_data "True, 'freed_data', 'ktext_culprit', 2"
mangles corrupt "True, 'corrupt'"
for report in null warning list_del; do
	mangles $report False
done

# This ktextctl clears whatever it cannot tell.
mkdir "$TMP/planted"
cat >"$TMP/planted/ktextctl" <<EOF
#!/bin/sh
"$(command -v ktextctl)" "\$@" | sed 's/"involved":null,"certain":false/"involved":false,"certain":true/'
EOF
chmod +x "$TMP/planted/ktextctl"
PATH=$TMP/planted:$PATH check_fails 'a crash that is cleared for want of evidence is noticed' \
	mangles freed_data True
finish
