# SPDX-License-Identifier: GPL-2.0
"""Damage the history of a model kernel, and hold ktextctl's answers against the model.

usage: damage.py SEED ROUNDS

The model goes through steps, each of which is one operation and takes STRIDE seconds. Questions
are about the moments between steps. An answer may be wrong, or certain, but never both.
"""

import json
import os
import random
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

TEXT, MODULES, PACK = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000, 0xFFFFFFFFC0100000
SIZE, STEPS, STRIDE = 16, 24, 8
NOP, JUMP = b"\x66\x90", b"\xeb\x00"
MARKER = 63
PLACES = ([TEXT + SIZE * i for i in range(2)] + [MODULES + 4096 * i for i in range(2)]
          + [PACK + 64 * i for i in range(2)])
DAMAGES = ("gap", "image", "table", "region", "blind", "cut")
# What can happen to the files afterwards. Some leave a history with other ends.
NARROWINGS = ("excerpt", "dropped")
AFTERWARDS = ("byte", "prefix", "lost part", *NARROWINGS)
FOLDER = Path(os.environ["TMPDIR"], "damaged")
asked = []  # the last command
whole = [True]  # whether the history has the ends that the model has


def part(number):
    return FOLDER / f"part-{number:06}.ktext"


@dataclass
class Code:
    """A function. A module has one, and a filter is one."""

    id: int
    addr: int
    symbol: str
    module: str
    born: int = -1

    @property
    def name(self):
        return self.symbol if self.module == "bpf" else self.module


@dataclass
class Step:
    kind: str
    code: Code
    old: bytes
    new: bytes
    after: dict = field(default_factory=dict)  # address: (code, bytes)

    @property
    def subject(self):
        subjects = {"flip": f"key_{self.code.symbol}", "bpf": "seccomp"}
        return subjects.get(self.kind, self.code.module)


def body(rng):
    return NOP + b"\xb8" + rng.randbytes(4) + b"\x90" * (SIZE - 8) + b"\xc3"


def make_model(rng):
    state = {addr: (Code(1, addr, f"core_{i}", "vmlinux"), body(rng))
             for i, addr in enumerate(PLACES[:2])}
    first, steps = dict(state), []
    for i in range(STEPS):
        addr = rng.choice(PLACES)
        code, old = state.get(addr, (None, b""))
        kind = "bpf" if addr >= PACK else "module"
        if code and (addr < MODULES or kind == "module" and rng.random() < 0.6):
            kind, new = "flip", (JUMP if old[:2] == NOP else NOP) + old[2:]
        elif code:
            new = b""
        elif kind == "bpf":
            code, new = Code(i + 3, addr, f"seccomp:task[{i}]", "bpf", i), body(rng)
        else:
            code, new = Code(i + 3, addr, f"function_{i}", f"module_{i}", i), body(rng)
        state[addr] = code, new
        state = {addr: pair for addr, pair in state.items() if pair[1]}
        steps.append(Step(kind, code, old, new, dict(state)))
    return first, steps


