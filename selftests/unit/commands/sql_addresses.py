#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: sql_addresses.py RECORDING

Holds what SQL makes of the regions' addresses against Python's integers.
"""

import json
import subprocess
import sys


def ask(*arguments):
    done = subprocess.run(["ktextctl", *arguments, "-j", "-i", sys.argv[1]],
                          capture_output=True, text=True, check=False)
    print(done.stderr if done.returncode == 2 else "", end="")
    return [json.loads(line) for line in done.stdout.splitlines()]


def shown(value):
    return f"{value:#018x}" if value >= 1 << 63 else int(value)


regions = sorted((row["id"], int(row["addr"], 16), row["size"])
                 for row in ask("regions") if row["type"] == "region")
addresses = sorted({addr for _, addr, _ in regions})
low, mid, high = addresses[0], addresses[len(addresses) // 2], addresses[-1]
assert low < mid < high
cases = {}

# Each of these reads the same in both languages.
for term in ("addr + size", "size + addr - 1", f"addr - {low:#x}", f"{low:#x} - addr",
             "addr % 4096", "addr & 0xfff", "addr & ~0xfff", "addr & 0xfffffffffffff000",
             "addr | 7", "addr >> 32", "addr >> 12 << 12",
             f"addr + size > {mid:#x} + 1", f"addr < {mid}", "addr > -1",
             "addr > 0", "addr < 1e19", "addr < 1e20", f"(addr + 0) == {mid:#X}"):
    cases[f"SELECT {term} AS v FROM regions ORDER BY id"] = [
        eval(term, {"addr": addr, "size": size}) for _, addr, size in regions]

each = "SELECT min(addr) AS v FROM regions GROUP BY addr HAVING"
for form in (f"{mid:#x}", f"{mid}", f"'{mid:#X}'", f"'{mid:x}'", f"{mid - 8:#x} + 8"):
    cases[f"{each} min(addr) < {form} ORDER BY 1"] = [a for a in addresses if a < mid]
    cases[f"{each} max(addr) IN (1, {form})"] = [mid]
    cases[f"{each} coalesce(addr, 0) BETWEEN {form} AND {high:#x} ORDER BY 1 DESC"] = [
        a for a in reversed(addresses) if a >= mid]
cases.update({
    "SELECT max(addr) - min(addr) AS v FROM regions": [high - low],
    "SELECT DISTINCT addr / 16 * 16 AS v FROM regions ORDER BY 1": sorted(
        {a // 16 * 16 for a in addresses}),
    'SELECT "max(addr)" AS v FROM (SELECT max(addr) FROM regions)': [high],
    'SELECT max(addr) || "" AS v FROM regions': [high],
    "SELECT ~max(addr) AS v FROM regions": [(1 << 64) - 1 - high],
    f"SELECT sum(addr - {low:#x}) AS v FROM regions": [sum(a - low for _, a, _ in regions)],
    f"SELECT (SELECT min(addr) FROM regions) = {low:#x} AS v": [1],
    "WITH t(offset) AS (SELECT max(addr) FROM regions) SELECT offset + 1 AS v FROM t": [high + 1],
    f"SELECT CASE min(addr) WHEN {low:#x} THEN 1 END AS v FROM regions": [1],
    f"SELECT {mid:#x} AS v UNION SELECT addr FROM regions ORDER BY 1": addresses,
    "SELECT id AS v FROM regions ORDER BY addr + size DESC, id": [
        row[0] for row in sorted(regions, key=lambda row: (-row[1] - row[2], row[0]))],
    f"SELECT id AS v FROM regions WHERE {mid:#x} BETWEEN addr AND addr + size - 1 ORDER BY 1": [
        number for number, addr, size in regions if addr <= mid < addr + size],
    "SELECT printf('%s', max(addr)) AS v FROM regions WHERE addr LIKE '0xff%'": [high],
})

failed = False
for statement, values in cases.items():
    found = [row["v"] for row in ask("query", "--sql", statement)]
    if found != [shown(value) for value in values]:
        print(f"{statement}: {found[:4]}, not {[shown(value) for value in values[:4]]}")
        failed = True
sys.exit(failed)
