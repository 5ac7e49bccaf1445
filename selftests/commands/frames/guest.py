# SPDX-License-Identifier: GPL-2.0
"""The host's side of the turns that frames/in-guest takes, whatever the architecture."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from stub import Registers, Stub

STEP_LIMIT = 10_000
Sample = TypeVar("Sample")


class Region(NamedTuple):
    start: int
    size: int
    kind: str


def region_at(regions: list[Region], addr: int) -> Region | None:
    return next((region for region in regions if 0 <= addr - region.start < region.size), None)


def kind_of(region: dict) -> str:
    name = region["name"] or ""
    if region["kind"] == "ftrace":
        return "ftrace trampoline"
    return "BPF trampoline" if name.startswith("bpf_trampoline") else "BPF program"


def await_file(name: str) -> None:
    while not Path(sys.argv[1], name).exists():
        os.kill(int(sys.argv[2]), 0)
        time.sleep(0.1)


def collect(step_through: Callable[[Stub, Registers, list[Region]], Iterator[Sample]],
            arm64: bool) -> list[Sample]:
    share = Path(sys.argv[1])
    await_file("ready")
    listed = map(json.loads, (share / "regions.json").read_text().splitlines())
    regions = [Region(int(r["addr"], 16), r["size"], kind_of(r)) for r in listed
               if r["type"] == "region" and r["kind"] in ("bpf", "ftrace")
               and not r["container"]]
    symbols = {name.split("_")[-1]: int(addr, 16) for addr, _, name in
               map(str.split, (share / "symbols").read_text().splitlines())}

    stub = Stub(str(share / "gdb"), arm64)
    for addr in [*symbols.values(), *(r.start for r in regions if r.kind == "BPF program")]:
        stub.break_at(addr)
    (share / "go").touch()
    samples: list[Sample] = []
    while (regs := stub.resume()).pc != symbols["getsid"]:
        samples.extend(step_through(stub, regs, regions))
    stub.detach()
    return samples


def resolve(addrs: list[int]) -> list[dict | None]:
    """The frame that ktextctl gives for each."""
    share = Path(sys.argv[1])
    op = json.loads((share / "last-op").read_text().splitlines()[-1])["id"]
    (share / "samples").write_text("".join(f"op:{op} {addr:#x}\n" for addr in addrs))
    (share / "asked").touch()
    await_file("answered")
    answers = [json.loads(line) for line in (share / "answers").read_text().splitlines()]
    frames = [a["frame"] for a in answers if a["type"] == "address"]
    if len(frames) != len(addrs):
        raise RuntimeError(f"{len(frames)} answers for {len(addrs)} samples")
    return frames


def report(verdicts: Iterator[tuple[bool, str]]) -> int:
    results = []
    for passed, name in verdicts:
        results.append(passed)
        print(f"{'ok' if passed else 'not ok'} {len(results)} {name}")
    print(f"1..{len(results)}")
    return 0 if all(results) else 1
