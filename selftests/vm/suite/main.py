#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Fetch and build what the chosen tests need, run them, and count their cases."""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from catalog import TOP, Test, UsageError, find_tests, kernel_tool
from jobs import Batch, HostJob, Job, run_all
from plans import PLANS, Run, choose, print_plan
from report import Report
from tap import KSFT_SKIP, Result

CORES = len(os.sched_getaffinity(0))


def select(tests: list[Test], plan: str | None, kernel: str,
           names: list[str]) -> tuple[list[Run], dict[str, str]]:
    """The runs, and what the runner calls each of their kernels."""
    name = kernel_tool("name", kernel)
    names = [re.sub(r"_test(\.sh|\.c)?$", "", Path(word).name) for word in names]
    if not plan:
        parts = {name: " ".join(names) or "@short"}
    elif kernel:
        parts = {name: PLANS[plan].get(name, "@all")}
    else:
        parts = PLANS[plan]
    kernels = {name: str(Path(kernel).resolve()) if name.startswith("tree-") else name
               for name in parts}
    chosen = [(name, test) for name, words in parts.items()
              for test in choose(tests, name, kernel_tool("arch", kernels[name]), words.split())]
    if plan and names:
        if absent := set(names) - {test.name for _, test in chosen}:
            raise UsageError(f"the plan has no test called {', '.join(sorted(absent))} there")
        chosen = [(name, test) for name, test in chosen if test.name in names]
    if not chosen:
        raise UsageError("no test runs on that kernel")
    return chosen, kernels


def fetch(kernel: str, tests: list[Test]) -> bool:
    """Fetch it and what its tests need. Returns False if the mirror has dropped it."""
    try:
        kernel_tool("dir", kernel)
    except subprocess.CalledProcessError as error:
        if error.returncode != KSFT_SKIP:
            raise
        return False
    for need in {need for test in tests for need in test.asks("needs")}:
        kernel_tool(need, kernel)
    return True


def fetch_all(chosen: list[Run], kernels: dict[str, str], report: Report) -> list[Run]:
    """The debug kernel builds while the others download. Returns the runs that have a kernel."""
    used = sorted({name for name, test in chosen if test.uses_kernel})
    with ThreadPoolExecutor(len(kernels)) as pool:
        found = {name: pool.submit(fetch, kernels[name], [t for k, t in chosen if k == name])
                 for name in used}
    gone = [name for name in used if not found[name].result()]
    for name in gone:
        reason = f"kernel {name} # SKIP Debian's mirror no longer has it"
        report.add(name, "every test", Result(skipped=[reason]), 0, Path(os.devnull))
    return [(name, test) for name, test in chosen if name not in gone or not test.uses_kernel]


def make(*args: str) -> None:
    subprocess.run(["make", "-s", f"-j{CORES}", "-C", TOP, *args], check=True,
                   stdout=subprocess.DEVNULL)


def build(chosen: list[Run], kernels: dict[str, str]) -> None:
    used = {kernels[kernel] for kernel, test in chosen if test.uses_kernel}
    if not used:
        return
    print(f"Building for {', '.join(sorted(used))}", flush=True)
    programs = {test.program for _, test in chosen if test.program}
    # Downloads and unpacking use one core each, and often none.
    with ThreadPoolExecutor() as pool:
        steps = [pool.submit(make, "fixtures", f"KERNEL={kernel}") for kernel in used]
        steps.append(pool.submit(make, "ktextctl"))
        steps.append(pool.submit(make, "selftests", f"PROGRAMS={' '.join(programs)}"))
        for step in steps:
            step.result()
    for kernel in used:
        if kernel_tool("foreign", kernel):
            wanted = {test.program for name, test in chosen if kernels[name] == kernel}
            make("cross-ktextctl", "cross-selftests", f"KERNEL={kernel}",
                 f"PROGRAMS={' '.join(wanted)}")


def environment(name: str, kernel: str, tests: list[Test]) -> dict[str, str]:
    env = {"KERNEL": kernel, "KTEXT_TOP": str(TOP),
           "KTEXT_MODULES": str(TOP / "build" / name / "modules")}
    env |= {key: os.environ[key] for key in ("KTEXT_SEED", "KTEXT_RELOADS") if key in os.environ}
    for need in {need for test in tests for need in test.asks("needs")}:
        env[f"KTEXT_{need.upper()}"] = kernel_tool(need, kernel)
    return env


def plan_jobs(chosen: list[Run], kernels: dict[str, str], tree: Path, logs: Path,
              report: Report) -> list[Job]:
    jobs: list[Job] = []
    batches: dict[tuple[str, ...], list[Test]] = {}
    for name, test in chosen:
        if test.program:
            batches.setdefault((name, *test.asks("vm")), []).append(test)
            continue
        env = environment(name, kernels[name], [test])
        env["PATH"] = f"{TOP / 'user'}:{os.environ['PATH']}"
        jobs.append(HostJob(test, name, env, logs / name, report))
    for (name, *options), tests in batches.items():
        jobs.append(Batch(tests, tree, name, environment(name, kernels[name], tests),
                          logs / name / (tests[0].name if options else "shared"), report))
    return jobs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plan", choices=PLANS, help="run the tests that it gives each kernel")
    parser.add_argument("--kernel", default="",
                        help="run the short tests on it, or only its part of the plan")
    parser.add_argument("--dry-run", action="store_true",
                        help="only print what would run, and how long it should take")
    parser.add_argument("--jobs", type=int, default=CORES, help="tests at a time (one a core)")
    parser.add_argument("--logs", type=Path, default=TOP / "build/logs")
    parser.add_argument("--root", type=Path, help="find tests here, and build nothing")
    parser.add_argument("--tree", type=Path, default=TOP / "build/kselftest",
                        help="the installed kselftest tree")
    parser.add_argument("names", nargs="*", help="run only these tests")
    args = parser.parse_args()

    # The makes below choose their own jobs and variables.
    for variable in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "KERNEL", "KDIR", "TESTS"):
        os.environ.pop(variable, None)
    chosen, kernels = select(find_tests(args.root or TOP / "selftests"), args.plan, args.kernel,
                             args.names)
    if args.dry_run:
        print_plan(chosen, args.jobs)
        return 0

    start = time.monotonic()
    report = Report()
    chosen = fetch_all(chosen, kernels, report)
    if not args.root:
        build(chosen, kernels)
    jobs = plan_jobs(chosen, kernels, args.tree, args.logs, report)
    built = time.monotonic()
    run_all(jobs, args.jobs)
    print(f"{built - start:.0f} s to fetch and build, {time.monotonic() - built:.0f} s to test")
    return report.finish()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except (UsageError, subprocess.CalledProcessError) as error:
        print(f"suite: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
