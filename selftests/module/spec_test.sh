#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The YNL spec fits the kernel's schema, and says the same as the uapi header.
# runs: host
# kernels: once
# time: 2
# needs: source
. selftests/lib/ktap.sh

spec=Documentation/netlink/specs/ktext.yaml
header=include/uapi/linux/ktext.h

# compare SPEC HEADER
compare()
{
	selftests/module/spec_check.py "$KTEXT_SOURCE" "$@"
}

check "the spec and the header agree" compare $spec $header

# One run finds them all, which saves validating the spec each time.
sed -e 's/^\t__KTEXT_CMD_MAX,/\tKTEXT_CMD_PLANTED,\n&/' \
	-e 's/^\t__KTEXT_A_HOOK_MAX,/\tKTEXT_A_HOOK_PLANTED,\n&/' \
	-e 's/KTEXT_VIA_KTEXT,/KTEXT_VIA_KTEXT = 77,/' \
	-e 's/\(KTEXT_SITE_TAIL\) 0x02/\1 0x40/' \
	-e 's/__u32 hits;/__u64 hits;/' \
	-e 's/__u8 bytes\[8\];/& __u64 planted;/' \
	-e 's|KTEXT_A_LOST, /\* u64|KTEXT_A_LOST, /* u32|' \
	-e '/^\tKTEXT_CAUSE_ALTERNATIVE,/d' $header >"$TMP/ktext.h"
check_status "a changed header fails" 1 compare $spec "$TMP/ktext.h"
check_grep "a new command" '^KTEXT_CMD_PLANTED: the spec has nothing'
check_grep "a new attribute" '^KTEXT_A_HOOK_PLANTED: the spec has nothing'
check_grep "an enum's value" '^KTEXT_VIA_KTEXT: .* the header has 77$'
check_grep "a flag's value" '^KTEXT_SITE_TAIL: the spec has 2, the header has 64$'
check_grep "a member's size" '^ktext_cpus.hits: .* the header has u64 of 8'
check_grep "a new member" '^ktext_site.planted: the spec has nothing'
check_grep "an attribute's type" '^type of KTEXT_A_LOST: the spec has u64, the header has u32$'
check_grep "a value that is gone" '^KTEXT_CAUSE_ALTERNATIVE: .* the header has nothing$'

sed -e 's/entries: \[update, enable, disable,/entries: [update, disable, enable,/' \
	-e 's/\[instance, head, closing\]/[instance, head, planted]/' $spec >"$TMP/ktext.yaml"
check_status "a changed spec fails" 1 compare "$TMP/ktext.yaml" $header
check_grep "values in another order" '^KTEXT_ACTION_ENABLE: the spec has 2, the header has 1$'
check_grep "an attribute that no set has" '^more: no such attribute: planted$'

sed 's/display-hint: hex/display-hint: planted/' $spec >"$TMP/ktext.yaml"
check_status "a spec against the schema fails" 1 compare "$TMP/ktext.yaml" $header
check_grep "the schema says why" "ValidationError: 'planted' is not one of" "$ERR"
finish
