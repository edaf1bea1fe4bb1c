"""Runs on Spark itself, with two executor processes. Each takes a start of Spark, so each checks much."""

import contextlib
import json
import os
import signal
import time
from collections import defaultdict
from pathlib import Path

import pytest
from engines import cluster, compare, finish

import jobs

OUTPUTS = jobs.outputs(records_per_part=5000)


def finished_tasks(events):
    """For each description of a Spark job: the executor and the ending of every task that fed its shuffle."""
    [log] = events.iterdir()
    names, tasks = {}, defaultdict(list)
    for event in map(json.loads, log.read_text().splitlines()):
        if event["Event"] == "SparkListenerStageSubmitted":
            names[event["Stage Info"]["Stage ID"]] = event["Properties"]["spark.job.description"]
        elif event["Event"] == "SparkListenerTaskEnd" and event["Task Type"] == "ShuffleMapTask":
            ending = event["Task End Reason"]["Reason"]
            tasks[names[event["Stage ID"]]].append((event["Task Info"]["Executor ID"], ending))
    return tasks


def ancestry(pid):
    """A process, its parent and so on, each with its command line."""
    with contextlib.suppress(OSError):
        while pid > 1:
            yield pid, Path(f"/proc/{pid}/cmdline").read_bytes()
            pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def executor_at_work(process, tasks_before):
    """Waits until so many tasks of the run `process` have been seen, and gives the executor of the next."""
    seen = set()
    while process.poll() is None:
        for pid in {int(name) for name in os.listdir("/proc") if name.isdigit()} - seen:
            if b"spark-task" in next(ancestry(pid), (pid, b""))[1] and process.pid in (line := dict(ancestry(pid))):
                seen.add(pid)
                if len(seen) > tasks_before:
                    return next(pid for pid, command in line.items() if b"CoarseGrainedExecutorBackend" in command)
        time.sleep(0.05)
    pytest.fail(f"the run ended early: {process.stderr.read()}")


@pytest.mark.parametrize(
    ("job", "output"),
    [("word-count", "hash"), ("secondary-sort", "range"), ("join", "splits"), ("two-stages", "records")],
)
def test_both_executors_give_the_local_results(job, output, large, tmp_path):
    folder = jobs.write(tmp_path / "job", jobs.job(job, large) | {"output": OUTPUTS[output]})
    found = compare(cluster("400KiB", tmp_path / "events"), folder, "job.yaml")
    assert found.status == 0, found.said
    tasks = finished_tasks(tmp_path / "events")
    assert {executor for executor, _ in tasks["map"]} == {"0", "1"}
    later = [task for name, ran in tasks.items() if name.startswith(("reduce", "merge", "scan")) for task in ran]
    assert {executor for executor, _ in later} == {"0", "1"}


def test_millions_of_groups_with_an_executor_killed(tmp_path):
    (tmp_path / "in.txt").write_text("".join(f"{number * 7919 % 2_000_003}\n" for number in range(2_100_000)))
    sections = {"input": {"paths": f"{tmp_path}/in.txt"}, "key": {"group": "line"}, "reduce": {"n": "count"}}
    folder = jobs.write(tmp_path / "job", sections | {"output": {"path": "out", "partition": {"fields": "n"}}})

    def run_and_kill(engine, folder, *args, env):
        process = engine.start(folder, *args, env=env)
        # By then both executors hold the output of map tasks, which has to be made again.
        os.kill(executor_at_work(process, tasks_before=4), signal.SIGKILL)
        return finish(process, folder)

    found = compare(cluster("4MiB", tmp_path / "events"), folder, "job.yaml", run=run_and_kill)
    assert found.counters["groups"] == 2_000_003
    assert "SparkListenerExecutorRemoved" in next((tmp_path / "events").iterdir()).read_text()


def test_a_bad_record_is_reported_and_not_retried(large, tmp_path):
    sections = jobs.job("many-groups", large) | {"output": OUTPUTS["file"]}
    sections["bad-records"]["max"] = 400
    found = compare(cluster("400KiB", tmp_path / "events"), jobs.write(tmp_path / "job", sections), "job.yaml")
    assert "this is bad record number 401" in found.said
    assert {ending for _, ending in finished_tasks(tmp_path / "events")["map"]} == {"Success"}


def test_sigterm_stops_the_application(large, tmp_path):
    folder = jobs.write(tmp_path / "job", jobs.job("two-stages", large) | {"output": OUTPUTS["file"]})
    (folder / "out.json").write_text("previous")
    process = cluster("200KiB", tmp_path / "events").start(folder, "job.yaml", "--overwrite")
    executor = executor_at_work(process, tasks_before=1)
    process.terminate()
    outcome = finish(process, folder)
    assert (outcome.status, outcome.files["out.json"]) == (143, b"previous")
    assert sorted(path.name for path in folder.iterdir()) == ["job.yaml", "out.json", "rejects.jsonl"]
    assert "SparkListenerApplicationEnd" in next((tmp_path / "events").iterdir()).read_text()
    command = Path(f"/proc/{executor}/cmdline")
    assert not command.exists() or not command.read_bytes()


def test_a_failure_of_spark_is_one_line_and_a_log(small, tmp_path):
    folder = jobs.write(tmp_path / "job", jobs.job("word-count", small) | {"output": OUTPUTS["file"]})
    engine = cluster("1MiB", tmp_path / "events", master="local[many]")
    outcome = engine.run(folder, "job.yaml", env={"TMPDIR": str(tmp_path)})
    cause, pointer = outcome.said.splitlines()
    assert (outcome.status, cause) == (3, "error: Spark failed: Could not parse Master URL: 'local[many]'")
    assert "org.apache.spark" in Path(pointer.split()[-1]).read_text()
