# SPDX-License-Identifier: GPL-2.0
"""Step a guest through generated code, and judge what "ktextctl resolve" says of it.

The truth owes nothing to ktextctl's analysis. It is a shadow stack, which grows
when the CPU is seen to execute a call, and shrinks when the stack pointer passes
a return address.
"""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from stub import Registers, Stub

STEP_LIMIT = 10_000
RET, LEAVE, POP_RBP, JMP = 0xC3, 0xC9, 0x5D, 0xE9


class Call(NamedTuple):
    slot: int  # where its return address is
    fp: int  # the caller's frame pointer


class Region(NamedTuple):
    start: int
    size: int
    kind: str


@dataclass(frozen=True)
class Frame:
    base: str
    offset: int
    fp_offset: int | None
    method: str = ""


@dataclass
class Sample:
    region: Region
    regs: Registers
    code: bytes  # 14 bytes, from the one before the pc on
    stack: bytes  # from the stack pointer to the return address
    truth: Call

    def confirms(self, frame: Frame) -> bool:
        base = self.regs.sp if frame.base == "sp" else self.regs.fp
        if frame.fp_offset is None:
            saved = self.regs.fp.to_bytes(8, "little")
        else:
            at = base + frame.fp_offset - self.regs.sp
            saved = self.stack[at:at + 8] if at >= 0 else b""
        return (base + frame.offset == self.truth.slot and
                saved == self.truth.fp.to_bytes(8, "little"))


def heuristic(sample: Sample) -> Frame:
    """The OpenTelemetry profiler's test for an epilogue, and else the frame pointer."""
    before, here, ahead = sample.code[0], sample.code[1], sample.code[2:]
    if here == POP_RBP and RET in ahead:
        return Frame("sp", 8, 0)
    if here == RET or (before in (LEAVE, POP_RBP) and RET in ahead):
        return Frame("sp", 0, None)
    return Frame("fp", 8, 0)


def is_call(code: bytes) -> bool:
    code = code.lstrip(bytes([0x2E, 0x3E, *range(0x40, 0x50)]))
    return code[0] == 0xE8 or (code[0] == 0xFF and code[1] >> 3 & 7 == 2)


def region_at(regions: list[Region], addr: int) -> Region | None:
    return next((region for region in regions if 0 <= addr - region.start < region.size), None)


def step_through(stub: Stub, regs: Registers, regions: list[Region]) -> Iterator[Sample]:
    """From the first instruction of a function until it has returned."""
    calls = [Call(regs.sp, regs.fp)]
    for _ in range(STEP_LIMIT):
        if region := region_at(regions, regs.pc):
            code = stub.read(regs.pc, 13)
            before = stub.read(regs.pc - 1, 1) if regs.pc % 4096 else b"\0"
            stack = stub.read(regs.sp, calls[-1].slot + 8 - regs.sp)
            yield Sample(region, regs, before + code, stack, calls[-1])
        last, regs = regs, stub.step()
        if regs.sp == last.sp - 8 and is_call(stub.read(last.pc, 8)):
            if not region or region_at(regions, regs.pc):
                calls.append(Call(regs.sp, regs.fp))
            else:  # A step takes milliseconds, and the kernel's own functions are long.
                regs = stub.run_to(int.from_bytes(stub.read(regs.sp, 8), "little"))
        calls = [call for call in calls if call.slot >= regs.sp]
        if not calls:
            return
    raise RuntimeError(f"no return after {STEP_LIMIT} steps")


def kind_of(region: dict) -> str:
    name = region["name"] or ""
    if region["kind"] == "ftrace":
        return "ftrace trampoline"
    return "BPF trampoline" if name.startswith("bpf_trampoline") else "BPF program"


