#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Attach and detach at random with real tools, and check ktext against the kernel at each step.

usage: crowd.py SEED STEPS

Most users are on the same few functions, and the kernel refuses some of them. Halfway, ktext is
loaded afresh. Each half is recorded, and the recording must say the same of each step afterwards.
"""

import atexit
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from attachments import (TRACING, attachment_differences, bpftool, differences, kernel_view,
                         ktextctl, unlisted_regions)

HERE = Path(__file__).resolve().parents[1]
MODULES = Path(os.environ["KTEXT_MODULES"])
PINS = Path("/sys/fs/bpf")
PATCHES = Path("/sys/kernel/livepatch")
RECORDING = "/tmp/crowd.ktext"
# The users that are fprobes. Each of them is on vfs_mknod.
FPROBES = ("multi", "multi_exit", "fast", "faster")
FPROBES_SHARE_OPS = " fprobe_graph_ops\n" in Path("/proc/kallsyms").read_text()
results = []


def report(name, faults):
    results.append(not faults)
    print(*(f"# {fault}\n" for fault in faults), sep="", end="")
    print("not ok" if faults else "ok", len(results), name, flush=True)


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.1)


class User:
    """Something that attaches. start() returns whether the kernel let it."""

    pid = None

    def __init__(self, name, *args):
        self.name, self.args = name, args

    def may_fail(self, active):
        return False

    def run(self, *command):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.pid = process.pid
        return process.wait() == 0


class Program(User):
    def start(self):
        before = {program["id"] for program in bpftool("prog")}
        attach = HERE / "tools/attach", HERE / f"programs/{self.name}.o", PINS / self.name
        if self.args:
            self.run("bpftool", "prog", "load", HERE / "programs/host.o", PINS / "host")
            done = self.run(*attach, PINS / "host", *self.args)
            (PINS / "host").unlink()
        else:
            done = self.run(*attach)
        self.ids = {program["id"] for program in bpftool("prog")} - before
        return done

    def stop(self):
        (PINS / self.name).unlink()
        wait_for(lambda: not self.ids & {program["id"] for program in bpftool("prog")})


class StructOps(User):
    def start(self):
        return self.run("bpftool", "struct_ops", "register", HERE / "programs/congestion.o")

    def stop(self):
        subprocess.run(["bpftool", "-j", "struct_ops", "unregister", "name", "tiny"], check=True,
                       stdout=subprocess.DEVNULL)
        wait_for(lambda: all(program.get("name") != "undo" for program in bpftool("prog")))


class Tracefs(User):
    """Its arguments are two scripts, to start and to stop."""

    def start(self):
        return self.run("sh", "-ec", f"cd {TRACING}; {self.args[0]}")

    def stop(self):
        subprocess.run(["sh", "-ec", f"cd {TRACING}; {self.args[1]}"], check=True)


def event(name, kind, place):
    return Tracefs(name, f"echo {kind}:crowd/{name} {place} >>dynamic_events; "
                   f"echo 1 >events/crowd/{name}/enable",
                   f"echo 0 >events/crowd/{name}/enable; echo -:crowd/{name} >>dynamic_events")


def tracer(name, functions):
    return Tracefs(name, f"mkdir instances/{name}; cd instances/{name}; "
                   f"echo {functions} >set_ftrace_filter; echo function >current_tracer",
                   f"echo nop >instances/{name}/current_tracer; rmdir instances/{name}")


class Module(User):
    def may_fail(self, active):
        """A module is loaded only once, and only one kind of user may divert a function."""
        rivals = {"divert": ("patch_a", "patch_b"), "patch_a": ("divert",), "patch_b": ("divert",)}
        return "fail=1" in self.args or any(
            other.args[:1] == self.args[:1] or other.name in rivals.get(self.name, ())
            for other in active)

    def start(self):
        return self.run("insmod", MODULES / f"{self.args[0]}.ko", *self.args[1:])

    def stop(self):
        subprocess.run(["rmmod", self.args[0]], check=True)


class Patch(Module):
    def settle(self):
        def moving():
            try:
                return any(path.read_text() == "1\n" for path in PATCHES.glob("*/transition"))
            except OSError:
                return True
        wait_for(lambda: not moving())
        # A patch that has been switched off or replaced leaves sysfs later, from a worker.
        wait_for(lambda: all((path / "enabled").exists() and self.is_on(path)
                             for path in PATCHES.iterdir()))

    @staticmethod
    def is_on(path):
        try:
            return (path / "enabled").read_text() == "1\n"
        except OSError:
            return False

    def start(self):
        done = super().start()
        self.settle()
        return done

    def stop(self):
        if (PATCHES / self.args[0]).exists():
            (PATCHES / self.args[0] / "enabled").write_text("0")
        self.settle()
        wait_for(lambda: Path(f"/sys/module/{self.args[0]}/refcnt").read_text() == "0\n")
        super().stop()


class Tool(User):
    """A program that stays attached while it runs, and starts the command READY once it is."""

    def start(self):
        ready = Path("/tmp/ready")
        ready.unlink(missing_ok=True)
        self.process = subprocess.Popen(self.args, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        self.pid = self.process.pid
        wait_for(lambda: ready.exists() or self.process.poll() is not None)
        if not ready.exists():
            raise RuntimeError(f"{self.name} did not start")
        return True

    def stop(self):
        self.process.communicate()


def all_users():
    Path("/tmp/hold").write_text(": >/tmp/ready; read -r _; :\n")
    hold = "/bin/sh /tmp/hold"
    programs = "first second leaving patched modify lsm kprobe raw event syscall".split()
    users = [Program(name) for name in programs] + [
        Program("guest", "host_with_a_rather_long_name"),
        StructOps("congestion"),
        event("entry", "p", "vfs_mknod"),
        event("again", "p", "vfs_mknod"),
        event("leave", "r", "vfs_mknod"),
        event("other", "p", "vfs_mkdir"),
        event("inside", "p", "ktext_fixture:ktext_fixture_optimized+16"),
        Tracefs("rename", "echo 1 >events/task/task_rename/enable",
                "echo 0 >events/task/task_rename/enable"),
        tracer("one", "vfs_mknod"),
        tracer("two", "vfs_mknod vfs_mkdir cmdline_proc_show"),
        Module("hook", "ktext_hooker"),
        Module("hook_probe", "ktext_hooker", "how=kprobe"),
        Module("hook_tracepoint", "ktext_hooker", "how=tracepoint"),
        Module("divert", "ktext_hooker", "how=ipmodify", "function=cmdline_proc_show"),
        Module("roll_back", "ktext_hooker", "fail=1"),
        *(Patch(name, f"ktext_{name}") for name in ("patch_a", "patch_b", "patch_all")),
        Tool("perf", "perf", "stat", "-a", "-o", "/dev/null", "-e", "task:task_rename", "--",
             *hold.split()),
        Tool("bpftrace", "bpftrace", "-c", hold, "-e",
             "kprobe:vfs_mknod, kretprobe:vfs_mkdir, tracepoint:task:task_rename { @ = count(); }"),
    ]
    if Path("/sys/kernel/tracing/README").read_text().count("f[:[<group>/]"):
        users += [Program("multi"), Program("multi_exit"), event("fast", "f", "vfs_mknod"),
                  event("faster", "f", "vfs_mknod")]
    return users


def stable_step():
    """The kernel's lists, a time at which they held, and how ktext differed from them then."""
    while True:
        kernel, now = kernel_view(), time.monotonic_ns()
        found = differences(kernel)
        if not found or kernel == kernel_view():
            return kernel, now, found


