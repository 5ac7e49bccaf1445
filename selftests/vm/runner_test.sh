#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every other test trusts the runner and the suite to notice trouble, so plant some.
# runs: host
# kernels: once
# time: 35
# needs: source
set -u

tmp=$(mktemp -d "$PWD/build/runner-test.XXXXXX")
trap 'rm -rf "$tmp"' EXIT
cases=0
failures=0

# check NAME COMMAND...
check()
{
	local name=$1

	shift
	if "$@"; then
		echo "ok $((++cases)) $name"
	else
		sed 's/^/# /' "$tmp/out"
		echo "not ok $((++cases)) $name"
		failures=1
	fi
}

# ended STATUS REGEX
ended()
{
	((status == $1)) && grep -Eq "$2" "$tmp/out"
}

# plant PATH HEADER SCRIPT
plant()
{
	mkdir -p "$tmp/${1%/*}"
	printf '#!/bin/sh\n# %s\n%s\n' "$2" "$3" >"$tmp/$1_test.sh"
	chmod +x "$tmp/$1_test.sh"
}

suite()
{
	python3 -B selftests/vm/suite/main.py --kernel "$KERNEL" --root "$tmp/$1" \
		--tree "$tmp/tree" --logs "$tmp/logs" >"$tmp/out" 2>&1
	status=$?
}

echo "TAP version 13"
echo "1..15"

plant tap/cases/good 'runs: host' 'printf "1..2\nok 1 a\nok 2 b # SKIP no reason to\n"'
plant tap/cases/bad 'runs: host' 'printf "1..1\nnot ok 1 planted\n"'
plant tap/cases/short 'runs: host' 'printf "1..2\nok 1 a\n"'
plant tap/cases/dies 'runs: host' 'printf "1..1\nok 1 a\n"; exit 7'
plant tap/cases/silent 'runs: host' true
suite tap
check "cases are counted one by one" ended 1 '^3 passed, 4 failed, 1 skipped$'
check "a failed case fails" ended 1 '^failed: .* bad: planted'
check "a broken plan fails" ended 1 '^failed: .* short: planned 2'
check "a program that dies fails" ended 1 '^failed: .* dies: exit status 7'
check "a program that says nothing fails" ended 1 '^failed: .* silent: no plan'

plant twins/one/same 'runs: host' true
plant twins/other/same 'time: 1' true
suite twins
check "a name that exists twice is refused" ended 2 'two tests are called same: .*one.*other'

# A mirror that has no packages at all.
mkdir -p "$tmp"/cache/apt/{bookworm,trixie}/lists
touch "$tmp"/cache/apt/{bookworm,trixie}/{.done,sources.list,status}
KTEXT_CACHE=$tmp/cache KERNEL=7.2 suite tap
check "a backport that the mirror has dropped is a skip" ended 1 'skipped: kernel 7.2.*mirror'
KTEXT_CACHE=$tmp/cache KERNEL=6.12 suite tap
check "any other kernel that is missing is an error" ended 2 'mirror has no kernel 6.12'

mkdir -p "$tmp/tree/ktext" "$tmp/tree/kselftest"
cp "$KTEXT_SOURCE"/tools/testing/selftests/run_kselftest.sh "$tmp/tree/"
cp "$KTEXT_SOURCE"/tools/testing/selftests/kselftest/{runner.sh,prefix.pl} "$tmp/tree/kselftest/"
printf 'ktext:%s_test.sh\n' lost warns >"$tmp/tree/kselftest-list.txt"
# The longer test runs first.
plant tree/ktext/lost 'time: 2' 'printf "1..1\nok 1 a\n"; echo b >/proc/sysrq-trigger'
plant tree/ktext/warns 'time: 1' "insmod $tmp/warn/warn.ko && printf '1..1\nok 1 a\n'"
mkdir "$tmp/warn"
echo 'obj-m := warn.o' >"$tmp/warn/Kbuild"
cat >"$tmp/warn/warn.c" <<EOF
#include <linux/module.h>
static int __init warn_init(void) { WARN_ON(1); return 0; }
module_init(warn_init);
MODULE_DESCRIPTION("Warns");
MODULE_LICENSE("GPL");
EOF
selftests/vm/kernel make "$KERNEL" -s M="$tmp/warn" modules >&2
suite tree
check "a lost guest fails" ended 1 '^failed: .* guest of lost: .*lost the guest'
check "so does the test that lost it" ended 1 '^failed: .* lost: the guest stopped'
check "the next test gets a new guest" ended 1 '^ok .* warns '
check "a kernel warning fails" ended 1 '^failed: .* guest of warns: .*reported a fault'

selftests/vm/run --console "$tmp/console" --timeout 1 -- sleep 1000 >"$tmp/out" 2>&1
status=$?
check "a time-out fails" ended 125 'timed out'

selftests/vm/run --share "$tmp/share" -- sh -c 'echo "$0"; echo kept >$KTEXT_SHARE/file; exit 3' \
	"it's \$x" >"$tmp/out" 2>&1
status=$?
check "arguments, output and status pass through" ended 3 '^it.s [$]x$'
check "the shared folder reaches the host" grep -qx kept "$tmp/share/file"
exit $failures
