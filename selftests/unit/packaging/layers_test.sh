#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# .ci/layers passes a clean checkout, and fails on each kind of fault that is planted in one.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

layers=$PWD/../../.ci/layers
tree=$TMP/checkout

# add FILE LINE...
add()
{
	mkdir -p "$(dirname "$tree/$1")"
	printf '%s\n' "${@:2}" >>"$tree/$1"
}

# define FILE FUNCTION [STATEMENT]
define()
{
	add "$1" "int $2(void)" '{' "	${3-}" '	return 0;' '}'
}

# A checkout in miniature, with all that is allowed and could be mistaken for a fault.
clean_tree()
{
	rm -rf "$tree"
	add module/kernel/low.h 'int low(void);'
	add module/kernel/low.c '#include "kernel/low.h"' '/* high() writes 0xcc. */'
	define module/kernel/low.c low 'pr_info("high()", ops->high);'
	add module/writes/x86/poke.c '#include <asm/text-patching.h>' '#include "kernel/low.h"'
	add module/serve/high.h 'int high(void);'
	add module/serve/high.c '#include <linux/netlink.h>' '#include "kernel/low.h"'
	define module/serve/high.c high 'low();'
	add module/main.c '#include "serve/high.h"'

	add user/base/a.h 'int a(void);'
	add user/base/b.h '#include "base/a.h"'
	add user/base/a.c 'static int top(void)' '{' '	return 0;' '}'
	define user/base/a.c a 'top();'
	define user/commands/top.c top
	define user/base/b.c b 'a();'
	add user/arch/x86/insn.c '#include <Zydis/Zydis.h>' 'int trap = 0xcc;'
	add user/source/netlink/client.c '#include <libmnl/libmnl.h>' 'struct nlattr *attr;'
	add user/commands/top.h '#include "base/b.h"' 'int limit = INT32_MAX;'
}

# finds NAME REGEX: the check fails with that one complaint. The tree is then made clean again.
finds()
{
	run "$layers" "$tree"
	if [[ $status == 1 && $(wc -l <"$OUT") == 1 && ! -s $ERR ]]; then
		check_grep "$1" "$2"
	else
		diag "exit status $status"
		fail "$1" "$OUT" "$ERR"
	fi
	clean_tree
}

clean_tree
check_status 'a clean checkout passes' 0 "$layers" "$tree"
check_eq 'in silence' '' "$(cat "$OUT" "$ERR")"

add user/base/c.c '#include "commands/top.h"'
finds 'an include of a higher layer in user/' '^user/base/c.c: includes commands/top.h.* higher'
add module/log/ring.c '#include "serve/high.h"'
finds 'and in module/' '^module/log/ring.c: includes serve/high.h.* higher'
add user/base/c.c '#include "../commands/top.h"'
finds 'an include by a relative path' '^user/base/c.c: name ../commands/top.h by its path'
add user/misc/c.c ''
finds 'a folder that is no layer' '^user/misc/c.c: its folder is no layer'

add user/base/a.h '#include "base/b.h"'
finds 'a circle of includes' '^user: .* base/(a base/b base/a|b base/a base/b)$'
define user/base/a.c again 'b();'
finds 'a circle of calls' '^user: .* base/(a base/b base/a|b base/a base/b)$'
add user/base/a.c 'static int (*hook)(void) = b;'
finds 'a circle through a pointer to a function' '^user: .* base/a base/b'

define module/writes/x86/poke.c poke
add module/kernel/low.h 'int poke(void);'
define module/log/ring.c ring 'poke();'
finds 'a call of a higher layer that a lower one declares' '^module/log/ring.c: calls poke.* higher'
define module/writes/x86/poke.c poke
add module/log/ring.h 'static inline int ring(void)' '{' '	return poke();' '}'
finds 'such a call in a header' '^module/log/ring.h: calls poke.* higher'

add user/base/b.c 'int trap = 0xcc;'
finds 'an x86 opcode outside user/arch/' '^user/base/b.c:6: 0xcc: only arch/ may know x86'
add module/kernel/low.h '#include <asm/pgtable.h>'
finds "a CPU's header outside its folders" '^module/kernel/low.h:2: <asm/: only cpu/.* may know a CPU'
add user/commands/top.h 'struct nlattr;'
finds 'netlink outside source/' '^user/commands/top.h:3: nlattr: only source/ may know netlink'
finish
