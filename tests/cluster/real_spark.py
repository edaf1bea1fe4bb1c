"""Spark itself, with two executors on loopback, and what can be seen of it from outside."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import pytest

from engines import Engine, spark_flags

HERE = Path(__file__).parent
MASTER = "local-cluster[2,1,1024]"
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": sys.executable,
    # A task that was not given the keys must fail, and not ask a cloud's metadata address.
    "AWS_EC2_METADATA_DISABLED": "true",
}
# Short runs are over before the optimising compiler pays. The serial collector sizes its heap by need alone.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


class EventLog:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def events(self):
        """Those that are whole so far."""
        return [json.loads(line) for log in self.folder.iterdir() for line in log.read_bytes().split(b"\n")[:-1]]

    def count(self, kind):
        return sum(event["Event"] == f"SparkListener{kind}" for event in self.events())

    def tasks(self):
        """The ends of the latest keyfold run's tasks, by the name of their stage."""
        name, ends = None, {}
        for event in self.events():
            if event["Event"] == "SparkListenerJobStart":
                name = event["Properties"]["spark.job.description"]
                ends = defaultdict(list) if name == "start" else ends
            elif event["Event"] == "SparkListenerTaskEnd":
                ends[name].append(event)
        return ends

    def busy_executors(self):
        """Those that ran the latest run's map tasks, and those that ran the tasks of the pass after."""
        tasks = self.tasks()
        later = next((ends for name, ends in tasks.items() if name.startswith(("reduce", "merge", "scan"))), [])
        # A stage with a shuffle has one more task, which only gathers the results.
        working = ([end for end in ends if end["Stage ID"] == ends[0]["Stage ID"]] for ends in (tasks["map"], later))
        return [{end["Task Info"]["Executor ID"] for end in ends} for ends in working]


def properties(log):
    return {
        "ui.enabled": "false",
        "driver.host": "127.0.0.1",
        "driver.bindAddress": "127.0.0.1",
        "eventLog.enabled": "true",
        "eventLog.compress": "false",
        "eventLog.rolling.enabled": "false",
        "eventLog.dir": log.folder,
        "scheduler.minRegisteredResourcesRatio": 1,
        "cores.max": 2,
        "driver.extraJavaOptions": JAVA_OPTIONS,
        "executor.extraJavaOptions": JAVA_OPTIONS,
    }


def cluster(task_size, log, master=MASTER):
    """The engine as users run it: each run starts an application."""
    return Engine([*spark_flags(properties(log) | {"keyfold.taskSize": task_size}), "--master", master], ENVIRONMENT)


class Resident:
    """One application for many runs, which stays until it is closed."""

    def __init__(self, folder):
        self.log, self.queue = EventLog(folder / "events"), folder / "queue"
        os.mkfifo(self.queue)
        flags = [f"--conf=spark.{key}={value}" for key, value in properties(self.log).items()]
        command = ["spark-submit", "--master", MASTER, *flags, HERE / "resident/application.py", self.queue]
        with (folder / "spark.log").open("w") as printed:
            self.process = subprocess.Popen(
                command, env=os.environ | ENVIRONMENT, stdout=printed, stderr=printed, process_group=0
            )

    def engine(self, task_size):
        env = {"PATH": f"{HERE / 'resident'}:{os.environ['PATH']}", "RESIDENT_QUEUE": str(self.queue)}
        return Engine(spark_flags({"keyfold.taskSize": task_size}), env)

    def close(self):
        os.killpg(self.process.pid, signal.SIGTERM)
        self.process.wait(timeout=60)


def eventually(is_true):
    """Spark writes its event log, and ends its executors, a little after the fact."""
    deadline = time.monotonic() + 20
    while not is_true() and time.monotonic() < deadline:
        time.sleep(0.1)
    return is_true()


def descendants(pid):
    """A process and all that it has started, each with its command line and those of the processes between."""
    found, waiting = {}, [(pid, {})]
    while waiting:
        pid, above = waiting.pop()
        with contextlib.suppress(OSError):
            found[pid] = above | {pid: Path(f"/proc/{pid}/cmdline").read_bytes()}
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                with contextlib.suppress(OSError):
                    waiting += [(int(child), found[pid]) for child in children.read_text().split()]
    return found


def is_executor(command):
    return b"CoarseGrainedExecutorBackend" in command


def executor_at_work(process, tasks_before):
    """Waits until so many tasks of the run `process` have been seen, and gives the executor of the next."""
    seen = set()
    while process.poll() is None:
        for pid, line in descendants(process.pid).items():
            if b"spark-task" in line[pid]:
                seen.add(pid)
                if len(seen) > tasks_before:
                    return next(pid for pid, command in line.items() if is_executor(command))
        time.sleep(0.1)
    pytest.fail(f"the run ended early: {process.stderr.read()}")


def watch(process):
    """Until the run ends: the peak MiB of the driver's three processes, and the command lines of all below keyfold."""
    peaks, commands = {}, set()
    while process.poll() is None:
        for pid, line in descendants(process.pid).items():
            commands |= {line[pid]} if pid != process.pid else set()
            if pid == process.pid or b"driver.py" in line[pid]:
                role = "keyfold" if pid == process.pid else "java" if b"SparkSubmit" in line[pid] else "python"
                with contextlib.suppress(OSError, IndexError):
                    kibibytes = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
                    peaks[role] = max(peaks.get(role, 0), kibibytes >> 10)
        time.sleep(0.2)
    return peaks, commands
