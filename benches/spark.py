#!/usr/bin/env python3
"""Time `--engine spark` beside Spark SQL on the same cluster and input, and print a Markdown table.

Both write a folder of sorted parts. The engines take turns, and each figure is the median of the
runs. Exits 1 if a run fails, or if the parts, joined, differ.
"""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from measure import HERE, KEYFOLD, add_common_options, input_path, take_turns
from spark_sql import QUERIES
from workloads import WORKLOADS

SPARK_SQL = "Spark SQL"
PARTS_PER_CORE = 2
ENVIRONMENT = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
PROPERTIES = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.eventLog.enabled": "true",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
    # No job starts before all the executors are there.
    "spark.scheduler.minRegisteredResourcesRatio": "1",
}


class Figures(NamedTuple):
    seconds: float
    """The whole process, with the start and the end of Spark."""
    job_seconds: float
    """From the start of the first Spark job to the end of the last."""
    shuffled_bytes: float


def read_event_log(log: Path, seconds: float) -> Figures:
    events = [json.loads(line) for line in log.read_text().splitlines()]
    started = min(event["Submission Time"] for event in events if event["Event"] == "SparkListenerJobStart")
    ended = max(event["Completion Time"] for event in events if event["Event"] == "SparkListenerJobEnd")
    writes = [event["Task Metrics"]["Shuffle Write Metrics"] for event in events if "Task Metrics" in event]
    return Figures(seconds, (ended - started) / 1000, sum(write["Shuffle Bytes Written"] for write in writes))


def digest_of_parts(folder: Path) -> str:
    digest = hashlib.sha256()
    for part in sorted(folder.glob("part-*")):
        with part.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


@dataclass
class ClusterTrial:
    """One engine on one job, with what its runs have shown."""

    engine: str
    job: str
    source: str
    cores: int
    binary: Path
    runs: list[Figures] = field(default_factory=list)
    digests: set[str] = field(default_factory=set)
    error: str = ""

    def command(self, folder: Path) -> list[str]:
        target, parts = str(folder / "out"), PARTS_PER_CORE * self.cores
        master = ["--master", f"local-cluster[{self.cores},1,1024]"]
        properties = PROPERTIES | {"spark.eventLog.dir": str(folder / "events"), "spark.cores.max": str(self.cores)}
        pairs = [f"{key}={value}" for key, value in properties.items()]
        if self.engine == SPARK_SQL:
            program = [str(HERE / "spark_sql.py"), self.job, self.source, target, str(parts)]
            return ["spark-submit", *master, *(f"--conf={pair}" for pair in pairs), *program]
        spec = (HERE / "jobs" / f"{self.job}.yaml").read_text()
        (folder / "job.yaml").write_text(f"{spec}output:\n  partition: {{range: {parts}}}\n")
        command = [str(self.binary.resolve()), "run", "job.yaml", "--input", self.source, "--output", target]
        return [*command, "--engine", "spark", *master, *(f"--spark-conf={pair}" for pair in pairs)]

    def run(self) -> None:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "events").mkdir()
            command, start = self.command(folder), time.perf_counter()
            child = subprocess.run(command, cwd=folder, env=os.environ | ENVIRONMENT, capture_output=True, text=True)
            seconds = time.perf_counter() - start
            if child.returncode:
                self.error = (child.stderr + child.stdout).strip()[-400:] or f"exit status {child.returncode}"
                return
            self.runs.append(read_event_log(next((folder / "events").iterdir()), seconds))
            self.digests.add(digest_of_parts(folder / "out"))

    def row(self) -> str:
        seconds, job_seconds, shuffled_bytes = map(statistics.median, zip(*self.runs, strict=True))
        size = os.path.getsize(self.source)
        rate = size / job_seconds / self.cores / 1e6
        cells = f"{seconds:.1f} s | {job_seconds:.1f} s | {rate:.1f} MB/s | {shuffled_bytes / size:.2f}"
        return f"| {self.job}, {size / 1e6:.0f} MB | {self.engine} | {cells} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"default: {' '.join(QUERIES)}")
    parser.add_argument("--keyfold", type=Path, required=True, help="the release binary")
    add_common_options(parser)
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(QUERIES):
        parser.error(f"unknown: {', '.join(unknown)}. Choose from: {', '.join(QUERIES)}")

    print("| job | engine | whole run | Spark's jobs | for each core | shuffled per input byte |")
    print("|---|---|--:|--:|--:|--:|")
    for job in args.jobs or QUERIES:
        source = input_path(WORKLOADS[job].input, args.data, args.scale, args.seed)
        trials = [ClusterTrial(engine, job, source, args.threads, args.keyfold) for engine in (KEYFOLD, SPARK_SQL)]
        take_turns(trials, args.runs)
        for each in trials:
            if each.error:
                raise SystemExit(f"{job}, {each.engine}: {each.error}")
            print(each.row(), flush=True)
        if len(trials[0].digests | trials[1].digests) != 1:
            raise SystemExit(f"{job}: the outputs differ")


if __name__ == "__main__":
    main()
