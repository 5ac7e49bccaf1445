# SPDX-License-Identifier: GPL-2.0
"""The exports of export_tool's recording. The argument is a folder that holds that tool."""

import os
import pathlib
import re
import sys

import readers
from readers import equal, must_fail, perf_code, perf_records, pprof, pprof_stacks, run

SLIDE = 0x1e400000
TEXT = 0xffffffff81000000 + SLIDE
MODULES = 0xffffffffc0000000 + SLIDE // 16
BUILD_ID = "0123456789abcdef0123456789abcdef01234567"
ODD_IN_TEXT = r'a"\\x0a\x1b[2J\xff<b>é'
ODD_IN_JSON = 'a"\\\n\x1b[2J\\xff<b>é'
FIRST_KEY = ("static_key update first_key", "update", "ask", "enter", "sysctl")


def pattern(size, salt):
    return bytes((i % 251 + salt) % 256 for i in range(size))


def record(name, *args):
    run("./export_tool", name, *map(str, args))
    return readers.Recording(name)


def tampered(path, old, new):
    data = pathlib.Path(path).read_bytes()
    assert old in data
    pathlib.Path("tampered").write_bytes(data.replace(old, new, 1))
    return "tampered"


def perf_order(recording, perf):
    def word(r):
        if r.kind == "TEXT_POKE":
            return "change" if r.old and r.new else "new" if r.new else "old"
        if r.kind == "KSYMBOL":
            return "unregister" if "flags 0x1" in r.text else "register"
        return r.kind.lower()

    words = " ".join(map(word, perf_records(perf, recording.perf)))
    equal(re.sub(r"( new| old)\1{3,}", r"\1...", words),
          "mmap2 new unregister change change change"
          " change register new old unregister"  # the socket filter
          " register new... change old... unregister"  # the module
          " register new change new"  # the trampoline
          " lost register new change")


def perf_images(recording, perf):
    records = perf_records(perf, recording.perf)
    assert any(r.kind == "KSYMBOL" and r.text.endswith(" socket_filter") for r in records)
    equal(perf_code(records, MODULES + 0x100040, "new"), b"\x55" * 131)
    equal(perf_code(records, MODULES, "new"), pattern(200001, 2))
    equal(perf_code(records, MODULES, "old"), pattern(200001, 2))
    equal([bytes(r.new) for r in records if len(r.new) == 300], [pattern(300, 3), pattern(300, 4)])
    equal(perf_code(records, MODULES + 0x200000, "new"), pattern(100, 5))


def perf_maps(recording, perf):
    kernel, = [r.text for r in perf_records(perf, recording.perf) if r.kind == "MMAP2"]
    equal(kernel, f"-1/-1: [{TEXT:#x}(0x5000) @ {TEXT:#x} <{BUILD_ID}>]: r-xp "
                  "[kernel.kallsyms]_text")
    assert f"{BUILD_ID} [kernel.kallsyms]" in run(perf, "buildid-list", "-i", recording.perf).stdout
    assert "6.12.0-made-up" in run(perf, "script", "--header-only", "-i", recording.perf).stdout


def perf_applies_code(recording, perf):
    """perf names a patch in the trampoline, at the module's old address, and keeps its bytes."""
    change, = [r for r in perf_records(perf, recording.perf)
               if r.old and r.new and r.addr == MODULES + 8]
    assert f"{ODD_IN_TEXT}+0x8 " in change.text, change
    log = readers.perf_script(perf, recording.perf, "-v").stderr
    failed = {int(addr, 16) for addr in re.findall(r"Failed to .* text poke .*0x(\w+)", log)}
    # There is no vmlinux to write to.
    assert TEXT + 0x4000 in failed, log
    equal(failed & {MODULES, MODULES + 8, MODULES + 0x200000}, set())


def perf_tasks_and_gap(recording, perf):
    records = perf_records(perf, recording.perf)
    equal([(r.comm, r.pid) for r in records[3:6]],
          [("sysctl", 10), (ODD_IN_TEXT, 20), ("sysctl", 10)])
    equal([(r.text, r.time) for r in records if r.kind == "LOST"],
          [("lost 7", recording.gaps[0]["since_ns"])])


def pprof_names(recording):
    stacks = pprof_stacks(recording.pprof, "cross_calls")
    equal(stacks[FIRST_KEY], 9)
    equal(stacks[(f"static_key update {ODD_IN_TEXT}", *FIRST_KEY[1:-1], ODD_IN_TEXT)], 18)
    assert ("static_call update big_call", "big_flip", "enter") in {s[:3] for s in stacks}, stacks
    equal(pprof_stacks(record("unmoved", 0).pprof, "cross_calls"), stacks)
    equal(list(pprof_stacks(recording.pprof, "sites", "-tagfocus=subject=first_key")), [FIRST_KEY])


