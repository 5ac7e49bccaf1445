#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: splice.py TRACE IN OUT [no-pokes]

Makes the first event of the perf.data IN an intel_pt, and gives it the packets from encode.py, as
tools/perf/Documentation/perf.data-file-format.txt lays those out. A case's time is that at which
its task took its name, if IN has that. Prints those times. "no-pokes" leaves out all TEXT_POKEs.
"""

import json
import struct
import sys
from pathlib import Path

COMM, TEXT_POKE, AUXTRACE_INFO, AUXTRACE = 3, 20, 70, 71
FEATURE_AUXTRACE = 18
HEADER = struct.Struct("<8s8Q32s")
PMU, TSC, NORETCOMP, BRANCH = 8, 1 << 10, 1 << 11, 1 << 13
SAMPLE_IP, SAMPLE_ADDR = 1 << 0, 1 << 3
# The id, the stream's id, the CPU and the identifier.
AFTER_TIME = (1 << 6, 1 << 9, 1 << 7, 1 << 16)


def record(kind, body):
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def split(data):
    at = 0
    while at < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        yield kind, data[at:at + size]
        at += size


def trace_info():
    """One tick of the TSC is a nanosecond, and each CPU has a buffer."""
    return record(AUXTRACE_INFO, struct.pack("<II10Q", 1, 0, PMU, 0, 1, 0, 1, TSC, NORETCOMP, 0, 0,
                                             1))


def trace_piece(packets, ns, offset):
    """It starts with PSB, the time, 64-bit mode and PSBEND."""
    data = b"\x02\x82" * 8 + b"\x19" + ns.to_bytes(7, "little") + b"\x99\x01\x02\x23" + packets
    data += bytes(-len(data) % 8)
    return record(AUXTRACE, struct.pack("<3Q4i", len(data), offset, ns, 0, -1, 0, 0)), data


def main():
    cases = json.loads(Path(sys.argv[1]).read_text())
    old = Path(sys.argv[2]).read_bytes()
    header = list(HEADER.unpack_from(old))
    _, _, attr_size, attrs, attrs_size, start, size, _, _, bitmap = header
    bits = int.from_bytes(bitmap, "little")
    places = struct.iter_unpack("<QQ", old[start + size:][:16 * bits.bit_count()])
    features = {bit: old[offset:offset + length] for bit, (offset, length) in
                zip((bit for bit in range(256) if bits >> bit & 1), places)}

    new = bytearray(old[:start])
    struct.pack_into("<I4xQ", new, attrs, PMU, 1 | TSC | NORETCOMP | BRANCH)
    new[attrs + 4:attrs + 8] = old[attrs + 4:attrs + 8]
    for attr in range(attrs, attrs + attrs_size, attr_size):
        new[attr + 24] |= SAMPLE_IP | SAMPLE_ADDR
    sample_type, = struct.unpack_from("<Q", old, attrs + 24)
    time_from_end = 8 * (1 + sum(bool(sample_type & bit) for bit in AFTER_TIME))

    records = [(kind, data) for kind, data in split(old[start:start + size])
               if kind != TEXT_POKE or "no-pokes" not in sys.argv]
    times = {name: case["ns"] for name, case in cases.items()}
    if not struct.unpack_from("<Q", old, attrs + 40)[0] >> 25 & 1:  # use_clockid
        names = {data[16:].split(b"\0")[0].decode(): data for kind, data in records if kind == COMM}
        times = {name: struct.unpack("<Q", names[name][-time_from_end:][:8])[0] + 1
                 for name in cases}

    # perf finds the pieces by their index, so they may lie anywhere among the records.
    new += trace_info()
    index, offset = [], 0
    for number, (name, case) in enumerate(cases.items()):
        first, end = (n * len(records) // len(cases) for n in (number, number + 1))
        share = records[first:end]
        new += b"".join(data for _, data in share)
        head, data = trace_piece(bytes.fromhex(case["packets"]), times[name], offset)
        index += [len(new), len(head)]
        new += head + data
        offset += len(data)
    features[FEATURE_AUXTRACE] = struct.pack(f"<{len(index) + 1}Q", len(cases), *index)

    header[6], header[9] = len(new) - start, (bits | 1 << FEATURE_AUXTRACE).to_bytes(32, "little")
    HEADER.pack_into(new, 0, *header)
    blobs = [features[bit] for bit in sorted(features)]
    offset = len(new) + 16 * len(blobs)
    for blob in blobs:
        new += struct.pack("<QQ", offset, len(blob))
        offset += len(blob)
    Path(sys.argv[3]).write_bytes(new + b"".join(blobs))
    json.dump(times, sys.stdout)


main()
