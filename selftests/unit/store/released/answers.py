#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: answers.py write KTEXTCTL SAMPLE >ANSWERS
       answers.py check KTEXTCTL SAMPLE <ANSWERS

ANSWERS has a line of JSON for each question: its arguments, its exit status and the objects that
it printed. "check" asks again. Today's answer may have more fields, and objects of more types.
"""

import json
import subprocess
import sys

VIEWS = ["ops", "changes", "regions", "attachments"]

# (type, field): why today's value may differ from the released one.
CORRECTED = {}


def ask(ktextctl, sample, args):
    result = subprocess.run([ktextctl, args[0], "-j", "-i", sample, *args[1:]], text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=False)
    return {"args": args, "status": result.returncode,
            "objects": [json.loads(line) for line in result.stdout.splitlines()]}


def questions(find):
    yield from (line.split() for line in [
        "status", "query --changes --stack", "query --time wall -n 3", "regions", "hooks --all",
        "query --symbol ktext_fixture_* --not --cause kprobe", "diff", "verify",
        "sites --keys --list ktext_*", "sites --calls --list ktext_*",
        "stat --by subject", "stat --by cause", "stat --by task", "stat --by cpu"])
    yield from (["query", "--sql", f"SELECT * FROM {view}"] for view in VIEWS)
    regions = [region for region in find("regions") if region["type"] == "region"]
    for op in find("query"):
        at = ["--at", f"op:{op['id']}"]
        if op["subject"] == "ktext_fixture_key":
            yield ["dis", *at, "ktext_fixture_branch"]
        for region in regions:
            if region["born_op"] == op["id"]:
                yield ["dis", *at, "--len", "48", region["addr"]]
                yield ["resolve", *at, region["addr"]]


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
    kinds = {item.get("type") for item in old["objects"]}
    objects = [item for item in new["objects"] if item.get("type") in kinds]
    if old["status"] != new["status"]:
        yield f"the exit status was {old['status']}, and is {new['status']}"
    if len(old["objects"]) != len(objects):
        yield f"there were {len(old['objects'])} objects, and are {len(objects)}"
    for number, (before, after) in enumerate(zip(old["objects"], objects), 1):
        yield from differences(before, after, before.get("type"), f"object {number}: ")


def main(verb, ktextctl, sample):
    if verb == "write":
        for args in questions(lambda command: ask(ktextctl, sample, [command])["objects"]):
            answer = ask(ktextctl, sample, args)
            if answer["objects"]:
                print(json.dumps(answer))
        return 0
    answers = [json.loads(line) for line in sys.stdin]
    found = [f"{' '.join(old['args'])}: {difference}" for old in answers
             for difference in list(compare(old, ask(ktextctl, sample, old["args"])))[:10]]
    print("\n".join(found) or f"{len(answers)} answers agree")
    return bool(found) or not answers


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
