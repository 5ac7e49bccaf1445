#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: judge.py FOLDER NAME MODULES <"perf script -F comm,pid,ip,sym"

Says what each kernel sample should be called without asking ktext, and counts those that are
not. It has sysfs and the symbols of each .ko, kallsyms, and for a filter the sampled task.
"""

import bisect
import collections
import functools
import json
import re
import subprocess
import sys
from pathlib import Path

PAGE = 4096
folder, name, modules = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])


def read_kallsyms(path):
    names = collections.defaultdict(set)
    for line in path.read_text().splitlines():
        addr, kind, symbol, *owner = line.split()
        if kind in "tTwW":
            names[int(addr, 16)].add((symbol, "".join(owner)))
    return names


def module_functions():
    """Each as its module, its start, its end and its name."""
    for line in (folder / f"{name}.modules").read_text().splitlines():
        module, section, base = re.match(r"/sys/module/(\w+)/sections/(.*):(.*)", line).groups()
        table = subprocess.check_output(["objdump", "-t", modules / f"{module}.ko"], text=True)
        for offset, size, symbol in re.findall(
                rf"(?m)^(\w+) .*F {re.escape(section)}\s+(\w+) (\S+)$", table):
            start = int(base, 16) + int(offset, 16)
            yield module, start, start + int(size, 16), symbol


def module_stubs():
    """arm64's, each as its start, its end and its section. ftrace has two, of 12 bytes."""
    sections = sorted((int(base, 16), section) for section, base in
                      re.findall(r"(?m)/sections/(.*):(.*)$", (folder / "sections").read_text()))
    for (start, section), (end, _) in zip(sections, sections[1:]):
        if section == ".plt":
            yield start, end, section
        elif section == ".text.ftrace_trampoline":
            yield start, min(end, start + 24), section


functions = list(module_functions())
stubs = list(module_stubs())
lasting = read_kallsyms(folder / "kallsyms")
bpf = read_kallsyms(folder / f"{name}.bpf")
starts = sorted(lasting)
extents = {}
for start in starts:
    for _, owner in lasting[start]:
        extents[owner] = extents.get(owner, (start,))[0], (start // PAGE + 1) * PAGE
extents[""] = extents["[__builtin__ftrace]"] = 0, 0
text = [int(re.search(rf"(?m)^(\w+) . {edge}$", (folder / "kallsyms").read_text())[1], 16)
        for edge in ("_stext", "_etext")]


@functools.cache
def truth(comm, pid, addr):
    """The kind of code, and the names that are right for it."""
    at = starts[bisect.bisect(starts, addr) - 1]
    names = {symbol for symbol, _ in lasting[at]}
    owners = {owner for _, owner in lasting[at]}
    if text[0] <= addr < text[1]:
        return "vmlinux", names
    for module, start, end, symbol in functions:
        if comm == module and start <= addr < end:
            return module, {symbol}
    for start, end, section in stubs:
        if start <= addr < end:
            return "stubs", {section}
    # kallsyms has one name for all of ftrace's trampolines. ktext's own are told apart.
    if "ftrace_trampoline" in names and addr - at < PAGE:
        return "ftrace", names | {f"ktext_tramp_{job}" for job in ("text_poke", "cause")}
    if any(extents[owner][0] <= addr < extents[owner][1] for owner in owners - {"[bpf]"}):
        return "module", names
    if comm == "fentry" and (start := max((at for at in bpf if at <= addr), default=None)):
        symbol = next(iter(bpf[start]))[0]
        return "trampoline" if "trampoline" in symbol else "program", {symbol}
    if comm in ("seccomp", "socket"):
        return comm, {f"{comm if comm == 'seccomp' else 'socket_filter'}:{comm}[{pid}]"}
    return "other", set()


counts = collections.Counter()
for line in sys.stdin:
    match = re.match(r"\s*(.*?)\s+(\d+)\s+(ffff[0-9a-f]{12}) (.*)", line)
    if not match:
        continue
    comm, pid, addr, symbol = match.groups()
    kind, right = truth(comm, pid, int(addr, 16))
    counts[kind] += 1
    if symbol == "[unknown]" or (right and symbol not in right):
        counts["wrong"] += 1
        print(f"{line.strip()}: should be {' or '.join(sorted(right))}", file=sys.stderr)
pages = [{start // PAGE for module, start, _, _ in functions if module.endswith(letter)}
         for letter in "ab"]
counts["shared"] = len(pages[0] & pages[1])
print(json.dumps({"wrong": 0, **counts}))