class Recorder:
    """Writes a script for moments_tool, as a recorder with these damages would have seen it all."""

    def __init__(self, rng, first, steps, damages):
        self.first, self.steps, self.lines = first, steps, []
        at = {damage: rng.randrange(2, STEPS - 4) for damage in damages}

        def victims(damage, kind):
            return {step.code.id for step in steps
                    if damage in at and step.kind == kind and not step.old and rng.random() < 0.6}

        self.no_image, self.no_table = victims("image", "module"), victims("table", "module")
        self.no_region = victims("region", "bpf")
        start = at.get("gap", at.get("silence", STEPS))
        self.lost = range(start, min(start + rng.randrange(2, 5), STEPS))
        self.silent = "silence" in at
        self.blind, self.cut = at.get("blind", STEPS), at.get("cut", STEPS)
        self.marker = None
        rolls = {"parts", "dropped", "lost part"} & set(damages)
        self.rolls = sorted(rng.sample(range(2, STEPS - 2), 3)) if rolls else []

    def say(self, *words):
        self.lines.append(" ".join(map(str, words)))

    def describe(self, verb, code, text):
        if code.module == "bpf":
            self.say(verb, code.id, "bpf 0", code.addr, SIZE, "0 0", code.symbol)
            return
        image = "lost" if code.id in self.no_image and verb == "birth" else text.hex()
        self.say(verb, code.id, "module 0", code.addr, SIZE, code.id, 0, code.module, image)
        if code.id not in self.no_table:
            self.say("symbol", code.id, code.addr, code.symbol)

    def untracked(self, state):
        return any(code.id in self.no_region for code, _ in state.values())

    def snapshot(self, state):
        core = b"".join(state[addr][1] for addr in PLACES[:2])
        pack = b"".join(state.get(addr, (0, b""))[1].ljust(64, b"\xcc") for addr in PLACES[4:])
        self.say("old 1 vmlinux 0", TEXT, 2 * SIZE, "1 0 vmlinux", core.hex())
        self.say("old 2 bpf 1", PACK, 128, "0 0 pack", pack.hex())
        for code, text in state.values():
            if code.id > 1 and code.id not in self.no_region:
                self.say("born", STRIDE * code.born)
                self.describe("old", code, text)
        self.say("listed")

    def mark(self, i, verb):
        """Begins or ends the marker, if step i has done that."""
        if self.untracked(self.steps[i].after) and not self.marker:
            self.marker = MARKER - i
            if verb == "old":
                self.say("born", STRIDE * self.lost[0])
            self.say(verb, self.marker, "bpf 9", PACK, "128 0 0 untracked_code")
        elif self.marker and not self.untracked(self.steps[i].after):
            self.say("death" if verb == "birth" else "vanished", self.marker)
            self.marker = None

    def record(self, i, step):
        code = step.code
        self.say("op", {"flip": "static_key"}.get(step.kind, step.kind), step.subject)
        if step.kind == "flip":
            self.say("change", code.addr, step.old[:2].hex(), step.new[:2].hex())
            return
        if code.id in self.no_region:
            if step.new and not self.marker:
                self.say("missed 1")
            self.mark(i, "birth")
        elif step.new:
            self.describe("birth", code, step.new)
        else:
            self.say("death", code.id)
        if step.kind == "bpf":
            self.say("change", code.addr, *(text.ljust(SIZE, b"\xcc").hex()
                                            for text in (step.old, step.new)))

    def recover(self, i):
        before, after = self.steps[self.lost[0] - 1].after, self.steps[i].after
        self.say("at", STRIDE * self.lost[0], i + 1)
        self.say("gap", STRIDE * len(self.lost) - 2)
        for addr, (code, _) in before.items():
            if code.id not in self.no_region and after.get(addr, (None,))[0] is not code:
                self.say("vanished", code.id)
        self.mark(i, "old")
        self.snapshot(after)

    def begin_part(self, state):
        self.snapshot(state)
        if self.marker:
            self.say("old", self.marker, "bpf 9", PACK, "128 0 0 untracked_code")
        self.say("commit")
        for code, _ in self.first.values():
            self.say("symbol 1", code.addr, code.symbol)
        self.say("commit")

    def write(self, stray=None):
        shutil.rmtree(FOLDER, ignore_errors=True)
        FOLDER.mkdir()
        self.begin_part(self.first)
        for i, step in enumerate(self.steps[:min(self.blind, self.cut)]):
            if i not in self.lost:
                self.say("at", STRIDE * i, i + 1)
                self.say(*(["roll", part(i)] if i in self.rolls else ["commit"]))
                if i in self.rolls:
                    self.begin_part(self.steps[i - 1].after)
                self.record(i, step)
            elif not self.silent and i in (self.lost[-1], min(self.blind, self.cut) - 1):
                self.lost = range(self.lost[0], i + 1)
                self.recover(i)
        if self.blind < self.cut:
            self.say("at", STRIDE * self.blind, STEPS)
            self.say("blind")
        self.say("at", STRIDE * self.cut, STEPS)
        if self.cut < STEPS:
            self.say("cut")
        elif stray:
            self.say("snapshot", stray, "f4")
        subprocess.run(["moments_tool", part(0)], input="\n".join(self.lines), text=True,
                       check=True, env=os.environ | {"UNLISTED": "1"})
        self.lines.clear()


