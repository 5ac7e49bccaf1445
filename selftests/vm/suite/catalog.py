# SPDX-License-Identifier: GPL-2.0
"""Find the tests, and read what each one's header asks for."""

import re
import shlex
import subprocess
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

TOP = Path(__file__).resolve().parents[3]
HEADER = re.compile(r"(?:#|//|/?\s?\*) (runs|vm|suite|kernels|arch|time|needs): (.*?)(?: \*/)?$")
HEADER_LINES = 20
CHOICES = {
    "runs": {"host"},
    "suite": {"capture", "long"},
    "kernels": {"once", "6.1", "6.12", "7.2", "7", "rt", "debug", "calldepth", "its",
                "arm64", "arm64-7", "arm64-16k"},
    "arch": {"amd64", "arm64"},
    "needs": {"source", "source7", "perf", "ownperf", "vmlinux", "debuginfo"},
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
        seconds = max(900 if self.command else 300, 20 * self.seconds)
        return seconds * slowness(kernel) if self.uses_kernel else seconds

    @property
    def uses_kernel(self) -> bool:
        return self.name not in ("unit", "fuzz")

    def runs_on(self, kernel: str, arch: str) -> bool:
        if self.asks("arch"):
            if arch not in self.asks("arch"):
                return False
        elif arch == "arm64" and self.uses_kernel:
            return "capture" in self.asks("suite") or kernel in self.asks("kernels")
        if kernel in MITIGATED and self.uses_kernel and self.asks("kernels") in ([], ["once"]):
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


def name_of(path: Path) -> str:
    return path.stem.removesuffix("_test")


def find_sources(root: Path, folders: str) -> list[Path]:
    return sorted(path for suffix in ("c", "sh")
                  for path in root.glob(f"{folders}/*_test.{suffix}"))


def refuse_namesakes(paths: list[Path]) -> None:
    """Tests are chosen, built and logged by name alone, so one would hide the other."""
    seen: dict[str, Path] = {}
    for path in paths:
        first = seen.setdefault(name_of(path), path)
        if first != path:
            raise UsageError(f"two tests are called {name_of(path)}: {first} and {path}")


def find_tests(root: Path) -> list[Test]:
    sources = find_sources(root, "*")
    refuse_namesakes(sources + find_sources(root, "unit/*"))
    tests = []
    for path in sources:
        test = Test(name_of(path), header=read_header(path))
        if not test.asks("runs"):
            test.program = path.name.removesuffix(".c")
        elif path.suffix == ".sh":
            test.command = [str(path)]
        else:
            raise UsageError(f"{path}: only a script can run on the host")
        tests.append(test)
    for path in (root / "unit/Makefile", root / "fuzz/Makefile"):
        if path.exists():
            tests.append(Test(path.parent.name,
                              command=["make", "-sj2", "-C", str(path.parent), "check"],
                              header={"time": ["90"], **read_header(path), "kernels": ["once"]}))
    return tests
