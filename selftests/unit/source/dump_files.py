#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Writes, into the current folder, the headers of dumps that ktextctl has to refuse."""

import struct

PAGE = 4096
PN_XNUM = 0xffff
TODAY = b"OSRELEASE=6.12.0\nPAGESIZE=4096\nNUMBER(phys_base)=0\n"


def elf(name, order="<", machine=62, info=TODAY, loads=1, vaddr=0, lacks=0, flags=0):
    """Only the last segment has bytes, and the file lacks the last @lacks of them."""
    note = struct.pack(order + "III", 11, len(info), 0) + b"VMCOREINFO\0\0" + info
    note += bytes(-len(note) % 4)
    count = loads + 1
    note_at = 128 + 56 * count
    data_at = note_at + len(note)
    head = b"\x7fELF" + bytes([2, 1 if order == "<" else 2, 1]) + bytes(9)
    head += struct.pack(order + "HHIQQQIHHHHHH", 4, machine, 1, 0, 128, 64, flags, 64, 56,
                        min(count, PN_XNUM), 64, 1, 0)
    head += struct.pack(order + "IIQQQQIIQQ", 0, 0, 0, 0, 0, 0, 0, count, 0, 0)
    head += struct.pack(order + "IIQQQQQQ", 4, 0, note_at, 0, 0, len(note), len(note), 0)
    segments = [struct.pack(order + "IIQQQQQQ", 1, 7, data_at, vaddr, i * PAGE,
                            PAGE if i == loads - 1 else 0, PAGE, 0) for i in range(loads)]
    with open(name, "wb") as file:
        file.write(head + b"".join(segments) + note + bytes(PAGE - lacks))


def kdump(name, machine=b"x86_64", status=0, split=0):
    """The file ends before the first page's entry."""
    head = b"KDUMP   " + struct.pack("<I260x65s87xIIII", 6, machine, status, PAGE, 1, 2)
    with open(name, "wb") as file:
        file.write(head.ljust(PAGE, b"\0"))
        file.write(struct.pack("<QII", 0, 0, split).ljust(3 * PAGE, b"\0"))


elf("s390x", order=">", machine=22)
elf("riscv", machine=243)
elf("old", info=b"OSRELEASE=3.10.0-1160.el7\nPAGESIZE=4096\n")
elf("program", vaddr=0x400000)
elf("cut", lacks=1)
elf("cut-many", loads=70000, lacks=1)
elf("full", lacks=1, flags=1)
kdump("ppc64le", machine=b"ppc64le")
kdump("piece", split=1)
kdump("cut-kdump")
kdump("full-kdump", status=8)
