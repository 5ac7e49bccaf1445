#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: qmp.py SOCKET quit | SOCKET FORMAT FILE

Has a QEMU that a test has started end, or dump its guest's memory.
"""

import json
import socket
import sys


def execute(channel, command, **arguments):
    print(json.dumps({"execute": command, "arguments": arguments}), file=channel, flush=True)
    for reply in map(json.loads, channel):
        if "error" in reply:
            sys.exit(reply["error"]["desc"])
        if "return" in reply:
            return


with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(sys.argv[1])
    with connection.makefile("rw") as qemu:
        execute(qemu, "qmp_capabilities")
        if sys.argv[2] == "quit":
            execute(qemu, "quit")
        else:
            execute(qemu, "dump-guest-memory", paging=False, format=sys.argv[2],
                    protocol=f"file:{sys.argv[3]}")