def unseen_ids(user, others):
    """The attachment of a user whose coming or going passes no tap, as LIMITS in the manual says.

    That is an fprobe event beside another fprobe, where all fprobes share their ftrace_ops.
    """
    if not (FPROBES_SHARE_OPS and isinstance(user, Tracefs) and user.name in FPROBES
            and any(other.name in FPROBES for other in others)):
        return set()
    return {a["id"] for a in ktextctl("hooks")
            if a["kind"] == "fprobe" and a["handler"] == f"crowd:{user.name}"}


def wrong_makers(user, known, may_come_unseen):
    """One that came unseen must name no maker at all."""
    # The program whose function another replaces is loaded by a process of its own.
    new = [a for a in ktextctl("hooks") if a["id"] not in known and a["kind"] != "bpf"]
    known.update(a["id"] for a in new)
    return [f"not made by {user.pid}: {a}" for a in new
            if a["pid"] != (None if a["came_unseen"] and a["id"] in may_come_unseen else user.pid)]


def subject_of(attachment):
    """That of its operations, for the kinds whose subject is theirs alone."""
    owner = {"livepatch": "module", "fentry": "handler", "fexit": "handler", "lsm": "handler",
             "fmod_ret": "handler"}.get(attachment["kind"])
    return owner and f"{attachment[owner]}@{attachment['target']}"


def story_faults(attachments, ops):
    """Each "on" of ftrace is some attachment's, unless a failing insmod took it back itself."""
    by_id = {op["id"]: op for op in ops}
    explained = {a["op"] for a in attachments}
    for op in ops:
        undone = any(other["request"] == op["request"] and other["subject"] == op["subject"]
                     and other["action"] == "disable" for other in ops)
        if op["cause"] in ("ftrace", "kprobe") and op["action"] == "enable":
            if op["id"] not in explained and not undone:
                yield f"nothing came with {op}"
        if not op["subject"] or op["cause"] == "unknown":
            yield f"no story for {op}"
    offs = Counter(op["subject"] for op in ops if op["action"] == "disable")
    ended = Counter(subject_of(a) for a in attachments if a["until_ns"])
    owed = Counter(subject_of(a) for a in attachments if a["until_ns"] and a["op"])
    for subject in ended.keys() - {None}:
        if not owed[subject] <= offs[subject] <= ended[subject]:
            yield f"{subject} went off {offs[subject]} times, and left {ended[subject]} times"
    for a in attachments:
        if a["op"] and by_id[a["op"]]["action"] not in ("enable", "retarget"):
            yield f"{a} came with {by_id[a['op']]}"


