# SPDX-License-Identifier: GPL-2.0
"""usage: boot_seeds.py VMLINUX

Writes a boot image into elf/, and into boot/ inputs whose tables point at likely code.
"""

import lzma
import random
import struct
import sys
from pathlib import Path

# As in boot_fuzz.c.
TEXT_SIZE, TABLE_SIZE, NR_TABLES = 512, 84, 16
CODE = [b"\xe8\x10\0\0\0", b"\xe9\x10\0\0\0", b"\xf3\x0f\x1e\xfa", b"\x90" * 9, b"\xf0",
        b"\x0f\x85\x10\0\0\0"]

payload = lzma.compress(Path(sys.argv[1]).read_bytes())
header = bytearray(1024)
header[0x1f1] = 1
header[0x202:0x206] = b"HdrS"
struct.pack_into("<II", header, 0x248, 0, len(payload))
Path("elf/bzImage").write_bytes(header + payload)

random.seed(1)
for choice in range(16):
    found, text = (b"".join(random.choices(CODE, k=TEXT_SIZE))[:TEXT_SIZE] for _ in range(2))
    tables = b"".join(struct.pack("<i", random.randrange(TEXT_SIZE) - at)
                      for at in range(TEXT_SIZE, TEXT_SIZE + NR_TABLES * TABLE_SIZE, 4))
    answers = bytes(random.choice([0, 1, 1, 12, 14, 84]) for _ in range(63))
    Path(f"boot/{choice}").write_bytes(bytes([choice]) + answers + found + text + tables)