def collect(share: Path) -> list[Sample]:
    listed = map(json.loads, (share / "regions.json").read_text().splitlines())
    regions = [Region(int(r["addr"], 16), r["size"], kind_of(r)) for r in listed
               if r["type"] == "region" and r["kind"] in ("bpf", "ftrace")
               and not r["container"]]
    symbols = {name: int(addr, 16) for addr, _, name in
               map(str.split, (share / "symbols").read_text().splitlines())}
    end = symbols["__x64_sys_getsid"]

    stub = Stub(str(share / "gdb"))
    for addr in [*symbols.values(), *(r.start for r in regions if r.kind == "BPF program")]:
        stub.break_at(addr)
    (share / "go").touch()
    samples: list[Sample] = []
    while (regs := stub.resume()).pc != end:
        samples.extend(step_through(stub, regs, regions))
    stub.detach()
    return samples


def await_guest(pid: int, done: Callable[[], bool]) -> None:
    while not done():
        os.kill(pid, 0)
        time.sleep(0.1)


def resolve(share: Path, pid: int, samples: list[Sample]) -> list[Frame | None]:
    op = json.loads((share / "last-op").read_text().splitlines()[-1])["id"]
    (share / "samples").write_text("".join(f"op:{op} {s.regs.pc:#x}\n" for s in samples))
    (share / "asked").touch()
    await_guest(pid, (share / "answered").exists)
    answers = [json.loads(line) for line in (share / "answers").read_text().splitlines()]
    frames = [a["frame"] for a in answers if a["type"] == "address"]
    if len(frames) != len(samples):
        raise RuntimeError(f"{len(frames)} answers for {len(samples)} samples")
    return [f and Frame(f["base"], f["offset"], f["fp_offset"], f["method"]) for f in frames]


def judge(samples: list[Sample], frames: list[Frame | None]) -> Iterator[tuple[bool, str]]:
    known = [(sample, frame) for sample, frame in zip(samples, frames) if frame]
    wrong = [(sample, frame) for sample, frame in known if not sample.confirms(frame)]
    for sample, frame in wrong[:10]:
        print(f"# {sample.region.kind} +{sample.regs.pc - sample.region.start:#x}: {frame}, but "
              f"the return address is at sp+{sample.truth.slot - sample.regs.sp}")
    yield not wrong, "the frame state is never wrong"

    executed = Counter(sample.region.kind for sample in samples)
    right = Counter(sample.region.kind for sample, frame in known if sample.confirms(frame))
    guessed = Counter(s.region.kind for s in samples if s.confirms(heuristic(s)))
    for kind, least in ("BPF program", 200), ("BPF trampoline", 50), ("ftrace trampoline", 80):
        print(f"# {kind}: {executed[kind]} executed, ktextctl right at {right[kind]}, "
              f"the 14-byte heuristic at {guessed[kind]}")
        yield executed[kind] >= least, f"{kind}s: enough has run"
        yield right[kind] >= 0.99 * executed[kind], f"{kind}s: 99% is known"

    exits = Counter(sample.code[1] for sample, frame in known if frame.method == "epilogue")
    print(f"# exits: {exits[RET]} by ret, {exits[JMP]} by a jump to a return thunk")
    if os.environ.get("THUNKS"):
        yield exits[JMP] > 0, "return thunks were among it"
    programs = [(s, f) for s, f in known if s.region.kind == "BPF program"]
    yield (all((f.method == "body") == (s.regs.fp == s.truth.slot - 8) for s, f in programs),
           "a program is in its body just while %rbp points at its frame")
    yield (any(a.region != b.region and a.truth == b.truth and b.regs.pc != b.region.start and
               f.method == "body" for (a, _), (b, f) in zip(programs, programs[1:])),
           "a tail call was among it")

    yield (not any(s.confirms(replace(f, offset=f.offset + 8)) for s, f in known) and
           not any(s.confirms(replace(f, fp_offset=f.offset)) for s, f in known),
           "the judge refuses planted faults")


def main() -> int:
    share, pid = Path(sys.argv[1]), int(sys.argv[2])
    await_guest(pid, (share / "ready").exists)
    samples = collect(share)
    verdicts = []
    for passed, name in judge(samples, resolve(share, pid, samples)):
        verdicts.append(passed)
        print(f"{'ok' if passed else 'not ok'} {len(verdicts)} {name}")
    print(f"1..{len(verdicts)}")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
