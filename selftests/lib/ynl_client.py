# SPDX-License-Identifier: GPL-2.0
"""Use every command through the kernel's ynl library, and say what came back.

The library fails on any attribute or enum value that the spec lacks.
"""

import errno
import io
import os
import pathlib
import select
import struct
import subprocess
import sys

from lib import NlError, YnlFamily

SYSCTL = pathlib.Path("/proc/sys/kernel/sched_schedstats")


def read_from(ynl, seq):
    records = []
    while True:
        reply = ynl.do("read", {"seq": seq})
        assert not reply.get("lost")
        records += reply.get("record", [])
        seq = reply["cursor"]
        if seq == reply["head"]:
            return records


def text(ynl, addr, size):
    return ynl.do("text", {"addr": addr, "size": size})["data"]


def number(stream):
    byte = stream.read(1)[0]
    return byte if byte < 0x80 else byte - 0x80 + (number(stream) << 7)


def key_sites(data):
    """The address and the new bytes of each change. A key's sites have no flags and no calls."""
    stream, addr, new = io.BytesIO(data), 0, b""
    while stream.tell() < len(data):
        distance = number(stream)
        addr = (addr + (distance >> 1 ^ -(distance & 1))) % 2**64
        size = number(stream) // 2
        new = stream.read(2 * size)[size:] or new
        yield addr, new


def flip(ynl):
    SYSCTL.write_text("0")
    head = ynl.do("status", {})["head"]
    SYSCTL.write_text("1")
    records = read_from(ynl, head)
    end = next(r for r in records
               if r["info"]["type"] == "end" and r["op"]["info"]["pid"] == os.getpid())
    op = end["op"]["info"]
    records = [r for r in records if r["info"]["op"] == end["info"]["op"]]
    print("records:", *dict.fromkeys(r["info"]["type"] for r in records))
    print("op:", op["cause"], op["action"], end["op"]["subject"], "by this process")

    applied = [text(ynl, addr, len(new)) == new
               for r in records if "changes" in r for addr, new in key_sites(r["changes"])]
    if applied and applied == [True] * op["sites"]:
        print("changes: as many as sites, and now in the text")


def kernel(ynl):
    region = next(r for r in ynl.do("regions", {})["region"] if r["kind"] == "vmlinux")
    print("vmlinux:", region["addr"])
    data = ynl.do("table", {"object": region["object"], "table": "layout"})["data"]
    types = set()
    while data:
        size, kind = struct.unpack_from("HB", data)
        types.add(ynl.consts["entry-type"].entries_by_val[kind].name)
        data = data[size:]
    print("layout:", *sorted(types))


def module(ynl):
    head = ynl.do("status", {})["head"]
    subprocess.run(["insmod", f"{os.environ['KTEXT_MODULES']}/ktext_small.ko"], check=True)
    try:
        birth = next(r for r in read_from(ynl, head)
                     if r["info"]["type"] == "birth" and "image" in r
                     and not r["region"].get("flags"))
        # A module's first bytes are padding or an entry that nothing patches later.
        image = ynl.do("image", {"cursor": birth["image"], "size": 4})["data"]
        if image == text(ynl, int(birth["region"]["map-addr"], 16), 4):
            print("image: equal to its text")
    finally:
        subprocess.run(["rmmod", "ktext_small"], check=True)


def listen(ynl, head):
    """The library can only subscribe on a socket that has sent nothing."""
    ynl.ntf_subscribe("more")
    SYSCTL.write_text("0")
    while not any(message["msg"]["head"] > head for message in ynl.async_msg_queue):
        select.select([ynl.sock], [], [])
        ynl.check_ntf()
    print("more: head moved")


def main():
    ynl = YnlFamily(sys.argv[1], "")
    flip(ynl)
    kernel(ynl)
    module(ynl)
    instance = ynl.do("announce", {})["instance"]
    read_from(ynl, ynl.do("status", {})["seq"])
    try:
        ynl.do("status", {"instance": instance ^ 1})
    except NlError as error:
        print("stale instance:", errno.errorcode[-error.nl_msg.error])
    listen(YnlFamily(sys.argv[1], ""), ynl.do("status", {})["head"])


main()
