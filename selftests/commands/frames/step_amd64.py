# SPDX-License-Identifier: GPL-2.0
"""Step a guest through generated code, and judge what "ktextctl resolve" says of it.

The truth owes nothing to ktextctl's analysis. It is a shadow stack, which grows
when the CPU is seen to execute a call, and shrinks when the stack pointer passes
a return address.
"""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from guest import STEP_LIMIT, Region, collect, region_at, report, resolve
from stub import Registers, Stub

RET, LEAVE, POP_RBP, JMP = 0xC3, 0xC9, 0x5D, 0xE9


class Call(NamedTuple):
    slot: int  # where its return address is
    fp: int  # the caller's frame pointer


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
    samples = collect(step_through, arm64=False)
    frames = [Frame(f["base"], f["offset"], f["fp_offset"], f["method"]) if f else None
              for f in resolve([sample.regs.pc for sample in samples])]
    return report(judge(samples, frames))


if __name__ == "__main__":
    sys.exit(main())
