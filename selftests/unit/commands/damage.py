# SPDX-License-Identifier: GPL-2.0
"""Damage the history of a model kernel, and hold ktextctl's answers against the model.

usage: damage.py SEED ROUNDS

The model goes through steps, each of which is one operation and takes STRIDE seconds. Questions
are about the moments between steps. An answer may be wrong, or certain, but never both.

Each command that ktextctl lists needs a function ask_COMMAND here, unless its manual page says
that it cannot exit with 3.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

TEXT, MODULES, PACK = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000, 0xFFFFFFFFC0100000
SIZE, STEPS, STRIDE = 16, 24, 8
NOP, JUMP = b"\x66\x90", b"\xeb\x00"
MARKER = 63
KEYS, PROBED = TEXT + 0x100000, TEXT + 2
DAMAGED_LIST = 1000  # the id of the attachment that stands for the damage
CAME_UNSEEN, WENT_UNSEEN = 4, 8
FILTER = 16  # the flag of a region
MANUAL = Path(__file__).parents[3] / "Documentation/man"
PLACES = ([TEXT + SIZE * i for i in range(2)] + [MODULES + 4096 * i for i in range(2)]
          + [PACK + 64 * i for i in range(2)])
DAMAGES = ("gap", "image", "table", "region", "list", "blind", "cut")
# These cost only the history of filters: in the module's ring, and in a rolling folder.
FLOODS = ("skip", "thin")
# What can happen to the files afterwards. Some leave a history with other ends.
NARROWINGS = ("excerpt", "dropped")
AFTERWARDS = ("byte", "prefix", "lost part", *NARROWINGS)
FOLDER = Path(os.environ["TMPDIR"], "damaged")
asked = []  # the last command
whole = [True]  # whether the history has the ends that the model has
last_step = [STEPS - 1]  # of the history
program = ["ktextctl"]


def part(number):
    return FOLDER / f"part-{number:06}.ktext"


@dataclass
class Code:
    """A function. A module has one, and a filter or a privileged program is one."""

    id: int
    addr: int
    symbol: str
    module: str
    born: int = -1

    @property
    def name(self):
        return self.symbol if self.module == "bpf" else self.module

    @property
    def is_filter(self):
        return self.symbol.startswith("seccomp")


@dataclass
class Step:
    kind: str
    code: Code
    old: bytes
    new: bytes
    after: dict = field(default_factory=dict)  # address: (code, bytes)

    @property
    def subject(self):
        subjects = {"flip": f"key_{self.code.symbol}",
                    "bpf": "seccomp" if self.code.is_filter else self.code.symbol}
        return subjects.get(self.kind, self.code.module)


def is_hooked(code):
    return code.id > 1 and not code.is_filter


def key_of(code):
    return KEYS + 8 * PLACES.index(code.addr)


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
            name = f"seccomp:task[{i}]" if rng.random() < 0.65 else f"bpf_prog_{i}"
            code, new = Code(i + 3, addr, name, "bpf", i), body(rng)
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
        start = at.get("list", STEPS)
        self.unwalkable = range(start, min(start + rng.randrange(2, 6), STEPS))
        start = at.get("skip", STEPS) // 2
        self.flood = range(start, start + rng.randrange(4, 12)) if "skip" in at else range(0)
        self.skipped = []  # the steps that were, since filters were listed
        self.thins = {rng.randrange(4, STEPS): rng.randrange(1, 900) for _ in range(3)
                      if "thin" in at}
        self.hooks = {}  # id: (kind, flags, since, handler), for those that the module knows of
        self.silent = "silence" in at
        self.blind, self.cut = at.get("blind", STEPS), at.get("cut", STEPS)
        self.marker = None
        rolls = {"parts", "dropped", "lost part"} & set(damages)
        self.rolls = sorted(rng.sample(range(2, STEPS - 2), 3)) if rolls else []

    def say(self, *words):
        self.lines.append(" ".join(map(str, words)))

    def describe(self, verb, code, text):
        if code.module == "bpf":
            self.say(verb, code.id, "bpf", FILTER * code.is_filter, code.addr, SIZE, "0 0",
                     code.symbol)
            return
        image = "lost" if code.id in self.no_image and verb == "birth" else text.hex()
        self.say(verb, code.id, "module 0", code.addr, SIZE, code.id, 0, code.module, image)
        if code.id not in self.no_table:
            self.say("section", code.id, code.addr, SIZE, ".text")
            self.say("symbol", code.id, code.addr, code.symbol)

    def hook(self, verb, id_, until="-", more_flags=0):
        kind, flags, since, handler = self.hooks[id_]
        self.say(verb, id_, kind, flags | more_flags, since, until, handler,
                 0 if id_ == DAMAGED_LIST else PROBED)

    def notice_hooks(self, i):
        """Each module and program has a kprobe. A damaged list hides their coming and going."""
        now, late = STRIDE * i + 1, i == self.unwalkable.stop
        wanted = {code.id: ("kprobe", CAME_UNSEEN * late, now, code.symbol)
                  for code, _ in self.steps[i].after.values() if is_hooked(code)}
        if i in self.unwalkable:
            wanted = {DAMAGED_LIST: ("damage", 0, now, "-")} | self.hooks
        for id_ in sorted(self.hooks.keys() ^ wanted.keys()):
            goes = id_ in self.hooks
            self.hooks.setdefault(id_, wanted.get(id_))
            if i not in self.lost:
                self.hook("hook", id_, now if goes else "-", WENT_UNSEEN * (goes and late))
            if goes:
                del self.hooks[id_]

    def untracked(self, state):
        return any(code.id in self.no_region for code, _ in state.values())

    def bury_filters(self, state):
        for code in (self.steps[i].code for i in self.skipped):
            if state.get(code.addr, (None,))[0] is not code and code.born not in self.skipped:
                self.say("gone", code.id,
                         STRIDE * min(i for i in self.skipped if i > code.born))
        self.skipped.clear()

    def snapshot(self, state):
        self.bury_filters(state)
        core = b"".join(state[addr][1] for addr in PLACES[:2])
        pack = b"".join(state.get(addr, (0, b""))[1].ljust(64, b"\xcc") for addr in PLACES[4:])
        self.say("old 1 vmlinux 0", TEXT, 2 * SIZE, "1 0 vmlinux", core.hex())
        self.say("old 2 bpf 1", PACK, 128, "0 0 pack", pack.hex())
        for code, text in state.values():
            if code.id > 1 and code.id not in self.no_region:
                self.say("born", STRIDE * code.born)
                self.describe("old", code, text)
        self.say("listed")
        for id_ in self.hooks:
            self.hook("old_hook", id_)
        self.say("hooks_listed")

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
            self.say("key", key_of(code), int(step.new[:2] == JUMP))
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

    def is_skipped(self, i):
        return i in self.flood and self.steps[i].code.is_filter

    def thin(self, i):
        """Thins a part that need not be the oldest, as in a folder that was copied meanwhile."""
        parts = [0, *(roll for roll in self.rolls if roll <= i)]
        self.say("commit")
        self.say("thin", part(parts[self.thins[i] % len(parts)]), self.thins[i])

    def begin_part(self, state):
        self.snapshot(state)
        if self.marker:
            self.say("old", self.marker, "bpf 9", PACK, "128 0 0 untracked_code")
        self.say("commit")
        for code, _ in self.first.values():
            self.say("symbol 1", code.addr, code.symbol)
            self.say("site 1", code.addr, key_of(code), int(state[code.addr][1][:2] == JUMP))
        self.say("commit")

    def write(self, stray=None):
        shutil.rmtree(FOLDER, ignore_errors=True)
        FOLDER.mkdir()
        self.marker, self.hooks, self.skipped = None, {}, []
        self.begin_part(self.first)
        for i, step in enumerate(self.steps[:min(self.blind, self.cut)]):
            if i not in self.lost:
                self.say("at", STRIDE * i, i + 1)
                if i in self.rolls or i not in self.flood:
                    self.say(*(["roll", part(i)] if i in self.rolls else ["commit"]))
                if i in self.thins:
                    self.thin(i)
                if i in self.rolls:
                    self.begin_part(self.steps[i - 1].after)
                elif i == self.flood.stop > 0 or i in self.thins:
                    self.snapshot(self.steps[i - 1].after)
                if self.is_skipped(i):
                    self.skipped.append(i)
                    self.say("skip", STRIDE - 2)
                else:
                    self.record(i, step)
            self.notice_hooks(i)
            if (i in self.lost and not self.silent
                    and i in (self.lost[-1], min(self.blind, self.cut) - 1)):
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
                       check=True, env=os.environ | {"UNLISTED": "1", "ATTACHMENTS": "1"}
                       | ({"SORTS": "1"} if self.thins else {}))
        self.lines.clear()


def mistreat(rng, damages):
    last_step[0] = STEPS - 1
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
            last_step[0] = last


def ktextctl(command, *args, stdin=b""):
    asked[:] = command, *args
    done = subprocess.run([*program, command, "-i", FOLDER, *map(str, args)], input=stdin,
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


def ask_export(rng, steps):
    i, elf = rng.choice([STEPS - 1, *range(STEPS)]), FOLDER.with_name("elf")
    if ktextctl("export", "--format", "elf", *at(i), "--force", "-o", elf).returncode:
        return False, None, None
    listing = subprocess.run(["objdump", "-st", elf], capture_output=True, text=True,
                             check=True).stdout
    symbols = re.findall(r"^(\w{16}) .* F .* (\S+)$", listing, re.MULTILINE)
    rows = {int(addr, 16): bytes.fromhex(row)
            for addr, row in re.findall(r"^ (\w{16}) (.{35})", listing, re.MULTILINE)}
    return (True, {int(addr, 16): (name, rows.get(int(addr, 16))) for addr, name in symbols},
            {addr: (code.symbol, text) for addr, (code, text) in steps[i].after.items()})


def handlers(state):
    return {code.symbol for code, _ in state.values() if is_hooked(code)}


def ask_dis_marks(rng, steps):
    i = rng.randrange(STEPS)
    done = ktextctl("dis", "-j", "--no-disk", "--len", 1, *at(i), hex(PROBED))
    return (done.returncode == 0,
            {hook["handler"] for line in objects(done, "insn") for hook in line["attachments"]},
            handlers(steps[i].after))


def ask_hooks(rng, steps):
    i = rng.choice([None] * 4 * whole[0] + [*range(STEPS)])
    done = ktextctl("hooks", "-j", *(["--all"] if i is None else at(i)))
    truth = set().union(*(handlers(step.after) for step in (steps if i is None else [steps[i]])))
    return done.returncode == 0, {line["handler"] for line in objects(done, "attachment")}, truth


def ask_sites(_, steps):
    done = ktextctl("sites", "-j", "--keys")
    return (done.returncode == 0,
            {int(line["addr"], 16): line["enabled"] for line in objects(done, "static_key")},
            {key_of(code): text[:2] == JUMP for code, text in steps[last_step[0]].after.values()
             if code.id == 1})


def ask_explain(rng, steps):
    i, addr = rng.randrange(STEPS), rng.choice(PLACES)
    log = "".join(f"[{after(i):.6f}] {line}\n" for line in (
        "INFO: task sh:1 blocked for more than 120 seconds.", "Call Trace:", f" {addr + 2:#x}",
        " </TASK>"))
    done = ktextctl("explain", "-j", stdin=log.encode())
    asked.append(f"{addr:#x} at {after(i)}")
    frames = objects(done, "frame")
    answer = [(line["state"], line["symbol"] and line["symbol"].removesuffix("+0x2"))
              for line in frames]
    code = steps[i].after.get(addr, (None,))[0]
    past = [step for step in steps[:i + 1] if step.code.addr == addr]
    if code:
        truth = "patched" if past and past[-1].kind == "flip" else "unchanged", code.symbol
    else:
        truth = ("freed", past[-1].code.symbol) if past else ("none", None)
    # A history that starts late answers for its own time.
    unaware = ("unchanged", code.symbol) if code else ("none", None)
    # A verdict needs more than a sure frame, and can never do with less.
    return (done.returncode == 0 or any(line["certain"] for line in frames), answer,
            answer if not whole[0] and answer == [unaware] else [truth])


def ask_check(rng, steps, command=("check",)):
    i = rng.randrange(STEPS - 1)
    done = ktextctl(*command, "-j", "--since", after(i))
    problems = {(line["kind"], line["symbol"]) for line in objects(done, "finding")
                if line["problem"]}
    return (done.returncode == 0 or any(not line["doubt"] for line in objects(done, "check")),
            problems, {("left_on", code.symbol) for code, _ in steps[last_step[0]].after.values()
                       if is_hooked(code) and code.born > i})


def ask_report(rng, steps):
    return ask_check(rng, steps, ("report", "-o", FOLDER.with_name("page.html")))


def ask_verify(*_):
    status = ktextctl("verify").returncode
    return status in (0, 1), status, 0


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


QUESTIONS = {name[4:]: ask for name, ask in globals().items() if name.startswith("ask_")}


def listed_commands():
    text = subprocess.run([*program, "--help"], capture_output=True, text=True, check=True).stdout
    return re.findall(r"^  (\w+) ", text.split("Commands:\n")[1].split("\n\n")[0], re.MULTILINE)


def may_exit_3(command):
    """Only a manual page that never gives that status rules it out."""
    page = MANUAL / f"ktextctl-{command}.rst"
    return not page.exists() or re.search(
        r"status\s+is\s+3|^EXIT STATUS$(?:(?!^EXAMPLES$).)*\b3\b", page.read_text(),
        re.MULTILINE | re.DOTALL)


def unasked_commands():
    return [name for name in listed_commands() if may_exit_3(name) and name not in QUESTIONS]


def wrongly_stopped(seed):
    """Returns the commands that should go on after a gap, and do not."""
    rng = random.Random(seed)
    Recorder(rng, *make_model(rng), DAMAGES).write()
    out = FOLDER.with_name("out")
    commands = (["query"], ["query", "--sql", "SELECT * FROM attachments"], ["status"],
                ["record", "--force", "-o", out],
                ["export", "--format", "perfetto", "--force", "-o", out])
    return [command for command in commands if ktextctl(*command).returncode]


def play(seed, damages, rounds, questions=tuple(QUESTIONS.values())):
    """Returns the answers that were both wrong and certain, and how many were certain and not."""
    faults, sure, unsure = [], 0, 0
    for round_ in range(rounds):
        rng = random.Random(f"{seed} {damages} {round_}")
        first, steps = make_model(rng)
        recorder = Recorder(rng, first, steps, damages)
        whole[0] = not set(damages) & set(NARROWINGS)
        for question in questions * 6:
            if question == questions[0]:
                recorder.write()
                mistreat(rng, damages)
            certain, answer, truth = question(rng, steps)
            sure, unsure = sure + certain, unsure + (not certain)
            if certain and answer != truth:
                faults.append(f"round {round_}, {asked}: {answer}, and not {truth}")
        # A byte that no record explains must never verify clean.
        if ask_verify in questions and not set(damages) & {"cut", *AFTERWARDS}:
            recorder.write(stray=rng.choice(list(steps[-1].after)) + SIZE - 2)
            if ktextctl("verify").returncode == 0:
                faults.append(f"round {round_}: verify calls a stray byte clean")
    return faults, sure, unsure


def doubts_apart_from_filters(seed, damages, rounds):
    """Returns the questions about other code that a flood has left in doubt."""
    doubted = []
    for round_ in range(rounds):
        rng = random.Random(f"{seed} {damages} {round_}")
        first, steps = make_model(rng)
        Recorder(rng, first, steps, damages).write()
        commands = [["hooks", "--all"], ["sites", "--keys"],
                    ["stat", "--max-ops", STEPS, "--subject", "key_core_0"],
                    ["stat", "--max-ops", STEPS, "--cause", "module"],
                    ["stat", "--max-ops", STEPS, "--symbol", "core_1"]]
        for i in range(0, STEPS, 3):
            commands.append(["hooks", "--at", after(i)])
            for addr, (code, _) in steps[i].after.items():
                if not code.is_filter:
                    commands.append([rng.choice(["resolve", "dis"]), "--at", after(i), hex(addr)])
        doubted += [command for command in commands if ktextctl(*command).returncode]
    return doubted


def main():
    seed, rounds = map(int, sys.argv[1:])
    results = []

    def report(passed, name, notes):
        results.append(passed)
        print(*(f"# {note}\n" for note in notes), "ok" if passed else "not ok",
              f" {len(results)} {name}", sep="")

    print(f"KTAP version 1\n# seed {seed}")
    report(not unasked_commands(), "each command that can exit with 3 is asked", unasked_commands())
    stopped = wrongly_stopped(seed)
    report(not stopped, "those that show a gap go on, and exit with 0", stopped)
    for name, damages in ("history", ()), ("folder of parts", ("parts",)):
        faults, _, unsure = play(seed, damages, rounds)
        report(not faults and not unsure, f"a whole {name} is right and certain", faults)
    for damages in [(damage,) for damage in DAMAGES + FLOODS + AFTERWARDS] + [
            ("skip", "excerpt"), ("skip", "dropped"), ("thin", "parts"), ("thin", "byte"),
            ("thin", "excerpt"), (*FLOODS, "parts", "image", "list"),
            DAMAGES[:5], DAMAGES, ("parts", "byte"), (*DAMAGES[:5], "dropped"),
            (*DAMAGES, "excerpt"), ("parts", "byte", "excerpt")]:
        faults, sure, unsure = play(seed, damages, rounds)
        report(not faults and sure > 0, f"never wrong and certain: {' '.join(damages)}",
               [*faults, f"{sure} certain, {unsure} not"])
    doubted = doubts_apart_from_filters(seed, (*FLOODS, "parts"), 5 * rounds)
    report(not doubted, "a flood of filters leaves all else certain", doubted)
    report(bool(play(seed, ("silence",), rounds + 1)[0]), "a loss with no record is caught", [])
    program[:] = ["planted_tool"]
    report(unasked_commands() == ["census"], "a planted command with no question is found", [])
    report(not play(seed, (), 1, (ask_regions,))[1], "one that does not ask is never certain", [])
    os.environ["PRETENDS"] = "1"
    report(bool(play(seed, DAMAGES[:5], rounds + 1, (ask_regions,))[0]),
           "one that only pretends to ask is caught", [])
    print(f"1..{len(results)}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
