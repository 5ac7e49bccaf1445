#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Compare what ktext says is attached with the kernel's own lists.

usage: attachments.py [KTEXTCTL-OPTION]...

As a program, it prints each difference between the running kernel and the history that the
options name, and exits with 1 if there is any.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

TRACING = Path("/sys/kernel/tracing")
CANNOT_TELL = 3
TRAMPOLINE_KINDS = {"trace_fentry": "fentry", "trace_fexit": "fexit", "modify_return": "fmod_ret",
                    "lsm_mac": "lsm"}


def output(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def ktextctl(*args, may_doubt=False):
    """An answer that is not certain raises an error, unless it may be so."""
    done = subprocess.run(["ktextctl", *args, "-j"], text=True, stdout=subprocess.PIPE)
    if not (may_doubt and done.returncode == CANNOT_TELL):
        done.check_returncode()
    return [json.loads(line) for line in done.stdout.splitlines()]


def bpftool(*args):
    return json.loads(output("bpftool", "-j", *args))


def kernel_programs():
    """Each attached program by name, with its kind where its link tells that."""
    programs = {program["id"]: program for program in bpftool("prog")}
    found = set()
    for link in bpftool("link"):
        kind = "fprobe" if link["type"] == "kprobe_multi" else ""
        if link["type"] == "tracing":
            kind = ("freplace" if link["prog_type"] == "ext" else
                    TRAMPOLINE_KINDS[link["attach_type"]])
        if link["prog_id"] in programs:
            found.add((link["prog_id"], kind))
    return Counter((programs[id]["name"], kind) for id, kind in found)


def kernel_view():
    view = {"programs": kernel_programs(), "functions": {}, "kprobes": Counter(), "sites": set()}
    for line in (TRACING / "enabled_functions").read_text().splitlines():
        if match := re.match(r"(\S+)(?: \[\S+\])? \((\d+)\)", line):
            view["functions"][match[1]] = int(match[2])
    for line in Path("/sys/kernel/debug/kprobes/list").read_text().splitlines():
        addr, kind = line.split()[:2]
        if "[DISABLED]" not in line and "[GONE]" not in line:
            view["kprobes"][int(addr, 16), "kretprobe" if kind == "r" else "kprobe"] += 1
            if "[FTRACE]" in line:
                view["sites"].add(int(addr, 16))
    view["livepatches"] = {
        (path.parts[-3], path.name.split(",")[0])
        for path in Path("/sys/kernel/livepatch").glob("*/*/*,*")
        if (path.parent / "patched").read_text() == "1\n"}
    view["loaded"] = {program["id"] for program in bpftool("prog")}
    view["events"] = set((TRACING / "set_event").read_text().split())
    # Reading all of kallsyms takes seconds under emulation, and grep is quicker at it.
    view["regions"] = {}
    for line in subprocess.run(["grep", "-F", "-e", "\t[bpf]", "-e", "\t[__builtin__ftrace]",
                                "/proc/kallsyms"],
                               text=True, capture_output=True).stdout.split("\n"):
        if line and "__cfi_" not in line:
            view["regions"][int(line.split()[0], 16)] = line.split()[2]
    view["modules"] = {line.split()[0] for line in Path("/proc/modules").read_text().splitlines()}
    return view


def users_of_functions(attachments, sites):
    """For each function, the ftrace_ops that should be on it."""
    users = {}
    for attachment in attachments:
        kind = attachment["kind"]
        if kind in ("kprobe", "kretprobe"):
            user = "kprobes" if int(attachment["addr"], 16) in sites else None
        elif kind in TRAMPOLINE_KINDS.values():
            user = "trampoline"
        else:
            user = {"ftrace": attachment["id"], "fprobe": f"fprobe {attachment['id']}",
                    "livepatch": kind}.get(kind)
        for function in attachment.get("functions", []) if user else []:
            users.setdefault(function, set()).add(user)
    return users


def attachment_differences(kernel, attachments):
    users = users_of_functions(attachments, kernel["sites"])
    for function in users.keys() | kernel["functions"].keys():
        ours, count = users.get(function, ()), kernel["functions"].get(function, 0)
        # Whether fprobes share an ftrace_ops depends on the kernel.
        sharing = max(sum(str(user).startswith("fprobe") for user in ours) - 1, 0)
        if not len(ours) - sharing <= count <= len(ours):
            yield f"{function}: ftrace has {count} users, and ktext has {ours}"

    loaded = {a["program"] for a in attachments if a["program"]}
    if loaded != kernel["loaded"]:
        yield f"loaded programs: these are in only one of the lists: {loaded ^ kernel['loaded']}"
    attachments = [a for a in attachments if a["kind"] != "bpf"]
    names = {name for name, _ in kernel["programs"]}
    told = {kind for _, kind in kernel["programs"]} | set(TRAMPOLINE_KINDS.values()) | {"freplace"}
    ours = {
        "kprobes": Counter((int(a["addr"], 16), a["kind"]) for a in attachments
                           if a["kind"] in ("kprobe", "kretprobe")),
        "programs": Counter((a["handler"], a["kind"] if a["kind"] in told else "")
                            for a in attachments
                            if a["handler"] in names or a["kind"] in told - {"fprobe"}),
        "livepatches": {(a["module"], a["target"]) for a in attachments
                        if a["kind"] == "livepatch"},
        "events": {a["handler"] for a in attachments if a["kind"] != "fprobe"
                   and ":" in a["handler"]},
    }
    # An fprobe event may be attached before it is switched on.
    ours["events"] |= {a["handler"] for a in attachments} & kernel["events"]
    for name, value in ours.items():
        if value != kernel[name]:
            yield f"{name}: the kernel has {kernel[name]}, and ktext has {value}"


def region_differences(kernel, regions):
    ours = {int(region["addr"], 16): region["name"] for region in regions
            if region["kind"] in ("bpf", "ftrace") and not region["container"]}
    for addr in kernel["regions"].keys() - ours.keys():
        yield f"kallsyms has {kernel['regions'][addr]} at {addr:x}, and ktext has nothing"
    modules = {region["name"] for region in regions if region["kind"] == "module"}
    if modules != kernel["modules"]:
        yield f"modules: these are in only one of the lists: {modules ^ kernel['modules']}"


def unlisted_regions(kernel, regions):
    """The kernel frees code some time after its symbol, so this holds only once it is idle.

    A classic filter never has a symbol, and the kernel makes one of its own at boot.
    """
    return [region["name"] for region in regions
            if region["kind"] in ("bpf", "ftrace") and not region["container"]
            and int(region["addr"], 16) not in kernel["regions"]
            and (region["name"], region["born_ns"]) != ("classic_filter", None)]


def differences(kernel, *options, may_doubt=False):
    regions = ktextctl("regions", *options, *([] if "--at" in options else ["--at", "end"]))
    attachments = ktextctl("hooks", "--own", *options, may_doubt=may_doubt)
    return [*attachment_differences(kernel, attachments), *region_differences(kernel, regions)]


def main():
    kernel = kernel_view()
    found = differences(kernel, *sys.argv[1:])
    regions = ktextctl("regions", "--at", "end", *sys.argv[1:])
    found += [f"{name} lives on" for name in unlisted_regions(kernel, regions)]
    print(*found, sep="\n", end="\n" if found else "")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
