# SPDX-License-Identifier: GPL-2.0
"""Find the tests, and read what each one's header asks for."""

import re
import shlex
import subprocess
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

TOP = Path(__file__).resolve().parents[3]
HEADER = re.compile(r"(?:#|//|/?\s?\*) (vm|suite|kernels|time|needs): (.*?)(?: \*/)?$")
HEADER_LINES = 20
CHOICES = {
    "suite": {"capture", "long"},
    "kernels": {"once", "6.1", "6.12", "7.2", "7", "rt", "debug", "calldepth", "its"},
    "needs": {"source", "perf", "vmlinux", "debuginfo"},
}
# These are 6.12 again, and differ only in what the module gets to see.
MITIGATED = ("calldepth", "its")


class UsageError(Exception):
    """The request, or a test's header, makes no sense."""


def kernel_tool(*args: str) -> str:
    return subprocess.run([TOP / "selftests/vm/kernel", *args], check=True, text=True,
                          stdout=subprocess.PIPE).stdout.strip()


@cache
def slowness(kernel: str) -> int:
    return int(kernel_tool("slowness", kernel))


@dataclass
class Test:
    name: str
    # A program in the installed tree, or else a command for the host.
    program: str = ""
    command: list[str] = field(default_factory=list)
    header: dict[str, list[str]] = field(default_factory=dict)

    def asks(self, key: str) -> list[str]:
        return self.header.get(key, [])

    @property
    def seconds(self) -> int:
        return int((self.asks("time") or ["20"])[0])

    def limit(self, kernel: str) -> int:
        """Seconds after which the test counts as hung."""
        # A host test's guests may have to queue.
        seconds = max(900 if self.command else 300, 10 * self.seconds)
        return seconds * slowness(kernel) if self.uses_kernel else seconds

    @property
    def uses_kernel(self) -> bool:
        return self.name not in ("unit", "fuzz")

    def runs_on(self, kernel: str) -> bool:
        if kernel in MITIGATED and not self.asks("kernels"):
            return "capture" in self.asks("suite")
        return self.asks("kernels") in ([], ["once"]) or kernel in self.asks("kernels")


def read_header(path: Path) -> dict[str, list[str]]:
    header: dict[str, list[str]] = {}
    for line in path.read_text().splitlines()[:HEADER_LINES]:
        if match := HEADER.match(line):
            key, words = match[1], shlex.split(match[2])
            if key in CHOICES and not CHOICES[key].issuperset(words):
                raise UsageError(f"{path}: '{key}:' takes {', '.join(sorted(CHOICES[key]))}")
            if key == "time" and not match[2].isdigit():
                raise UsageError(f"{path}: 'time:' takes a number of seconds")
            header.setdefault(key, []).extend(words)
    return header


def find_tests(root: Path) -> list[Test]:
    tests = []
    for path in sorted([*root.glob("*_test.c"), *root.glob("*_test.sh")]):
        tests.append(Test(path.stem.removesuffix("_test"), program=path.name.removesuffix(".c"),
                          header=read_header(path)))
    for path in sorted(root.glob("host/*_test.sh")):
        tests.append(Test(path.stem.removesuffix("_test"), command=[str(path)],
                          header=read_header(path)))
    for path in (root / "unit/Makefile", root / "fuzz/Makefile"):
        if path.exists():
            tests.append(Test(path.parent.name,
                              command=["make", "-sj2", "-C", str(path.parent), "check"],
                              header={"time": ["90"], **read_header(path), "kernels": ["once"]}))
    return tests


def select(tests: list[Test], plans: list[tuple[str, str]], names: list[str],
           long: bool) -> list[tuple[str, Test]]:
    """Pair tests with kernels. Each plan is a kernel and a suite, "" for all."""
    known = {test.name for test in tests}
    wanted = {re.sub(r"_test(\.sh|\.c)?$", "", Path(name).name) for name in names}
    if unknown := wanted - known:
        raise UsageError(f"no test is called {', '.join(sorted(unknown))}; "
                         f"there are: {' '.join(sorted(known))}")
    chosen = []
    for index, (kernel, suite) in enumerate(plans):
        for test in tests:
            if wanted and test.name not in wanted:
                continue
            if "long" in test.asks("suite") and not long and not wanted:
                continue
            if suite and suite not in test.asks("suite"):
                continue
            if test.runs_on(kernel) and not (index and "once" in test.asks("kernels")):
                chosen.append((kernel, test))
    if not chosen:
        raise UsageError("none of those tests runs on that kernel")
    return chosen
