# SPDX-License-Identifier: GPL-2.0
"""As much of gdb's remote protocol as it takes to step one CPU in QEMU."""

import socket
import struct
from typing import NamedTuple


class Registers(NamedTuple):
    fp: int
    sp: int
    pc: int
    general: tuple[int, ...] = ()


class Stub:
    def __init__(self, path: str, arm64: bool = False) -> None:
        self.arm64 = arm64
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(600)
        self.socket.connect(path)
        self.received = b""
        # QEMU stops a running guest when a debugger connects, and reports that unasked.
        self.receive()

    def receive(self) -> str:
        while (end := self.received.find(b"#")) < 0 or len(self.received) < end + 3:
            if not (more := self.socket.recv(65536)):
                raise EOFError("the guest has gone")
            self.received += more
        packet = self.received[self.received.index(b"$") + 1:end]
        self.received = self.received[end + 3:]
        self.socket.sendall(b"+")
        return packet.decode()

    def ask(self, request: str) -> str:
        self.socket.sendall(f"${request}#{sum(request.encode()) % 256:02x}".encode())
        reply = self.receive()
        if not reply or reply[0] == "E":
            raise OSError(f"QEMU answered '{request}' with '{reply}'")
        return reply

    def registers(self) -> Registers:
        if self.arm64:
            values = struct.unpack_from("<33Q", bytes.fromhex(self.ask("g")[:33 * 16]))
            return Registers(fp=values[29], sp=values[31], pc=values[32], general=values)
        values = struct.unpack_from("<17Q", bytes.fromhex(self.ask("g")[:17 * 16]))
        return Registers(fp=values[6], sp=values[7], pc=values[16])

    def read(self, addr: int, size: int) -> bytes:
        return bytes.fromhex(self.ask(f"m{addr:x},{size:x}"))

    def break_at(self, addr: int) -> None:
        """A hardware breakpoint, which leaves the text alone."""
        self.ask(f"Z1,{addr:x},1")

    def step(self) -> Registers:
        """QEMU holds interrupts back meanwhile."""
        self.ask("s")
        return self.registers()

    def resume(self) -> Registers:
        self.ask("c")
        return self.registers()

    def run_to(self, addr: int) -> Registers:
        self.break_at(addr)
        registers = self.resume()
        self.ask(f"z1,{addr:x},1")
        if registers.pc != addr:
            raise RuntimeError(f"stopped at {registers.pc:#x} on the way to {addr:#x}")
        return registers

    def detach(self) -> None:
        self.socket.sendall(b"$D#44")
        while self.socket.recv(1) not in (b"K", b""):
            pass
        self.socket.close()
