#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A BPF program jumps to a distant one through a word after its code, and that is recorded too.
# arch: arm64
# suite: capture
# time: 15
# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

HERE=$(dirname "$0")
PINS=/sys/fs/bpf/far_jump

mkdir $PINS
defer "rm -rf $PINS"
bpftool prog load "$HERE/programs/host.o" $PINS/host || die 'loading the first program'
load ktext
# This lies between the packs, and is longer than a branch reaches.
bpftool map create $PINS/gap type array key 4 value 4096 entries 40960 name gap || die 'making a map'

# Fills the packs that are near, with ever smaller filters, and holds those.
spawn python3 -c '
import ctypes, pathlib, resource, signal, socket, struct, sys
SO_ATTACH_FILTER, ADD_ONE, RETURN = 26, (4, 0, 0, 1), (6, 0, 0, 0)
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
sockets = []
for length, count in (4000, 500), (1000, 50), (250, 50), (60, 50), (15, 50), (1, 200):
    code = struct.pack("HBBI", *ADD_ONE) * length + struct.pack("HBBI", *RETURN)
    buffer = ctypes.create_string_buffer(code)
    for _ in range(count):
        sockets.append(socket.socket(socket.AF_UNIX))
        sockets[-1].setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER,
                               struct.pack("HP", length + 1, ctypes.addressof(buffer)))
pathlib.Path(sys.argv[1]).touch()
signal.pause()' "$TMP/full"
wait_for test -e "$TMP/full"

check 'the second takes its place' "$HERE/tools/attach" "$HERE/programs/guest.o" $PINS/guest \
	$PINS/host host_with_a_rather_long_name
target=$(answer 'select(.name // "" | endswith("_guest")).addr' ktextctl regions -j)
ktextctl query -j --changes --cause bpf >"$TMP/changes"
check_eq 'a change has its address as the target' 1 \
	"$(grep -c "\"new\":\"$(fold -w2 <<<"${target#0x}" | tac | tr -d '\n')\"" "$TMP/changes")"
check_eq 'and nothing is missed' 0 "$(answer .missed ktextctl status -j)"
finish