def pprof_mappings(recording):
    equal(pprof("-raw", recording.pprof).split("Mappings\n")[1].splitlines(), [
        f"1: {TEXT:#x}/{TEXT + 0x5000:#x}/0x0 [kernel.kallsyms]_text {BUILD_ID} [FN]",
        f"2: {MODULES:#x}/{MODULES + 0x1000:#x}/0x0 [big] feedface{1:032} [FN]",
        f"3: {MODULES + 0x1000:#x}/{MODULES + 200001:#x}/0x0 [big]  [FN]"])


def link_vmlinux(path, build_id):
    """The recorded kernel's layout, under names that the profile does not hold."""
    lines = [".globl _text, _stext", "_text: _stext: nop"]
    for page, name in enumerate(["elf_enter", "elf_ask", "elf_update"], 1):
        lines += [f".org {page * 4096}; .type {name}, @function; .size {name}, 4096",
                  f"{name}:" + " nop;" * 4096]
    pathlib.Path("kernel.s").write_text("\n".join(lines) + "\n")
    run("as", "-g", "-o", "kernel.o", "kernel.s")
    run("ld", "-n", "-e", "_text", "-Ttext=0xffffffff81000000", f"--build-id=0x{build_id}",
        "--section-start=.note.gnu.build-id=0xffffffff82000000", "-o", path, "kernel.o")


def pprof_symbolises(recording):
    link_vmlinux("vmlinux", BUILD_ID)
    text = pprof("-traces", "-lines", "-symbolize=force", "-tagfocus=subject=first_key",
                 "vmlinux", recording.pprof)
    equal(re.findall(r"(\w+) \S*kernel.s:(\d+)", text),
          [("elf_update", "8"), ("elf_ask", "6"), ("elf_enter", "4")])

    link_vmlinux("vmlinux-other", BUILD_ID[::-1])
    result = run(os.environ["PPROF"], "-top", "-symbolize=force", "vmlinux-other", recording.pprof)
    assert "build ID mismatch" in result.stderr and "elf_" not in result.stdout, result


def pprof_gap(recording):
    equal(+pprof_stacks(recording.pprof, "lost"), {("[gap]",): 7})
    assert "7 records lost in 1 gap" in pprof("-top", recording.pprof)


def timeline_rows(recording):
    document, slices = readers.timeline(recording.perfetto)
    names = {e["tid"]: e["args"]["name"] for e in document["traceEvents"]
             if e["name"] == "thread_name"}
    equal({s["args"]["comm"] for s in slices if s["args"].get("tid") == 20}, {ODD_IN_JSON})
    equal({names[s["tid"]] for s in slices if s["cat"] == "cross_call"},
          {"CPU 1", "CPU 2", "CPU 3 isolated"})
    gap = recording.gaps[0]
    equal([(s["start"], s["end"], s["args"]["lost"]) for s in slices if s["cat"] == "gap"],
          [(gap["since_ns"], gap["until_ns"], 7)])
    equal(document["otherData"]["caveats"], ["incomplete: 7 records lost in 1 gap"])


def planted_faults(recording, longer):
    must_fail(readers.check_perf_changes, recording, "perf",
              tampered(recording.perf, b"\x90\x90\xeb\xeb", b"\x90\x90\xeb\xea"))
    must_fail(readers.check_pprof_totals, recording, longer.pprof)
    must_fail(readers.check_timeline, recording,
              tampered(recording.perfetto, b'"dur":5.000', b'"dur":5.001'))


def main():
    os.chdir(sys.argv[1])
    recording = record("moved", SLIDE)
    # Enough for several of perf's rounds, and to flush the compressor.
    longer = record("longer", SLIDE, 25000)
    cases = []
    for perf in readers.PERFS:
        version = run(perf, "--version").stdout.strip()
        cases += [(f"{version}: {name}", check, subject, perf) for name, check, subject in [
            ("every change, as in query", readers.check_perf_changes, recording),
            ("every change of a long recording", readers.check_perf_changes, longer),
            ("symbols and code come and go in the kernel's order", perf_order, recording),
            ("images are whole, however large", perf_images, recording),
            ("the kernel's map and build ID", perf_maps, recording),
            ("generated code is applied", perf_applies_code, recording),
            ("tasks and the gap", perf_tasks_and_gap, recording)]]
    return readers.tap(cases + [
        ("pprof: totals as in stat", readers.check_pprof_totals, recording),
        ("pprof: totals of a long recording", readers.check_pprof_totals, longer),
        ("pprof: names, wherever the kernel was", pprof_names, recording),
        ("pprof: mappings", pprof_mappings, recording),
        ("pprof: symbolises against a vmlinux under KASLR", pprof_symbolises, recording),
        ("pprof: the gap", pprof_gap, recording),
        ("timeline: operations, hits and regions", readers.check_timeline, recording),
        ("timeline: rows and the gap", timeline_rows, recording),
        ("each comparison notices a planted fault", planted_faults, recording, longer)])


sys.exit(main())
