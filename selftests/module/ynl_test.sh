#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The kernel's own ynl client talks to the family, given nothing but our spec.
# Python is slow to emulate, and the protocol is the same on every kernel.
# kernels: 6.12
# time: 10
# needs: source
. "$(dirname "$0")/lib/ktap.sh"

spec=${KTEXT_TOP:-}/Documentation/netlink/specs/ktext.yaml
ynl=${KTEXT_SOURCE:-}/tools/net/ynl
python=/usr/bin/python3
[ -e "$spec" ] || skip_all "needs ktext's source tree in \$KTEXT_TOP"
[ -e "$ynl/cli.py" ] || skip_all "needs Linux 6.12's source tree in \$KTEXT_SOURCE"
export PYTHONDONTWRITEBYTECODE=1

load ktext
check_status "cli.py asks for the status" 0 \
	$python "$ynl/cli.py" --no-schema --spec "$spec" --do status --output-json
check_grep "it names a hook" '"hook": \[.*"name": "__text_poke"'

defer "\"\$WORKLOAD\" off schedstats"
check_status "its library sends every command" 0 \
	env PYTHONPATH="$ynl" $python "$(dirname "$0")/lib/ynl_client.py" "$spec"
text=$(sed -n '/ _stext$/{s/ .*//p;q}' /proc/kallsyms)
check_grep "the group announces a flip" '^more: head moved$'
check_grep "its records" '^records: begin changes end$'
check_grep "its operation" '^op: static-key enable sched_schedstats by this process$'
check_grep "its changes" '^changes: as many as sites, and now in the text$'
check_grep "the kernel's region" "^vmlinux: 0x$text$"
check_grep "a table" '^layout: build-id fact section$'
check_grep "a new module's image" '^image: equal to its text$'
check_grep "another instance is refused" '^stale instance: EIDRM$'
finish
