#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: frames.py BEFORE AFTER

Compares two outputs of "perf script -F ip,sym,srcline" of one profile. It counts the kernel's
frames, those that had a source line, and those that have lost their name, their line or a
function that was inlined there.
"""

import json
import re
import sys


def frames(path):
    """Each address in turn, with the names and the lines that are shown for it."""
    found = []
    with open(path) as file:
        for line in file:
            if match := re.match(r"\s*([0-9a-f]+) (.*?)( \(inlined\))?$", line):
                if not found or found[-1]["done"] or found[-1]["addr"] != match[1]:
                    found.append({"addr": match[1], "names": [], "lines": []})
                found[-1]["done"] = not match[3]
                found[-1]["names"] += [match[2]] if match[2] != "[unknown]" else []
            elif match := re.match(r"  (\S+:[1-9]\d*)( \(inlined\))?$", line):
                found[-1]["lines"].append(match[1])
                found[-1]["done"] = not match[2]
    return [frame for frame in found if re.fullmatch(r"ffff\w{12}", frame["addr"])]


counts = {"frames": 0, "named": 0, "with_line": 0, "lost": 0}
for before, after in zip(frames(sys.argv[1]), frames(sys.argv[2]), strict=True):
    assert before["addr"] == after["addr"], (before, after)
    counts["frames"] += 1
    counts["named"] += bool(before["names"])
    counts["with_line"] += bool(before["lines"])
    if len(after["names"]) < len(before["names"]) or (
            before["lines"] and before["lines"] != after["lines"]):
        counts["lost"] += 1
        print(before, after, file=sys.stderr)
print(json.dumps(counts))