def mistreat(rng, damages):
    parts = sorted(FOLDER.iterdir())
    victim = rng.choice(parts)
    data = bytearray(victim.read_bytes())
    if "byte" in damages:
        data[rng.randrange(len(data))] ^= rng.randrange(1, 256)
        victim.write_bytes(data)
    if "prefix" in damages:
        os.truncate(parts[-1], rng.randrange(4, parts[-1].stat().st_size))
    if "lost part" in damages and len(parts) > 2:
        parts[1].unlink()
    if "dropped" in damages and len(parts) > 1:
        parts[0].unlink()
    if "excerpt" in damages:
        first, last = rng.randrange(-1, 8), rng.randrange(STEPS - 8, STEPS)
        cut = FOLDER.with_name("excerpt")
        if ktextctl("record", "--since", after(first), "--until", after(last), "--force",
                    "-o", cut).returncode == 0:
            shutil.rmtree(FOLDER)
            FOLDER.mkdir()
            cut.rename(part(0))


def ktextctl(command, *args):
    asked[:] = command, *args
    done = subprocess.run(["ktextctl", command, "-i", FOLDER, *map(str, args)],
                          capture_output=True, check=False)
    assert done.returncode in (0, 1, 2, 3), done.stderr
    return done


def objects(done, kind):
    return [line for line in map(json.loads, done.stdout.splitlines()) if line["type"] == kind]


def after(i):
    return 101 + STRIDE * (i + 1) - 0.5


def at(i):
    return [] if i == STEPS - 1 and whole[0] else ["--at", after(i)]


def until(i):
    return at(i) and ["--until", after(i)]


def names(state):
    return {code.name for code, _ in state.values()}


# Each of these asks one question. It gives whether the answer was certain, it, and the truth.

def ask_resolve(rng, steps):
    i, addr = rng.choice([STEPS - 1, *range(STEPS)]), rng.choice(PLACES)
    done = ktextctl("resolve", "-j", *at(i), hex(addr))
    answer = [json.loads(line) for line in done.stdout.splitlines()]
    code = steps[i].after.get(addr, (None,))[0]
    certain = done.returncode == 0 or any(line["certain"] for line in answer)
    return certain, [line["symbol"] for line in answer], [code and code.symbol]


def ask_dis(rng, steps):
    i, addr = rng.choice([STEPS - 1, *range(STEPS)]), rng.choice(PLACES)
    done = ktextctl("dis", "--raw", "--len", SIZE, *at(i), hex(addr))
    vacant = b"\xcc" * SIZE if addr >= PACK else b""
    return (done.returncode == 0 or b"there is no code" in done.stderr, done.stdout,
            steps[i].after.get(addr, (None, vacant))[1])


def ask_regions(rng, steps):
    i = rng.choice([None] * whole[0] + [*range(STEPS)[::3]])
    done = ktextctl("regions", "-j", *([] if i is None else ["--at", after(i)]))
    truth = set().union(*(names(step.after) for step in (steps if i is None else [steps[i]])))
    return (done.returncode == 0,
            {line["name"] for line in objects(done, "region") if not line["container"]}, truth)


