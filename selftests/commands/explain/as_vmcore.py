#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: as_vmcore.py FILE

Gives QEMU's ELF dump of an x86-64 guest the headers of /proc/vmcore, so that makedumpfile reads it.
They follow the ELF header at once, and have a segment for the kernel's own mapping.
"""

import re
import struct
import sys

SEGMENT = struct.Struct("<IIQQQQQQ")
KERNEL_MAP, KERNEL_SIZE, DIRECT_MAP = 0xffffffff80000000, 64 << 20, 0xffff888000000000

with open(sys.argv[1], "r+b") as file:
    head = bytearray(file.read(1 << 16))
    start, = struct.unpack_from("<Q", head, 32)
    notes = head[start:start + SEGMENT.size]
    _, _, offset, _, _, size, _, _ = SEGMENT.unpack_from(head, start + SEGMENT.size)
    info = dict(re.findall(rb"(\w+\(\w+\))=(\S+)", head))
    text = int(info[b"SYMBOL(_stext)"], 16)
    physical = text - KERNEL_MAP + int(info[b"NUMBER(phys_base)"])
    length = min(KERNEL_SIZE, size - physical)

    struct.pack_into("<QQ", head, 32, 64, 0)
    struct.pack_into("<HHHHHH", head, 52, 64, SEGMENT.size, 3, 0, 0, 0)
    file.seek(0)
    file.write(head[:64] + notes)
    file.write(SEGMENT.pack(1, 7, offset + physical, text, physical, length, length, 0))
    file.write(SEGMENT.pack(1, 7, offset, DIRECT_MAP, 0, size, size, 0))
