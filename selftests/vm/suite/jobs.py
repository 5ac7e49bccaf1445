# SPDX-License-Identifier: GPL-2.0
"""Run tests on every core.

A boot costs as much as a short test, so tests that want the same machine form
a batch. Any number of guests can serve one batch: each claims its next test by
making a folder on the host. That balances the load without knowing how long
tests take, and a crash costs only the test that was running.
"""

import os
import shutil
import signal
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tap
from catalog import TOP, Test
from report import Report, read_lines

BOOT_SECONDS = 12
# On top of a test's own limit, for a guest too stuck to enforce it.
GRACE_SECONDS = 90
interrupted = threading.Event()


def supervise(command: list[str], env: dict[str, str], log: Path,
              overdue: Callable[[], bool]) -> int:
    """Run a command, asking twice a second whether to end it and its children."""
    with log.open("w") as out, subprocess.Popen(
            command, cwd=TOP, env=os.environ | env, stdin=subprocess.DEVNULL, stdout=out,
            stderr=subprocess.STDOUT, start_new_session=True) as process:
        while True:
            try:
                return process.wait(0.5)
            except subprocess.TimeoutExpired:
                if overdue() or interrupted.is_set():
                    os.killpg(process.pid, signal.SIGKILL)
                    out.write("\n# killed: it took too long, or the run was interrupted\n")
                    return process.wait()


class Job(ABC):
    def __init__(self, kernel: str, env: dict[str, str], logs: Path, report: Report) -> None:
        self.kernel = kernel
        self.env = env
        self.logs = logs
        self.report = report
        self.workers = 0
        self.started = 0
        logs.mkdir(parents=True, exist_ok=True)

    @abstractmethod
    def urgency(self) -> float:
        """Seconds of work for one more worker, or 0 if none is wanted."""

    @abstractmethod
    def run(self, turn: int) -> None:
        """Do that work."""


class HostJob(Job):
    def __init__(self, test: Test, kernel: str, env: dict[str, str], logs: Path,
                 report: Report) -> None:
        super().__init__(kernel, env, logs, report)
        self.test = test

    def urgency(self) -> float:
        # These cannot be shared out, so they go before any batch, longest first.
        return 0 if self.started else 1e6 + self.test.seconds

    def run(self, turn: int) -> None:
        log = self.logs / f"{self.test.name}.host.log"
        limit = self.test.limit(self.env["KERNEL"])
        start = time.monotonic()
        status = supervise(self.test.command, self.env, log,
                           lambda: time.monotonic() - start > limit)
        self.report.add("-" if "once" in self.test.asks("kernels") else self.kernel,
                        self.test.name, tap.count(read_lines(log), status),
                        time.monotonic() - start, log)


class Batch(Job):
    def __init__(self, tests: list[Test], tree: Path, kernel: str, env: dict[str, str],
                 logs: Path, report: Report) -> None:
        shutil.rmtree(logs, ignore_errors=True)
        super().__init__(kernel, env, logs, report)
        self.tests = sorted(tests, key=lambda test: -test.seconds)
        self.tree = tree
        self.unbootable = False

    def waiting(self) -> list[Test]:
        return [test for test in self.tests if not (self.logs / test.program).exists()]

    def urgency(self) -> float:
        share = sum(test.seconds for test in self.waiting()) / (self.workers + 1)
        if self.unbootable or (self.workers and
                               (share < BOOT_SECONDS or len(self.waiting()) <= self.workers)):
            return 0
        # A second boot is worth its price only once nothing else is left.
        return share if self.workers or not share else 1e3 + share

    def run(self, turn: int) -> None:
        guest = Guest(self, f"guest{turn}")
        status = supervise(guest.command(), {}, guest.log, guest.poll)
        guest.poll()
        if guest.current:
            guest.finish(guest.current)
        if status:
            self.unbootable = not guest.reported
            lines = read_lines(guest.log) or [f"exit status {status}"]
            self.report.add(self.kernel, f"guest of {', '.join(guest.reported) or 'no test'}",
                            tap.Result(failed=[lines[-1]]), 0, guest.log)


class Guest:
    """One boot, followed through the files that in-guest writes."""

    def __init__(self, batch: Batch, name: str) -> None:
        self.batch = batch
        self.name = name
        self.log = batch.logs / f"{name}.log"
        self.console = batch.logs / f"{name}.console"
        self.current: Test | None = None
        self.since = time.monotonic()
        self.reported: list[str] = []

    def command(self) -> list[str]:
        batch = self.batch
        return [str(TOP / "selftests/vm/run"), "--kernel", batch.env["KERNEL"], "--timeout", "0",
                "--share", str(batch.logs), "--console", str(self.console),
                *(word for pair in batch.env.items() for word in ("--env", "=".join(pair))),
                *batch.tests[0].asks("vm"), "--",
                str(TOP / "selftests/vm/suite/in-guest"), str(batch.tree), self.name,
                *(f"{test.program}:{test.limit(batch.env['KERNEL'])}" for test in batch.tests)]

    def finish(self, test: Test) -> None:
        folder = self.batch.logs / test.program
        start = (folder / self.name).stat().st_mtime
        end = (folder / "done").stat().st_mtime if (folder / "done").exists() else time.time()
        self.batch.report.add(self.batch.kernel, test.name,
                              tap.count_kselftest(read_lines(folder / "log")), end - start,
                              folder / "log")
        self.reported.append(test.name)
        self.current, self.since = None, time.monotonic()

    def poll(self) -> bool:
        """Report the tests that have ended, and say whether the guest is stuck."""
        if not self.console.exists():
            self.since = time.monotonic()
        for test in self.batch.tests:
            folder = self.batch.logs / test.program
            if test.name in self.reported or not (folder / self.name).exists():
                continue
            if (folder / "done").exists():
                self.finish(test)
            elif test is not self.current:
                self.current, self.since = test, time.monotonic()
        limit = (self.current or self.batch.tests[-1]).limit(self.batch.env["KERNEL"])
        return time.monotonic() - self.since > limit + GRACE_SECONDS


def run_all(jobs: list[Job], workers: int) -> None:
    lock = threading.Lock()

    def work() -> None:
        while not interrupted.is_set():
            with lock:
                job = max(jobs, key=lambda job: job.urgency())
                if not job.urgency():
                    return
                job.workers += 1
                job.started += 1
                turn = job.started
            job.run(turn)
            with lock:
                job.workers -= 1

    with ThreadPoolExecutor(workers) as pool:
        try:
            for future in [pool.submit(work) for _ in range(workers)]:
                future.result()
        finally:
            interrupted.set()
