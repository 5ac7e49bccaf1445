#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: covers.py OLD NEW

Succeed if the JSON lines in NEW give all that those in OLD do. NEW may have more fields,
and objects of more types.
"""

import json
import sys

# (type, field): why today's value may differ from the released one, which was wrong.
CORRECTED = {}


def differences(old, new, kind, path):
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{path}.{key} is missing"
            elif (kind, key) not in CORRECTED:
                yield from differences(value, new[key], kind, f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new)):
            yield from differences(*pair, kind, f"{path}[{index}]")
    elif old != new or type(old) is not type(new):
        yield f"{path} was {json.dumps(old)}, and is {json.dumps(new)}"


def compare(old, new):
    # The last line is the exit status.
    if len(old) < 2 and old != [{"type": "exit", "status": 0}]:
        yield f"the release gave no answer: {old}"
    kinds = {line.get("type") for line in old}
    new = [line for line in new if line.get("type") in kinds]
    if len(old) != len(new):
        yield f"there were {len(old)} objects, and are {len(new)}"
    for number, (before, after) in enumerate(zip(old, new), 1):
        yield from differences(before, after, before.get("type"), f"line {number}: ")


def read(path):
    with open(path) as file:
        return [json.loads(line) for line in file]


found = list(compare(read(sys.argv[1]), read(sys.argv[2])))
print("\n".join(found[:20]))
sys.exit(bool(found))