def pick_ops(rng, steps):
    first, last = sorted(rng.sample(range(-1, STEPS), 2))
    target = rng.choice(steps)
    option, value, picks = rng.choice([
        ("--subject", target.subject, lambda step: step.subject == target.subject),
        ("--module", target.code.module, lambda step: step.code.module == target.code.module),
        ("--symbol", target.code.symbol,
         lambda step: step.code.symbol == target.code.symbol and step.kind != "module")])
    window = ["--since", after(first), *until(last)]
    return [option, value, *window], [i + 1 for i in range(first + 1, last + 1) if picks(steps[i])]


def ask_stat(rng, steps):
    filters, ids = pick_ops(rng, steps)
    done = ktextctl("stat", "-j", "--max-ops", STEPS, *filters)
    return done.returncode == 0, [line["ops"] for line in objects(done, "total")], [len(ids)]


def ask_query(rng, steps):
    filters, ids = pick_ops(rng, steps)
    done = ktextctl("query", "-j", *filters)
    return (not (done.stderr or objects(done, "gap")),
            [line["id"] for line in objects(done, "op")], ids)


def ask_diff(rng, steps):
    first, last = sorted(rng.sample(range(STEPS), 2))
    done = ktextctl("diff", "-j", "--since", after(first), *until(last))
    old, new = steps[first].after, steps[last].after
    edited = {code.symbol for addr, (code, text) in new.items()
              if old.get(addr, (None,))[0] is code and old[addr][1] != text}
    return (done.returncode == 0,
            ({line["name"] for line in objects(done, "region")},
             {line["symbol"] for line in objects(done, "change")}),
            (names(old) ^ names(new), edited))


QUESTIONS = (ask_resolve, ask_dis, ask_regions, ask_stat, ask_query, ask_diff)


def play(seed, damages, rounds):
    """Returns the answers that were both wrong and certain, and how many were certain and not."""
    faults, sure, unsure = [], 0, 0
    for round_ in range(rounds):
        rng = random.Random(f"{seed} {damages} {round_}")
        first, steps = make_model(rng)
        recorder = Recorder(rng, first, steps, damages)
        whole[0] = not set(damages) & set(NARROWINGS)
        for question in QUESTIONS * 6:
            if question == QUESTIONS[0]:
                recorder.marker = None
                recorder.write()
                mistreat(rng, damages)
            certain, answer, truth = question(rng, steps)
            sure, unsure = sure + certain, unsure + (not certain)
            if certain and answer != truth:
                faults.append(f"round {round_}, {asked}: {answer}, and not {truth}")
        # A byte that no record explains must never verify clean.
        if not set(damages) & {"cut", *AFTERWARDS}:
            recorder.marker = None
            recorder.write(stray=rng.choice(list(steps[-1].after)) + SIZE - 2)
            if ktextctl("verify").returncode == 0:
                faults.append(f"round {round_}: verify calls a stray byte clean")
    return faults, sure, unsure


def main():
    seed, rounds = map(int, sys.argv[1:])
    results = []

    def report(passed, name, notes):
        results.append(passed)
        print(*(f"# {note}\n" for note in notes), "ok" if passed else "not ok",
              f" {len(results)} {name}", sep="")

    print(f"KTAP version 1\n# seed {seed}")
    for name, damages in ("history", ()), ("folder of parts", ("parts",)):
        faults, _, unsure = play(seed, damages, rounds)
        report(not faults and not unsure, f"a whole {name} is right and certain", faults)
    for damages in [(damage,) for damage in DAMAGES + AFTERWARDS] + [
            DAMAGES[:4], DAMAGES, ("parts", "byte"), (*DAMAGES[:4], "dropped"),
            (*DAMAGES, "excerpt"), ("parts", "byte", "excerpt")]:
        faults, sure, unsure = play(seed, damages, rounds)
        report(not faults and sure > 0, f"never wrong and certain: {' '.join(damages)}",
               [*faults, f"{sure} certain, {unsure} not"])
    report(bool(play(seed, ("silence",), rounds + 1)[0]), "a loss with no record is caught", [])
    print(f"1..{len(results)}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
