# SPDX-License-Identifier: GPL-2.0
"""Count the cases in a program's TAP or KTAP output."""

import re
from dataclasses import dataclass, field

CASE = re.compile(r"(ok|not ok)\b ?\d* ?(?:- )?(.*)")
PLAN = re.compile(r"1\.\.(\d+)")
SKIP = re.compile(r"#\s*skip\b", re.IGNORECASE)
VERDICT = re.compile(r"(ok|not ok) 1 selftests: \S+ \S+(?: # (.*))?")
KSFT_SKIP = 4


@dataclass
class Result:
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def count(lines: list[str], status: int) -> Result:
    """Indented subtests are left out, since their parent's line covers them."""
    result = Result()
    plans = []
    for line in lines:
        if plan := PLAN.match(line):
            plans.append(int(plan[1]))
        elif line.startswith("Bail out!"):
            result.failed.append(line)
        elif case := CASE.match(line):
            if case[1] == "not ok":
                result.failed.append(case[2])
            elif SKIP.search(line):
                result.skipped.append(case[2])
            else:
                result.passed += 1

    cases = result.passed + len(result.failed) + len(result.skipped)
    skips = [line for line in lines if SKIP.search(line)]
    if not cases and (status == KSFT_SKIP or (not status and skips)):
        result.skipped.append((skips or lines or ["no reason given"])[-1])
    elif not plans or not cases:
        result.failed.append(f"no plan, or no cases (exit status {status})")
    elif sum(plans) != cases:
        result.failed.append(f"planned {sum(plans)} cases and ran {cases}")
    elif status and not result.failed and not (status == KSFT_SKIP and result.skipped):
        result.failed.append(f"exit status {status}")
    return result


def count_kselftest(lines: list[str]) -> Result:
    """Count one program's cases in what run_kselftest.sh made of its output."""
    inner = [line[2:] for line in lines if line.startswith("# ")]
    verdict = VERDICT.fullmatch(lines[-1]) if lines else None
    note = (verdict[2] or "") if verdict else "the guest stopped before the test ended"
    if note.startswith("exit="):
        return count(inner, int(note.removeprefix("exit=")))
    if verdict and verdict[1] == "ok":
        return count(inner, KSFT_SKIP if note else 0)
    result = count(inner, 0)
    result.failed.append(note or "it did not start")
    return result
