#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: judge.py log|flip|missed ARG...

Each prints what is wrong, and nothing if all is well.
"""

import json
import random
import re
import struct
import sys
from pathlib import Path


def limits(work):
    return {line.split()[2]: int(line.split()[0], 16)
            for line in (work / "limits").read_text().splitlines()}


def log(work, text_file):
    """The kernel's account of each alternative that it applied, against the text."""
    start, text, final = limits(work)["_stext"], Path(text_file).read_bytes(), {}
    for addr, code in re.findall(r"([0-9a-f]{16}): final_insn: ([0-9a-f ]+)",
                                 (work / "log").read_text()):
        if 0 <= int(addr, 16) - start < len(text):
            final[int(addr, 16) - start] = bytes.fromhex(code)
    if len(final) < 1000:
        print(f"the log has only {len(final)} alternatives")
    for at, code in final.items():
        # Some kernels log a run of one-byte NOPs before they merge it.
        pattern = re.sub(b"\x90{2,}", lambda run: b"." * len(run[0]), re.escape(code))
        if not re.fullmatch(pattern, text[at:at + len(code)], re.S):
            print(f"{start + at:x}: {code.hex()} in the log, {text[at:at + len(code)].hex()} here")


def offset_in(dump, phys):
    dump.seek(0)
    table, nr = struct.unpack("<32xQ16xH6x", dump.read(64))
    dump.seek(table)
    for kind, offset, start, size in struct.iter_unpack("<I4xQ8xQQ16x", dump.read(56 * nr)):
        if kind == 1 and start <= phys < start + size:
            return offset + phys - start
    sys.exit("the dump lacks the text")


def flip(work, path, sites):
    """Flips 200 bits in a dump, half of them in patched instructions, and lists them."""
    symbols = limits(work)
    phys = int((work / "iomem").read_text().split("-")[0], 16)
    insns = [json.loads(line) for line in Path(sites).read_text().splitlines()]
    random.seed(17)
    addrs = {int(insn["addr"], 16) + random.randrange(len(insn["bytes"]) // 2)
             for insn in random.sample(insns, 100)}
    while len(addrs) < 200:
        addrs.add(random.randrange(symbols["_stext"], symbols["_etext"]))
    with open(path, "r+b") as dump:
        for addr in sorted(addrs):
            at = offset_in(dump, phys + addr - symbols.get("_text", symbols["_stext"]))
            dump.seek(at)
            byte = dump.read(1)[0] ^ 1 << random.randrange(8)
            dump.seek(at)
            dump.write(bytes([byte]))
            print(f"{addr:#x}")


def missed(work, flips, report):
    """Each flipped byte is in a mismatch, and each mismatch has one."""
    addrs = {int(line.split()[0], 16): line for line in Path(flips).read_text().splitlines()}
    left = dict(addrs)
    for line in Path(report).read_text().splitlines():
        found = json.loads(line)
        if found["type"] != "mismatch":
            continue
        start = int(found["addr"], 16)
        inside = addrs.keys() & range(start, start + len(found["found"]) // 2)
        if not inside or not found["expected_insn"] or not found["found_insn"]:
            print("false or incomplete:", line)
        for addr in inside:
            left.pop(addr, None)
    for line in left.values():
        print("missed:", line)


{"log": log, "flip": flip, "missed": missed}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
