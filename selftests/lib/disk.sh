# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# For the tests of "verify --disk", which boot commands/disk/in-guest and judge on the host.

PATH=$PWD/user:$PATH
kernel=$(selftests/vm/kernel dir "${KERNEL-}")
files=(-k "$kernel/vmlinuz" -k "$kernel/lib/modules" -k "$KTEXT_MODULES")
: >"$ERR"
work=$(mktemp -d "$PWD/build/disk-test.XXXXXX")
[[ ${KTEXT_KEEP-} ]] || defer "rm -rf '$work'"

# boot [mix] RUNNER-OPTION...: returns once the guest has left clean.ktext, and waits.
boot()
{
	local mix=()

	[[ $1 != mix ]] || { mix=(mix); shift; }
	rm -rf "${work:?}"/*
	spawn selftests/vm/run --share "$work" --timeout 600 --env "KTEXT_SEED=${KTEXT_SEED-}" "$@" -- \
		selftests/commands/disk/in-guest "$PWD/build/kselftest/ktext/tools" "${mix[@]}" \
		>"$TMP/guest" 2>&1
	await flips
}

await()
{
	until [[ -e $work/$1.wanted ]]; do
		kill -0 "$spawned" 2>/dev/null || { fail 'the guest runs' "$TMP/guest"; finish; }
		sleep 0.2
	done
}

# release NAME: lets the guest go on, to its end.
release()
{
	rm "$work/$1.wanted"
	if wait "$spawned"; then pass 'the guest ends well'; else fail 'the guest ends well' "$TMP/guest"; fi
}

# is_clean NAME [FILE]
is_clean()
{
	jq -c 'select(.type | IN("explained", "generated") | not) | select(.result != "clean") |
		select(.reason != "it was being loaded or unloaded")' "${2:-$OUT}" >"$TMP/left" 2>&1
	grep -q '"result":"clean"' "${2:-$OUT}" || cat "$ERR" - <<<'it is not clean' >>"$TMP/left"
	check_empty "$1" "$TMP/left"
}

# explains PATCHER...: each has bytes in vmlinux, in $OUT.
explains()
{
	local by

	for by; do
		check_grep "some bytes are explained by $by" "\"object\":\"vmlinux\",\"by\":\"$by\",\"bytes\":[1-9]"
	done
}
