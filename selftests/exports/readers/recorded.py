# SPDX-License-Identifier: GPL-2.0
"""The exports of what export_boots_test.sh recorded. The arguments are the two guests' folders."""

import pathlib
import subprocess
import sys

import readers
from readers import equal, must_fail, perf_records, pprof, pprof_stacks

FLIP = "static_key enable sched_schedstats"


def text_address(boot):
    return int(pathlib.Path(boot, "text").read_text().split()[0], 16)


def arch_of(recording):
    return recording.ask("status")[0]["arch"]


def perf_has_code(recording, perf):
    """The last region of each kind to be born has its bytes, as dis gives them."""
    records = perf_records(perf, recording.perf)
    regions = [r for r in recording.ask("regions") if r["type"] == "region" and r["born_ns"]]
    for kind in ("bpf", "module", "kprobe" if arch_of(recording) == "arm64" else "ftrace"):
        region = max((r for r in regions if r["kind"] == kind), key=lambda r: r["born_ns"])
        code = subprocess.check_output(
            ["ktextctl", "dis", "-i", recording.path, "--raw", "--len", str(region["size"]),
             "--at", "%d.%09d" % divmod(region["born_ns"], 10**9), region["addr"]])
        equal(len(code), region["size"])
        since = [r for r in records if r.time >= region["born_ns"]]
        equal(readers.perf_code(since, int(region["addr"], 16), "new"), code)


def flip_stacks(recording):
    stacks = pprof_stacks(recording.pprof, "sites")
    return {stack: count for stack, count in stacks.items() if stack[0] == FLIP}


def check_whole_stack(recording, stack):
    """The flip's stack reaches from the sysctl's handler to the entry of the system call."""
    entry = "do_el0_svc" if arch_of(recording) == "arm64" else "do_syscall_64"
    assert "sysctl_schedstats" in stack and entry in stack, stack


def pprof_names(boots, recordings):
    assert text_address(boots[0]) != text_address(boots[1]), "KASLR did not move the kernel"
    flips = []
    for boot, recording in zip(boots, recordings):
        assert f"\n1: {text_address(boot):#x}/" in pprof("-raw", recording.pprof)
        flips.append(flip_stacks(recording))
    equal(flips[0], flips[1])
    stack, = flips[0]
    check_whole_stack(recordings[0], stack)


def planted_stacks(recording):
    stack, = flip_stacks(recording)
    must_fail(check_whole_stack, recording, stack[:stack.index("ksys_write") + 1])
    must_fail(check_whole_stack, recording, stack[stack.index("sysctl_schedstats") + 1:])


def pprof_module_mapping(boot, recording):
    """The fixture's .text has the place and the build ID that sysfs gave."""
    lines = pathlib.Path(boot, "sections").read_text().splitlines()
    sections = {pathlib.Path(path).name: int(addr, 16)
                for path, addr in (line.split(":") for line in lines)}
    start = sections[".text"]
    region, = (r for r in recording.ask("regions", "--at", "end", hex(start))
               if r["type"] == "region" and r["name"] == "ktext_fixture")
    limit = min(int(region["addr"], 16) + region["size"],
                *(addr for addr in sections.values() if addr > start))
    build_id = pathlib.Path(boot, "build-id").read_bytes()[16:].hex()
    mappings = pprof("-raw", recording.pprof).split("Mappings\n")[1]
    assert f" {start:#x}/{limit:#x}/0x0 [ktext_fixture] {build_id} " in mappings, mappings


def live_exports(boot, recording):
    """Without -i, the same changes and costs come from the module's own history."""
    def changes(path):
        return {(r.time, r.addr, bytes(r.old), bytes(r.new))
                for r in perf_records("perf", path) if r.old and r.new}

    equal(changes(recording.perf) - changes(f"{boot}/live.perf"), set())
    equal(pprof_stacks(recording.pprof, "sites") - pprof_stacks(f"{boot}/live.pprof", "sites"), {})


def main():
    boots = sys.argv[1:]
    recordings = [readers.Recording(f"{boot}/run.ktext") for boot in boots]
    cases = []
    for perf, recording in zip(readers.PERFS, recordings):
        version = readers.run(perf, "--version").stdout.strip()
        cases += [
            (f"{version}: every change, as in query", readers.check_perf_changes, recording, perf),
            (f"{version}: a filter's, a module's and a trampoline's code", perf_has_code,
             recording, perf)]
    return readers.tap(cases + [
        ("pprof: totals as in stat", readers.check_pprof_totals, recordings[0]),
        ("pprof: the same names for two KASLR boots", pprof_names, boots, recordings),
        ("pprof: a stack that is cut at either end is noticed", planted_stacks, recordings[0]),
        ("pprof: a module's mapping", pprof_module_mapping, boots[0], recordings[0]),
        ("timeline: operations, hits and regions", readers.check_timeline, recordings[0]),
        ("the running kernel exports like a recording", live_exports, boots[0], recordings[0])])


sys.exit(main())