def unseen_faults(attachments, excused):
    """For each of the two flags, excused has the attachments that may carry it."""
    return [f"{flag}: {a}" for a in attachments for flag, ids in excused.items()
            if a[flag] and a["id"] not in ids]


def is_before_unseen(now, attachments):
    """The time of what was unseen is only the latest that it can be, so it may have passed."""
    return any(a["came_unseen"] and now < a["since_ns"] or
               a["went_unseen"] and (a["since_ns"] or 0) <= now < a["until_ns"]
               for a in attachments)


def stop(user, active, excused):
    active.remove(user)
    unseen = unseen_ids(user, active)
    user.stop()
    if unseen:
        excused["went_unseen"] |= unseen
        # ktext learns of it only when it is next asked.
        ktextctl("hooks")


def play(half, steps, active):
    subprocess.run(["insmod", MODULES / "ktext.ko"], check=True)
    recorder = subprocess.Popen(["ktextctl", "record", "--force", "-o", RECORDING],
                                stderr=subprocess.PIPE, text=True)
    atexit.register(recorder.kill)
    assert "recording to" in recorder.stderr.readline()
    known = {a["id"] for a in ktextctl("hooks")}
    moments, excused = [], {"came_unseen": set(), "went_unseen": set()}
    for user in [None, *steps]:
        name, makers = "at load", []
        if user in active:
            stop(user, active, excused)
            name = f"{user.name} stops"
        elif user and user.start():
            excused["came_unseen"] |= unseen_ids(user, active)
            active.append(user)
            name, makers = f"{user.name} starts", wrong_makers(user, known, excused["came_unseen"])
        elif user:
            name = f"{user.name} is refused"
            makers = [] if user.may_fail(active) else ["nothing stands in its way"]
        kernel, now, found = stable_step()
        moments.append((name, kernel, now))
        report(f"{half}: {name}", found + makers)

    if half == "second half":
        while active:
            stop(active[-1], active, excused)
        wait_for(lambda: not unlisted_regions(kernel_view(), ktextctl("regions", "--at", "end")))
        moments.append(("all stop", *stable_step()[:2]))
    recorder.send_signal(signal.SIGINT)
    recorder.communicate()
    attachments = ktextctl("hooks", "--all")
    report(f"{half}: operations and attachments agree",
           list(story_faults(attachments, ktextctl("query"))))
    for flag, ids in excused.items():
        print(f"# {flag}: {[a['id'] for a in attachments if a[flag]]}, allowed for {sorted(ids)}")
    report(f"{half}: a tap saw each of the others come and go", unseen_faults(attachments, excused))
    report(f"{half}: one that is planted as unseen is found", [
        f"{flag} is allowed for {a}" for a in attachments for flag in excused
        if not a["handler"].startswith("crowd:fast")
        and not unseen_faults([a | {flag: True}], excused)])
    report(f"{half}: the recording says the same of each step", [
        f"{name}: {fault}" for name, kernel, now in moments for fault in
        differences(kernel, "-i", RECORDING, "--at", f"{now // 10**9}.{now % 10**9:09}",
                    may_doubt=is_before_unseen(now, attachments))])
    if half == "second half":
        for source in ([], ["-i", RECORDING]):
            done = subprocess.run(["ktextctl", "check", *source], text=True, capture_output=True)
            report(f"check finds no problem {'in the recording' if source else 'live'}",
                   [done.stdout + done.stderr] if done.returncode else [])
    # The checker itself must notice an attachment that is missing.
    kernel, present = kernel_view(), ktextctl("hooks", "--own")
    blurred = {name for a in present if a["kind"] == "fprobe" for name in a["functions"]}
    report(f"{half}: a planted omission is found", [
        f"{a} is not missed" for a in present
        if a["kind"] != "tracepoint" and blurred.isdisjoint(a["functions"])
        and not list(attachment_differences(kernel, [b for b in present if b is not a]))])
    subprocess.run(["rmmod", "ktext"], check=True)


def main():
    seed, count = map(int, sys.argv[1:])
    print(f"KTAP version 1\n# seed {seed}")
    rng, users, active = random.Random(seed), all_users(), []
    # Each user comes at least once, and the rest of the steps are any of them.
    steps = users + rng.choices(users, k=max(count - len(users), 0))
    rng.shuffle(steps)
    # Whatever the seed, one fprobe event comes beside another, and one goes.
    steps += 2 * [user for user in users if user.name in ("fast", "faster")]
    try:
        play("first half", steps[:len(steps) // 2], active)
        play("second half", steps[len(steps) // 2:], active)
    finally:
        while active:
            active.pop().stop()
    print(f"1..{len(results)}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
