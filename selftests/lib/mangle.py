#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: mangle.py ROUNDS LOG ARG...

Does to LOG what happens to logs on their way into a bug report, from fixed seeds, and has
"ktextctl explain ARG..." read each result. It must give the answer that LOG gets, or say that it
cannot tell, or refuse with a reason. What loses nothing must give that answer. A last line with
the kernel's offset is always kept, so that the rest is not doubted for being of another boot.
"""

import json
import random
import re
import subprocess
import sys
import textwrap

SUSPECT = ("why", "module", "op")
STAMP = re.compile(r"\[ *(\d+)\.(\d+)\] ")
PREFIXES = ["> ", ">> ", "<4>", "# ", "kern  :warn  : ", "2026-01-31T14:05:00.1234567Z ", "\t",
            "web-7 kernel: ", "12:", "console.log:", "[qemu] ", "\x1b[31m"]


def prefix(lines, rng):
    text = rng.choice(PREFIXES)
    return [text + line for line in lines]


def as_kmsg(lines, rng):
    start = rng.choice(["", "6.12.1-amd64,"])
    return [STAMP.sub(rf"{start}4,{n},\1\2,-;", line, 1) for n, line in enumerate(lines)]


def wrap_in_terminal(lines, rng):
    width = rng.randrange(60, 140)
    return [line[at:at + width] for line in lines for at in range(0, len(line), width)]


def wrap_in_mail(lines, rng):
    width = rng.randrange(60, 100)
    return [part for line in lines for part in textwrap.wrap(
        line, width, break_long_words=False, break_on_hyphens=False)]


def cut_head(lines, rng):
    return lines[rng.randrange(len(lines)):]


def cut_tail(lines, rng):
    text = "\n".join(lines)
    return text[:rng.randrange(len(text) + 1)].split("\n")


def cut_columns(lines, rng):
    width = rng.randrange(30, 140)
    return [line[:width] for line in lines]


def cut_middle(lines, rng):
    start = rng.randrange(len(lines))
    return lines[:start] + ["[...]"] + lines[start + rng.randrange(1, 20):]


def swap_halves(lines, rng):
    at = rng.randrange(len(lines))
    return lines[at:] + lines[:at]


def shuffle_some(lines, rng):
    start = rng.randrange(len(lines))
    part = lines[start:start + rng.randrange(2, 12)]
    return lines[:start] + rng.sample(part, len(part)) + lines[start + len(part):]


def reverse(lines, _):
    return lines[::-1]


HARMLESS = [prefix, as_kmsg, wrap_in_terminal, wrap_in_mail]
HARMFUL = [cut_head, cut_tail, cut_columns, cut_middle, swap_halves, shuffle_some, reverse]


def explain(lines):
    """Returns the status, the answers that are certain, the number of others, and the messages."""
    done = subprocess.run(["ktextctl", "explain", "-j", *sys.argv[3:], "-"], check=False, text=True,
                          input="\n".join(lines) + "\n", capture_output=True)
    rows = [json.loads(row) for row in done.stdout.splitlines()]
    answers = [(row["involved"], *(row["involved"] and after[key] for key in SUSPECT))
               for row, after in zip(rows, rows[1:] + [{}])
               if row["type"] == "fault" and row["certain"]]
    others = sum(row["type"] == "fault" for row in rows) - len(answers)
    return done.returncode, set(answers), others, done.stderr


def main():
    with open(sys.argv[2], encoding="utf-8") as file:
        *whole, tie = file.read().splitlines()
    status, clean, _, messages = explain([*whole, tie])
    if status or len(clean) != 1:
        sys.exit(f"the log itself gives {clean}, and status {status}: {messages}")
    counts = {0: 0, 2: 0, 3: 0}
    for seed in range(int(sys.argv[1])):
        rng = random.Random(seed)
        steps = rng.sample(HARMFUL, rng.randrange(3))
        steps += rng.sample(HARMLESS, rng.randrange(2) if steps else 1)
        lines = whole
        for step in steps:
            lines = step(lines, rng) or [""]
        status, answers, others, messages = explain([*lines, tie])
        sound = {0: answers and not others, 2: "ktextctl: " in messages, 3: others}.get(status)
        if not sound or answers - clean or (status and steps[0] in HARMLESS):
            print("\n".join([*lines, tie]), file=sys.stderr)
            sys.exit(f"seed {seed} ({', '.join(step.__name__ for step in steps)}): "
                     f"status {status} with {answers}, not {clean}: {messages}")
        counts[status] += 1
    print(f"{counts[0]} clean, {counts[3]} cannot tell, {counts[2]} refused: {clean.pop()}")


main()
