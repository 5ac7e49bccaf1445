#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: encode.py LOG CASES >TRACE

Encodes the blocks that QEMU has logged as a CPU would for "intel_pt/noretcomp/k", by the Intel
SDM, volume 3, "Intel Processor Trace". CASES is the output of tools/traced. The result is JSON:
for each case its packets, and the branches that were really taken. It knows nothing of ktext.
"""

import collections
import json
import re
import sys

Block = collections.namedtuple("Block", "start last code")  # code is the last instruction
Trap = collections.namedtuple("Trap", "start is_exception")

PREFIXES = bytes([0x2e, 0x3e, 0x66, 0x67, 0xf2, 0xf3, *range(0x40, 0x50)])
TIP, TIP_PGE, TIP_PGD, FUP = 0x0d, 0x11, 0x01, 0x1d
FULL_ADDRESS = 6 << 5
INSTRUCTION = re.compile(r"0x(\w+): +((?:[0-9a-f]{2} )*[0-9a-f]{2})( +\S)?")


def read_events(log):
    """QEMU shows a block's code once, and then names the block by where it keeps it."""
    blocks, new, pending = {}, None, None
    for line in log:
        if line.startswith("Trace"):
            name, start = line.split()[2], int(line.split("/")[1], 16)
            if new and new.start == start:
                blocks[name], new = new, None
            if pending:
                yield pending
            # Between the cases, blocks run that were never shown.
            pending = blocks.get(name)
            if not pending or pending.start != start:
                pending = Block(start, None, None)
        elif line.startswith("Stopped"):
            pending = None
        elif line.startswith("IN:"):
            new = None
        elif match := INSTRUCTION.match(line):
            addr, code = int(match[1], 16), bytes.fromhex(match[2])
            if match[3]:
                new = Block(new.start if new else addr, addr, code)
            else:
                new = new._replace(code=new.code + code)
        elif match := re.search(r" v=(\w+) .* pc=(\w+)", line):
            if pending:
                yield pending
            pending = Trap(int(match[2], 16), int(match[1], 16) < 32)


def stretches(events, mark):
    stretch = None
    for event in events:
        if isinstance(event, Block) and event.start == mark:
            if stretch is not None:
                yield stretch + [event]
            stretch = [] if stretch is None else None
        if stretch is not None:
            stretch.append(event)


def kind_of(code):
    opcode, more = (code.lstrip(PREFIXES) + b"\0")[:2]
    if opcode in (0xe8, 0xe9, 0xeb):
        return "direct"
    if opcode >> 4 == 7 or 0xe0 <= opcode <= 0xe3 or (opcode == 0x0f and more >> 4 == 8):
        return "conditional"
    if opcode in (0xc2, 0xc3, 0xca, 0xcb, 0xcf) or (opcode == 0xff and 2 <= more >> 3 & 7 <= 5):
        return "indirect"
    return None


def in_kernel(event):
    return event.start >> 63


def packet(kind, addr):
    return bytes([kind | FULL_ADDRESS]) + addr.to_bytes(8, "little")


def encode(events):
    packets, branches = bytearray(), []
    for event, following in zip(events, events[1:]):
        target = following.start
        if not in_kernel(event):
            packets += packet(TIP_PGE, target) if in_kernel(following) else b""
        elif not in_kernel(following):
            packets.append(TIP_PGD)
        elif isinstance(event, Trap):
            packets += packet(FUP, event.start) + packet(TIP, target)
            branches.append((event.start, target))
        elif not (isinstance(following, Trap) and following.is_exception):
            kind = kind_of(event.code)
            is_taken = kind != "conditional" or target != event.last + len(event.code)
            if kind == "conditional":
                packets.append(0b100 | is_taken << 1)
            elif kind == "indirect":
                packets += packet(TIP, target)
            if kind and is_taken:
                branches.append((event.last, target))
    return {"packets": packets.hex(), "branches": branches}


def main():
    with open(sys.argv[1]) as log, open(sys.argv[2]) as cases:
        mark = int(next(cases), 16)
        pairs = zip(map(str.split, cases), stretches(read_events(log), mark), strict=True)
        json.dump({name: {"ns": int(ns), **encode(events)} for (name, ns), events in pairs},
                  sys.stdout)


main()
