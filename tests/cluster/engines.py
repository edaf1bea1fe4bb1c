"""Runs a job on either engine, and tells what it left behind."""

import bz2
import gzip
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KEYFOLD = Path(os.environ.get("KEYFOLD", ROOT / "target/debug/keyfold")).resolve()
# Sizes at which a few records cross every boundary.
TINY = {"KEYFOLD_TUNING": "chunk=16,batch=2,sort=64"}
SMALL = {"KEYFOLD_TUNING": "chunk=512,batch=16,sort=2048"}


@dataclass
class Engine:
    flags: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)

    def start(self, folder, *args, env=None):
        command = [KEYFOLD, "run", *args, "--quiet", "--report", "report.json", *self.flags]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        env = inherited | self.env | (env or {})
        return subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)

    def run(self, folder, *args, env=None):
        return finish(self.start(folder, *args, env=env), folder)


LOCAL = Engine()


def spark_flags(properties):
    return ["--engine", "spark", *(f"--spark-conf=spark.{key}={value}" for key, value in properties.items())]


def stand_in(task_size):
    """The Spark engine, with the stand-in for Spark."""
    path = f"{Path(__file__).parent / 'stand_in'}:{os.environ['PATH']}"
    return Engine(spark_flags({"keyfold.taskSize": task_size}), {"PATH": path, "PYSPARK_PYTHON": sys.executable})


@dataclass
class Outcome:
    status: int
    said: str
    counters: dict[str, int]
    files: dict[str, bytes]


def finish(process, folder):
    try:
        said = process.communicate(timeout=300)[1].decode()
    finally:
        process.kill()
    report = folder / "report.json"
    counters = json.loads(report.read_text())["counters"] if report.exists() else {}
    counters.pop("spilled_bytes", None)
    report.unlink(missing_ok=True)
    files = {str(path.relative_to(folder)): content(path) for path in sorted(folder.rglob("*")) if path.is_file()}
    return Outcome(process.returncode, said, counters, files)


def content(path):
    """What must not depend on the engine: the bytes before compression, and of Parquet the records."""
    data = path.read_bytes()
    if path.suffix in (".gz", ".bz2"):
        try:
            return (gzip if path.suffix == ".gz" else bz2).decompress(data)
        except (OSError, EOFError, ValueError):
            return data
    if path.suffix in (".zst", ".snappy", ".lz4", ".deflate") or data.startswith(b"PAR1"):
        return subprocess.run([KEYFOLD, "cat", path], capture_output=True).stdout
    return data


def with_parts_joined(outcome):
    """The cuts between the parts of a `range` may differ, and with them where each header is."""
    parts = sorted(name for name in outcome.files if "part-r-" in name)
    first_lines = {outcome.files[name].partition(b"\n")[0] for name in parts}
    has_header = len(first_lines) == 1
    joined = b"".join(outcome.files[name].partition(b"\n")[2] if has_header else outcome.files[name] for name in parts)
    files = outcome.files | dict.fromkeys(parts, b"") | {"the parts, joined": joined}
    return Outcome(outcome.status, outcome.said, outcome.counters, files)


def compare(engine, folder, *args, env=None, run=Engine.run, run_local=Engine.run):
    """Runs job.yaml locally and on `engine`, each time in the folder as it is now. Gives what both left."""
    pristine = shutil.copytree(folder, folder.with_name(folder.name + "-pristine"), symlinks=True)
    expected = run_local(LOCAL, folder, *args, env=env)
    shutil.rmtree(folder)
    pristine.rename(folder)
    found = run(engine, folder, *args, env=env)
    assert (found.status, found.said) == (expected.status, expected.said)
    # How far a failed run has read depends on where its chunks end.
    settled = list(expected.counters | found.counters) if expected.status == 0 else ["input_files", "bad_records"]
    assert [found.counters.get(name) for name in settled] == [expected.counters.get(name) for name in settled], settled
    assert not list(folder.rglob(".keyfold-*"))
    is_ranged = b"range:" in expected.files.get("job.yaml", b"")
    files = [(with_parts_joined(outcome) if is_ranged else outcome).files for outcome in (found, expected)]
    assert list(files[0]) == list(files[1])
    differing = [name for name in files[0] if files[0][name] != files[1][name]]
    assert not differing, [(name, files[0][name][:300], files[1][name][:300]) for name in differing[:2]]
    return found
