#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: story_of.py REPORT

Prints a story for moments_tool in which a real report from x86 makes sense. It has the report's
functions with their sizes, and a module that was unloaded from the addresses at MODULE.
"""

import re
import sys

TEXT, MODULE = 0xffffffff9a000000, 0xffffffffc0400000

with open(sys.argv[1], encoding="utf-8") as file:
    report = file.read()
pc = re.search(r"RIP: 0010:([\w.]+)\+0x(\w+).*\n.*Code: (.*)", report)
gone = re.search(r"last unloaded: (\w+)", report)[1]
fetched = "Unable" in pc[3]
owners = {"": {}}
for name, size, module in re.findall(r"([\w.]+)\+0x\w+/0x(\w+)(?: \[(\w+)\])?", report):
    if not fetched or name != pc[1]:
        owners.setdefault(module, {})[name] = int(size, 16)

print(f"clock 1769868184\nlogclock 300\nsection 1 {TEXT} {1 << 20} .text")
for number, (module, functions) in enumerate(owners.items(), 1):
    start = addr = MODULE + (number << 20) if module else TEXT
    for name, size in {"first": 64, **functions, "last": 64}.items():
        print(f"symbol {number} {addr} {name}")
        if name == pc[1]:
            # A stray write has put ud2 where the function had begun with endbr64.
            code = re.sub("[ <>]", "", pc[3].replace("<0f> 0b 1e fa", "<f3> 0f 1e fa"))
            snapshot = f"snapshot {addr + int(pc[2], 16) - 42} {code}"
        addr += size
    print(f"old {number} {'module' if module else 'vmlinux'} 0 {start} {addr - start} {number} 0",
          module or "vmlinux")
print("" if fetched else snapshot)
print(f"""memory 2 {MODULE - 0x20000} {0x20000} core
listed
hooks_listed
op module {gone}
birth 9 module 0 {MODULE} 512 9 0 {gone} c3
symbol 9 {MODULE + 0x40} culprit_hrtimer
symbol 9 {MODULE + 0x160} culprit_callback
memory 9 {MODULE + 0x2000} 4096 core
data 9 {MODULE + 0x2400} 32 client
op module {gone}
death 9""")
print("op static_key idle\n" * 20)
