# SPDX-License-Identifier: GPL-2.0
"""Step an arm64 guest through generated code, and judge what "ktextctl resolve" says of it.

The truth owes nothing to ktextctl's analysis. It is a shadow stack, which grows when a branch
leaves the next address in x30, and shrinks when the CPU comes to a return address on it.
"""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from guest import STEP_LIMIT, Region, collect, region_at, report, resolve
from stub import Registers, Stub

# A signature takes the bits above these.
ADDRESS_BITS = (1 << 47) - 1


@dataclass
class Call:
    returns_to: int
    fp: int  # the caller's frame pointer
    sp: int
    skipped: bool = False  # a trampoline has returned past it


class Sample(NamedTuple):
    region: Region
    regs: Registers
    stack: bytes  # from the stack pointer to the call
    calls: list[Call]

    def word(self, frame: dict, offset: int) -> int | None:
        at = (self.regs.sp if frame["base"] == "sp" else self.regs.fp) + offset - self.regs.sp
        word = self.stack[at:at + 8] if at >= 0 else b""
        return int.from_bytes(word, "little") if len(word) == 8 else None

    def return_address(self, frame: dict) -> int | None:
        if frame["register"]:
            return self.regs.general[int(frame["register"][1:])]
        return self.word(frame, frame["offset"])

    def confirms(self, frame: dict) -> bool:
        found = self.return_address(frame)
        fp = self.regs.fp if frame["fp_offset"] is None else self.word(frame, frame["fp_offset"])
        mask = ADDRESS_BITS if frame["signed"] else -1
        # Once the frames are gone, a return address that will not be used need not be given.
        gone = self.calls[-1].skipped and self.regs.sp == self.calls[-1].sp
        return found is not None and any((found & mask, fp) == (call.returns_to & mask, call.fp)
                                         for call in self.calls[-1 - gone:])


def step_through(stub: Stub, regs: Registers, regions: list[Region]) -> Iterator[Sample]:
    """From the first instruction of a function until it has returned."""
    calls = [Call(regs.general[30], regs.fp, regs.sp)]
    for _ in range(STEP_LIMIT):
        if region := region_at(regions, regs.pc):
            size = calls[-1].sp - regs.sp
            yield Sample(region, regs, stub.read(regs.sp, size) if size > 0 else b"", calls[:])
        last, regs = regs, stub.step()
        if regs.general[30] == last.pc + 4 != regs.pc:
            if not region or region_at(regions, regs.pc):
                calls.append(Call(regs.general[30], regs.fp, regs.sp))
            else:  # A step takes milliseconds, and the kernel's own functions are long.
                regs = stub.run_to(regs.general[30])
        elif regs.pc in (call.returns_to for call in calls):
            while (call := calls.pop()).returns_to != regs.pc:
                call.skipped = True
        if not calls:
            return
    raise RuntimeError(f"no return after {STEP_LIMIT} steps")


def judge(samples: list[Sample], frames: list[dict | None]) -> Iterator[tuple[bool, str]]:
    known = [(sample, frame) for sample, frame in zip(samples, frames) if frame]
    wrong = [(sample, frame) for sample, frame in known if not sample.confirms(frame)]
    unknown = [(sample, frame) for sample, frame in zip(samples, frames) if not frame]
    for sample, frame in wrong[:10] + unknown[:10]:
        print(f"# {sample.region.kind} +{sample.regs.pc - sample.region.start:#x}"
              f" of {sample.region.size:#x}: {frame}")
    yield not wrong, "the frame state is never wrong"

    executed = Counter(sample.region.kind for sample in samples)
    right = Counter(sample.region.kind for sample, frame in known if sample.confirms(frame))
    for kind, least in ("BPF program", 200), ("BPF trampoline", 50):
        print(f"# {kind}: {executed[kind]} executed, ktextctl right at {right[kind]}")
        yield executed[kind] >= least, f"{kind}s: enough has run"
        yield right[kind] >= 0.99 * executed[kind], f"{kind}s: 99% is known"

    yield {frame["register"] for _, frame in known} >= {None, "x30"}, "it is in either place"
    if os.environ.get("KERNEL") != "arm64":
        yield (any(not s.confirms(f | {"signed": False}) for s, f in known),
               "and some return addresses were really signed")
    yield (not any(s.confirms(f | {"register": "x29"}) or
                   s.confirms(f | {"fp_offset": (f["fp_offset"] or 0) + 8}) for s, f in known),
           "the judge refuses planted faults")


if __name__ == "__main__":
    stepped = collect(step_through, arm64=True)
    sys.exit(report(judge(stepped, resolve([sample.regs.pc for sample in stepped]))))
