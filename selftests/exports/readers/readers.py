# SPDX-License-Identifier: GPL-2.0
"""What the real readers make of an export, and the checks that hold for any recording."""

import collections
import dataclasses
import decimal
import json
import os
import re
import subprocess
import traceback

PERFS = ["perf", os.environ.get("KTEXT_PERF")]
PERF_LINE = re.compile(r"\s*(.*?) +(-?\d+)/(-?\d+) +\[(-?\d+)\] +(\d+)\.(\d{9}): "
                       r"PERF_RECORD_(\w+?)\b:? ?(.*)")


def run(*command):
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, f"{command}: exit status {result.returncode}\n{result.stderr}"
    return result


def equal(found, expected):
    if found != expected and isinstance(found, list):
        for index, (a, b) in enumerate(zip(found, expected)):
            assert a == b, f"item {index}: found {a!r:.500}, expected {b!r:.500}"
    assert found == expected, f"found {found!r:.1000}, expected {expected!r:.1000}"


def must_fail(check, *args):
    try:
        check(*args)
    except AssertionError:
        return
    raise AssertionError("the planted fault was not noticed")


def tap(cases):
    """Run (name, function, argument...) tuples, and return the exit status."""
    failed = False
    print(f"TAP version 13\n1..{len(cases)}")
    for number, (name, function, *args) in enumerate(cases, 1):
        try:
            function(*args)
            print(f"ok {number} {name}", flush=True)
        except Exception:
            failed = True
            print(re.sub("(?m)^", "# ", traceback.format_exc().rstrip()))
            print(f"not ok {number} {name}", flush=True)
    return int(failed)


class Recording:
    def __init__(self, path):
        self.path = path
        items = self.ask("query", "--changes")
        self.ops = {item["id"]: item for item in items if item["type"] == "op"}
        self.changes = [item for item in items if item["type"] == "change"]
        self.gaps = [item for item in items if item["type"] == "gap"]
        self.perf, self.pprof, self.perfetto = map(self.export, ("perf", "pprof", "perfetto"))

    def ask(self, *command):
        result = subprocess.run(["ktextctl", *command, "-j", "-i", self.path],
                                capture_output=True, encoding="utf-8")
        assert result.returncode in (0, 3), result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    def export(self, form):
        run("ktextctl", "export", "-i", self.path, "--format", form, "-o", f"{self.path}.{form}")
        return f"{self.path}.{form}"


@dataclasses.dataclass
class PerfRecord:
    comm: str
    pid: int
    tid: int
    time: int
    kind: str
    text: str
    old: bytearray = dataclasses.field(default_factory=bytearray)
    new: bytearray = dataclasses.field(default_factory=bytearray)

    @property
    def addr(self):
        return int(re.search(r"ffff[0-9a-f]{12}", self.text)[0], 16)


def perf_script(perf, path, *options):
    return run(perf, "script", "-i", path, "--ns", "-F", "comm,pid,tid,cpu,time",
               "--show-text-poke-events", "--show-mmap-events", "--show-lost-events", *options)


def perf_records(perf, path):
    records = []
    for line in perf_script(perf, path).stdout.splitlines():
        if line.startswith("            Old bytes:"):
            records[-1].old += bytes.fromhex(line[22:])
        elif line.startswith("            New bytes:"):
            records[-1].new += bytes.fromhex(line[22:])
        else:
            match = PERF_LINE.fullmatch(line)
            assert match, f"perf printed {line!r}"
            comm, pid, tid, _, seconds, ns, kind, text = match.groups()
            records.append(PerfRecord(comm, int(pid), int(tid), int(seconds + ns), kind, text))
    return records


def perf_code(records, addr, side):
    """The bytes from addr on that the first run of records there brings (new) or ends (old)."""
    code = bytearray()
    for record in records:
        one_sided = record.kind == "TEXT_POKE" and not (record.old and record.new)
        if one_sided and getattr(record, side) and record.addr == addr + len(code):
            code += getattr(record, side)
        elif code:
            break
    return bytes(code)


