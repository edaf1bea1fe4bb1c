"""Runs a workload on keyfold or a peer, and notes its time, its peak memory and a digest of its output."""

import argparse
import hashlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from workloads import Workload

HERE = Path(__file__).resolve().parent
KEYFOLD = "keyfold"


def add_common_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scale", type=float, default=1, help="the size of the inputs (default: 1)")
    parser.add_argument("--seed", type=int, default=1, help="the seed of the inputs (default: 1)")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of so many (default: 3)")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for each engine (default: the CPUs)")
    default_data = Path(tempfile.gettempdir()) / "keyfold-bench"
    parser.add_argument("--data", type=Path, default=default_data, help="keeps the inputs (default: %(default)s)")


def input_path(name: str, folder: Path, scale: float, seed: int) -> str:
    # In a child, so that the generator's memory is not inherited into the engines' peaks.
    make = [sys.executable, "-B", str(HERE / "data.py"), name, str(folder), str(scale), str(seed)]
    return subprocess.run(make, check=True, text=True, stdout=subprocess.PIPE).stdout.strip()


@dataclass
class Trial:
    """One engine on one workload, with what its runs have shown."""

    engine: str
    """The name of a peer, or `keyfold`."""
    workload: Workload
    source: str
    table: str | None
    threads: int
    binary: Path | None
    skips_sync: bool = True
    times: list[float] = field(default_factory=list)
    peak_mib: int = 0
    digests: set[str] = field(default_factory=set)
    """For each different result, the digests of its outputs with spaces between them."""
    error: str = ""

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    def keyfold_command(self, binary: Path, target: Path) -> list[str]:
        workload = self.workload
        command = [str(binary.resolve()), "run", str(HERE / "jobs" / f"{workload.job}.yaml"), "--quiet"]
        command += ["--threads", str(self.threads)]
        # No peer flushes its output.
        command += ["--no-sync"] if self.skips_sync else []
        command += ["--input", "-" if workload.piped else self.source]
        command += [f"--output={name}={target}-{name}" for name in workload.outputs] or ["--output", str(target)]
        command += ["--memory", f"{workload.memory_mib}MiB"] if workload.memory_mib else []
        return command + (["--table", f"{Path(self.table).stem}={self.table}"] if self.table else [])

    def peer_command(self, target: Path) -> list[str]:
        workload = self.workload
        command = [sys.executable, "-B", str(HERE / "peers.py"), self.engine, workload.job]
        command += ["/dev/stdin" if workload.piped else self.source, str(target), "--threads", str(self.threads)]
        command += ["--memory-mib", str(workload.memory_mib)] if workload.memory_mib else []
        command += [f"--output={name}" for name in workload.outputs]
        return command + (["--table", self.table] if self.table else [])

    def run(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            target = Path(folder) / "out"
            self.time(target)
            if not self.error:
                files = [Path(f"{target}-{name}") for name in self.workload.outputs] or [target]
                self.digests.add(" ".join(map(digest, files)))

    def time(self, target: Path, exits: tuple[int, ...] = (0,)) -> None:
        with ExitStack() as stack:
            out, err = (stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(2))
            command = self.keyfold_command(self.binary, target) if self.binary else self.peer_command(target)
            feed = None
            if self.workload.piped:
                feed = stack.enter_context(subprocess.Popen(["cat", self.source], stdout=subprocess.PIPE)).stdout
            start = time.perf_counter()
            child = subprocess.Popen(command, stdin=feed, stdout=out, stderr=err, cwd=target.parent)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            out.seek(0)
            err.seek(0)
            if os.waitstatus_to_exitcode(status) not in exits:
                self.error = err.read().strip()[-400:] or f"wait status {status}"
                return
            self.times.append(seconds if self.binary else float(out.read().split()[-1]))
            self.peak_mib = max(self.peak_mib, usage.ru_maxrss // 1024)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def trial(engine: str, workload: Workload, args: argparse.Namespace, scale: float, threads: int) -> Trial:
    """Writes the workload's inputs, if they are missing."""
    scale *= workload.size
    source = input_path(workload.input, args.data, scale, args.seed)
    table = input_path(workload.table, args.data, scale, args.seed) if workload.table else None
    return Trial(engine, workload, source, table, threads, args.keyfold if engine == KEYFOLD else None)


class Runnable(Protocol):
    error: str

    def run(self) -> None: ...


def take_turns(trials: Sequence[Runnable], runs: int) -> None:
    """In turns, so that a machine that slows down slows them all alike."""
    for _ in range(runs):
        for each in trials:
            if not each.error:
                each.run()
