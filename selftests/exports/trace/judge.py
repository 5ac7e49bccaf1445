#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: judge.py TRACE TIMES <"perf script --itrace=b --ns -F time,ip,addr"

Prints the cases whose branches perf has not decoded just as QEMU took them.
"""

import bisect
import json
import re
import sys
from pathlib import Path

cases, times = (json.loads(Path(path).read_text()) for path in sys.argv[1:])
starts = list(times.values())
found = [[] for _ in cases]
for line in sys.stdin:
    if match := re.match(r" *(\d+)\.(\d{9}): +(f{4}\w+) => +(f{4}\w+)", line):
        number = bisect.bisect(starts, int(match[1] + match[2])) - 1
        found[number].append([int(match[3], 16), int(match[4], 16)])
wrong = []
for (name, case), branches in zip(cases.items(), found):
    if branches != case["branches"]:
        same = next((i for i, (a, b) in enumerate(zip(branches, case["branches"])) if a != b),
                    min(len(branches), len(case["branches"])))
        print(f"{name}: wrong after {same} of {len(case['branches'])} branches, from "
              + " ".join(f"{a:x}>{b:x}" for a, b in case["branches"][max(same - 1, 0):same + 1]),
              file=sys.stderr)
        wrong.append(name)
print(*wrong)
