#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Which boots the service keeps.

# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

KEEP_BOOTS=$PWD/../../user/packaging/keep-boots
SAMPLE=$PWD/store/samples/version2-parts.ktext
LOGS=$TMP/logs

id()
{
	printf %032d "$1"
}

start()
{
	"$KEEP_BOOTS" start "$LOGS" "$(id "$1")" 3 2 || die "starting boot $1"
}

# boots SIZE NUMBER...: each leaves that much of a complete recording.
boots()
{
	local number

	for number in "${@:2}"; do
		start "$number"
		mkdir "$LOGS/current/load-000001"
		head -c "$1" "$SAMPLE" >"$LOGS/current/load-000001/part-000001.ktext"
	done
}

kept()
{
	find "$LOGS" -maxdepth 1 -name '0*' -printf '%f\n' | sort | sed 's/^0*//' | paste -sd ' '
}

mkdir -p "$LOGS/current"
echo precious >"$LOGS/current/boot.ktext"
boots 1M 1
boots 300 2
boots 1M 3 4 5 6 7 8
check_eq 'a boot that crashed outlasts those that did not' '2 6 7 8' "$(kept)"
check_eq 'the links lead to the last two' "$(id 7) $(id 8)" \
	"$(readlink "$LOGS"/{previous,current} | paste -sd ' ')"
start 8
check_eq 'a restart is not a boot' '2 6 7 8' "$(kept)"

boots 0 9
boots 1M 10
touch "$LOGS/current/crashed"
boots 1M 11 12 13
check_eq 'an empty part and an oops count as crashes, of which the last two stay' \
	'9 10 11 12 13' "$(kept)"
check_eq 'a folder that had the name of a link is never dropped' precious \
	"$(cat "$LOGS"/old-*/boot.ktext)"

mkdir "$TMP/bin"
printf '#!/bin/sh\necho Avail\necho 0\n' >"$TMP/bin/df"
chmod +x "$TMP/bin/df"
PATH=$TMP/bin:$PATH start 14 2>"$ERR"
check_eq 'a full disk leaves only the last crash' '10 14' "$(kept)"
check_grep 'and says so' 'the disk is full' "$ERR"

check_status 'a count that is no number is refused' 2 \
	"$KEEP_BOOTS" start "$LOGS" "$(id 15)" 3 many
check_eq 'and drops nothing' '10 14' "$(kept)"
finish
