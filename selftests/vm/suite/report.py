# SPDX-License-Identifier: GPL-2.0
"""Print results as they come, and the totals at the end."""

import threading
from pathlib import Path

from tap import Result

LOG_TAIL = 150


def read_lines(log: Path) -> list[str]:
    if not log.exists():
        return []
    return log.read_text(errors="replace").rstrip("\n").split("\n")


class Report:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.total = Result()

    def add(self, kernel: str, name: str, result: Result, seconds: float, log: Path) -> None:
        word = "FAIL" if result.failed else "ok" if result.passed else "skip"
        cases = result.passed + len(result.failed) + len(result.skipped)
        lines = [f"{word:4}  {kernel:9} {name:24} {result.passed:4}/{cases:<4} {seconds:6.1f} s"]
        lines += [f"      skipped: {case}" for case in result.skipped]
        if result.failed:
            lines += [f"      | {line}" for line in read_lines(log)[-LOG_TAIL:]]
            lines += [f"      the whole log is {log}"]
        with self.lock:
            print("\n".join(lines), flush=True)
            self.total.passed += result.passed
            self.total.failed += [f"{kernel} {name}: {case}" for case in result.failed]
            self.total.skipped += result.skipped

    def finish(self) -> int:
        for case in self.total.failed:
            print(f"failed: {case}")
        print(f"{self.total.passed} passed, {len(self.total.failed)} failed, "
              f"{len(self.total.skipped)} skipped")
        return 1 if self.total.failed or not self.total.passed else 0