def check_perf_changes(recording, perf, path=None):
    """A change is cut where a region begins or ends, so this goes by the byte."""
    pokes = [(r.time, r.addr + i, *pair, r.tid) for r in perf_records(perf, path or recording.perf)
             for i, pair in enumerate(zip(r.old, r.new))]
    changes = [(c["time_ns"], int(c["addr"], 16) + i, *pair, recording.ops[c["op"]]["tid"])
               for c in recording.changes
               for i, pair in enumerate(zip(bytes.fromhex(c["old"]), bytes.fromhex(c["new"])))]
    assert changes
    # query goes by operation and perf by time. A stable sort keeps the order within a batch.
    equal(pokes, sorted(changes, key=lambda change: change[0]))


def pprof(*args):
    return run(os.environ["PPROF"], *args).stdout


def pprof_stacks(path, value, *options):
    """Totals by stack, each a tuple of names with the innermost first."""
    unit = ["-unit=ns"] if value == "time" else []
    text = pprof("-traces", f"-sample_index={value}", *unit, *options, path)
    stacks = collections.Counter()
    for trace in re.split(r"(?m)^-+\+-+\n", text)[1:-1]:
        match = re.search(r"(?ms)^ *(\d+)(?:ns)?   (.*)", trace)
        stacks[tuple(line.strip() for line in match[2].splitlines())] += int(match[1])
    return stacks


def check_pprof_totals(recording, path=None):
    rows = [row for row in recording.ask("stat", "--by", "cause") if row["type"] == "stat"]
    assert rows
    for value, field in [("operations", "ops"), ("sites", "sites"),
                         ("cross_calls", "cross_calls"), ("time", "duration_ns")]:
        totals = collections.Counter()
        for stack, count in pprof_stacks(path or recording.pprof, value).items():
            totals[stack[0].split()[0]] += count
        equal(+totals, +collections.Counter({row["cause"]: row[field] for row in rows}))


def timeline(path):
    """The document, and its slices with "start" and "end" in nanoseconds."""
    with open(path, encoding="utf-8") as file:
        document = json.load(file, parse_float=decimal.Decimal)
    return document, [
        event | {"start": int(event["ts"] * 1000), "end": int((event["ts"] + event["dur"]) * 1000)}
        for event in document["traceEvents"] if event["ph"] != "M"]


def check_timeline(recording, path=None):
    document, slices = timeline(path or recording.perfetto)
    names = {e["tid"]: e["args"]["name"] for e in document["traceEvents"]
             if e["name"] == "thread_name"}
    ops = recording.ops.values()
    assert ops
    equal({s["args"]["id"]: (s["start"], s["end"] - s["start"], s["args"]["subject"],
                             s["args"]["pid"], names[s["tid"]])
           for s in slices if s["cat"] == "op"},
          {op["id"]: (op["time_ns"], op["duration_ns"] or 0, op["subject"], op["pid"], op["cause"])
           for op in ops})

    hits = collections.Counter()
    for item in slices:
        if item["cat"] == "cross_call":
            hits[item["args"]["op"]] += item["args"]["cross_calls"]
    equal(dict(hits), {op["id"]: op["cross_calls"] for op in ops if op["cross_calls"]})

    regions = [r for r in recording.ask("regions") if r["type"] == "region"]
    equal(collections.Counter((s["args"]["addr"], s["args"]["died_ns"] and s["end"])
                              for s in slices if s["cat"] == "region"),
          collections.Counter((r["addr"], r["died_ns"]) for r in regions))

    rows = collections.defaultdict(list)
    for item in sorted(slices, key=lambda s: (s["start"], -s["end"])):
        ends = rows[item["tid"]]
        ends[:] = [end for end in ends if end > item["start"]]
        assert all(item["end"] <= end for end in ends), f"does not nest: {item}"
        ends.append(item["end"])
