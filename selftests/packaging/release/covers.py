#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: covers.py LEAST OLD NEW

Succeed if the JSON lines in NEW give all that those in OLD do. NEW may have more fields,
and objects of more types. Each file ends with an object for the exit status. OLD must have
at least LEAST objects before that one, because two empty answers would prove nothing.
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


def compare(least, old, new):
    if len(old) <= least:
        yield f"the release gave only {len(old) - 1} objects"
    if old[-1]["status"] not in (0, 1):
        yield f"the release could not answer: its exit status is {old[-1]['status']}"
    kinds = {line.get("type") for line in old}
    new = [line for line in new if line.get("type") in kinds]
    if len(old) != len(new):
        yield f"there were {len(old)} objects, and are {len(new)}"
    for number, (before, after) in enumerate(zip(old, new), 1):
        yield from differences(before, after, before.get("type"), f"line {number}: ")


def read(path):
    with open(path) as file:
        return [json.loads(line) for line in file]


found = list(compare(int(sys.argv[1]), read(sys.argv[2]), read(sys.argv[3])))
print("\n".join(found[:20]))
sys.exit(bool(found))
