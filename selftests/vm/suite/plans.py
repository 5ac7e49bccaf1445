# SPDX-License-Identifier: GPL-2.0
"""Which tests run on which kernel, and how long that should take.

A test's header says where it can run, and a plan says where it does. A plan gives each kernel
the names of tests, and of the groups in GROUPS. Documentation/testing.rst has the reasons.
"""

from collections.abc import Callable

from catalog import Test, UsageError

Run = tuple[str, Test]

GROUPS: dict[str, Callable[[Test], bool]] = {
    "@all": lambda test: True,
    "@short": lambda test: "long" not in test.asks("suite"),
    "@capture": lambda test: "capture" in test.asks("suite"),
}
# These check what the module records, and all share one guest.
CORE = "capture attribution concurrency load netlink notifier history"
# These depend most on the kernel's series.
SERIES = f"{CORE} refusal cost crash dead_ftrace ibt sites frames explain inject"

PLANS = {
    "ci": {
        "6.12": "@short",
        "6.1": SERIES,
        "7": f"{SERIES} replay disk execmem record_unseen",
        "debug": "capture attribution concurrency netlink notifier events",
        "arm64": "@capture",
    },
    "all": {
        "6.12": "@all",
        "6.1": "@capture explain inject story bad_site baseline limits storm crowd upstream "
               "disk_boots disk_damage",
        "7": "@capture explain inject story bad_site baseline limits storm crowd upstream "
             "disk_boots disk_damage attach_cost leftover record_unseen kdump stall torture zoo "
             "check listed churn trace trace_vmlinux lines events",
        "7.2": "@capture story",
        "rt": f"{CORE} cost silence crash replay story limits torture",
        "debug": f"{CORE} refusal replay story leftover kasan allocation reload torture tree "
                 "zoo check events configs",
        "calldepth": f"{CORE} call_depth cost replay verify sites disk",
        "its": f"{CORE} its cost replay verify sites disk",
        "arm64": "@capture explain inject story bad_site panic record stat watch export_boots "
                 "demo storm reload torture zoo check listed events",
        "arm64-7": "@capture explain story",
        "arm64-16k": f"{CORE} crash replay verify frames disk explain",
    },
}

# Seconds of one core, under emulation. A guest of the debug kernel ends with a search for leaks.
BUILD_PROGRAMS = 90
BUILD_MODULES = 50
BOOT = 5
LEAK_SEARCH = 50
DEBUG_SLOWDOWN = 5
ARM64_SLOWDOWN = 1.3


def choose(tests: list[Test], kernel: str, arch: str, words: list[str]) -> list[Test]:
    """A group gives those of its tests that can run there, and a name must be of one that can."""
    known = {test.name: test for test in tests}
    if unknown := set(words) - known.keys() - GROUPS.keys():
        raise UsageError(f"no test is called {', '.join(sorted(unknown))}; "
                         f"there are: {' '.join(sorted(known))}")
    if unfit := [word for word in words if word in known and not known[word].runs_on(kernel, arch)]:
        raise UsageError(f"by its header, {unfit[0]} does not run on {kernel}")
    groups = [GROUPS[word] for word in words if word in GROUPS]
    return [test for test in tests if test.runs_on(kernel, arch)
            and (test.name in words or any(has(test) for has in groups))]


def expected_seconds(kernel: str, test: Test) -> float:
    if kernel == "debug" and test.uses_kernel and test.asks("kernels") != ["debug"]:
        return test.seconds * DEBUG_SLOWDOWN
    if kernel.startswith("arm64") and test.uses_kernel:
        return test.seconds * ARM64_SLOWDOWN
    return test.seconds


def print_plan(runs: list[Run], workers: int) -> None:
    kernels = dict.fromkeys(kernel for kernel, _ in runs)
    architectures = {kernel.startswith("arm64") for kernel in kernels}
    total = float(BUILD_PROGRAMS * len(architectures))
    for kernel in kernels:
        tests = [test for name, test in runs if name == kernel]
        for test in tests:
            print(f"run   {kernel:9} {test.name:24} {expected_seconds(kernel, test):6.0f} s")
        batches = {tuple(test.asks("vm")) for test in tests if test.program}
        seconds = (BUILD_MODULES + len(batches) * (LEAK_SEARCH if kernel == "debug" else BOOT)
                   + sum(expected_seconds(kernel, test) for test in tests))
        print(f"sum   {kernel:9} {f'{len(tests)} tests, build, boots':24} {seconds:6.0f} s")
        total += seconds
    print(f"{len(runs)} runs and {total / 60:.0f} minutes of work: "
          f"{total / 60 / workers:.0f} minutes, {workers} at a time, with the kernels cached")
