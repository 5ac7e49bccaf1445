#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: qmp.py SOCKET quit | SOCKET FORMAT FILE | SOCKET stopped FILE

Has a QEMU that a test has started end, or dump its guest's memory. With "stopped", it waits until
the guest has shut down, takes an ELF dump that needs no help from the guest, and ends QEMU.
"""

import json
import mmap
import os
import socket
import struct
import subprocess
import sys
import time


def execute(channel, command, **arguments):
    print(json.dumps({"execute": command, "arguments": arguments}), file=channel, flush=True)
    for reply in map(json.loads, channel):
        if "error" in reply:
            sys.exit(reply["error"]["desc"])
        if "return" in reply:
            return reply["return"]
    sys.exit("QEMU has ended")


def dump(channel, form, path):
    execute(channel, "dump-guest-memory", paging=False, format=form, protocol=f"file:{path}")


def add_vmcoreinfo(path):
    """The kernel keeps that note ready in its memory. The first segment holds the dump's notes."""
    os.chmod(path, 0o600)
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as image:
        name = image.find(b"VMCOREINFO\0\0OSRELEASE=")
        if name < 0:
            sys.exit("the guest's memory has no VMCOREINFO")
        length, = struct.unpack_from("<I", image, name - 8)
        header, = struct.unpack_from("<Q", image, 32)
        offset, _, _, size = struct.unpack_from("<4Q", image, header + 8)
        notes = image[offset:offset + size] + image[name - 12:name + 12 + (length + 3) // 4 * 4]
        struct.pack_into("<5Q", image, header + 8, len(image), 0, 0, len(notes), len(notes))
        file.seek(0, os.SEEK_END)
        file.write(notes)


with socket.socket(socket.AF_UNIX) as connection:
    # The whole path may be too long for a socket's address.
    folder = os.open(os.path.dirname(sys.argv[1]), os.O_PATH)
    for _ in range(600):
        if not connection.connect_ex(f"/proc/self/fd/{folder}/{os.path.basename(sys.argv[1])}"):
            break
        time.sleep(0.1)
    with connection.makefile("rw") as qemu:
        execute(qemu, "qmp_capabilities")
        if sys.argv[2] == "quit":
            execute(qemu, "quit")
        elif sys.argv[2] == "stopped":
            while execute(qemu, "query-status")["status"] != "shutdown":
                time.sleep(0.1)
            dump(qemu, "elf", sys.argv[3])
            execute(qemu, "quit")
            add_vmcoreinfo(sys.argv[3])
            subprocess.run(["fallocate", "--dig-holes", sys.argv[3]], check=False)
        else:
            dump(qemu, *sys.argv[2:])
