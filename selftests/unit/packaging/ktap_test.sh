#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The checks that the shell tests share fail when they should, and not only when they are lucky.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

# gives STATUS NAME CHECK [ARG]...: a test that holds only that check exits with STATUS.
gives()
{
	expected=$1 name=$2 helper=$3
	shift 3
	# shellcheck disable=SC2016 # The inner shell expands it.
	check_status "$name" "$expected" sh -c '. ../lib/ktap.sh; "$@"; finish' sh "$helper" it "$@"
}

echo word >"$TMP/full"
: >"$TMP/empty"

gives 0 'check_not passes when grep finds nothing' check_not grep other "$TMP/full"
gives 1 'it fails when grep finds a line' check_not grep word "$TMP/full"
gives 1 'when the file is missing' check_not grep word "$TMP/missing"
gives 1 'when the pattern is malformed' check_not grep -E '[' "$TMP/full"
gives 1 'and when the command does not exist' check_not "$TMP/missing"

gives 0 'check_empty passes an empty file' check_empty "$TMP/empty"
gives 1 'it fails one with text' check_empty "$TMP/full"
gives 1 'and one that is missing' check_empty "$TMP/missing"

gives 0 'check_same passes equal files' check_same "$TMP/full" "$TMP/full"
gives 1 'it fails files that differ' check_same "$TMP/full" "$TMP/empty"
gives 1 'and two that are empty' check_same "$TMP/empty" "$TMP/empty"

gives 0 'check_fails passes when the check in it fails' check_fails check inner false
gives 1 'it fails when that check passes' check_fails check inner true
gives 1 'and when no check is made' check_fails "$TMP/missing"
# shellcheck disable=SC2016 # The inner shell expands it.
run sh -c '. ../lib/ktap.sh; check_fails it die inner; check next test -d "$TMP"; finish'
check_eq 'a test goes on after a planted die' 'ok 1 it ok 2 next 1..2' "$(sed 1d "$OUT" | xargs)"
check_eq 'a silent ktextctl prints nothing and succeeds' 0 \
	"$(with_silent_ktextctl ktextctl version 2>&1; echo $?)"

check_eq 'answer applies its filter' 1 "$(answer .id echo '{"id":1}')"
check_eq 'and adds nothing to an empty answer' end "$(answer .id true; echo end)"
check_eq 'a command that crashes is no empty answer' 'sh: exit status 139' \
	"$(answer .id sh -c 'kill -SEGV $$' 2>/dev/null)"
run answer .id echo words
check_grep 'nor is text that is no JSON' '^jq: exit status'
run answer 'select(.id > )' echo '{}'
check_grep 'nor is a malformed filter' '^jq: exit status'

export KERNEL=6.12
check_status 'unless_arm64 makes its check on x86' 1 \
	sh -c '. ../lib/ktap.sh; unless_arm64 why check it false; finish'
KERNEL=arm64
run sh -c '. ../lib/ktap.sh; unless_arm64 why check it false; finish'
check_grep 'and on arm64 prints a skip' '^ok 1 it # SKIP why$'
finish
