"""Flags that make no sense, and surroundings in which Spark cannot work."""

import os
import socket

import pytest
from engines import LOCAL, Engine, stand_in

import jobs

PREVIOUS = b"previous\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in.txt").write_text("b\na\n")
    (tmp_path / "out.txt").write_bytes(PREVIOUS)
    output = {"path": "out.txt", "overwrite": True}
    return jobs.write(tmp_path, {"input": {"paths": "in.txt"}, "key": {"sort": "line"}, "output": output})


def assert_fails(outcome, status, says):
    assert (outcome.status, outcome.files["out.txt"]) == (status, PREVIOUS), outcome.said
    assert says in outcome.said
    assert len(outcome.said.splitlines()) <= 2


def spark_submit_that(script, folder):
    (folder / "bin").mkdir()
    (folder / "bin/spark-submit").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin/spark-submit").chmod(0o755)
    return Engine(["--engine", "spark"], {"PATH": "/nowhere", "SPARK_HOME": str(folder), "TMPDIR": str(folder)})


@pytest.mark.parametrize("flag", ["--master=local", "--spark-conf=spark.a=b"])
def test_flags_of_spark_need_its_engine(flag, folder):
    assert_fails(LOCAL.run(folder, "job.yaml", flag), 2, "add --engine spark")


@pytest.mark.parametrize(
    ("flag", "says"),
    [
        ("--input=-", "cannot use stdin"),
        ("--output=-", "cannot use stdout"),
        ("--input=/dev/null", "cannot use the pipe or device /dev/null"),
        ("--output=/dev/null", "cannot use a pipe or device as the output"),
        ("--spark-conf=spark.a", "KEY=VALUE"),
        ("--spark-conf=executor.memory=1g", "start with `spark.`"),
        ("--spark-conf=spark.keyfold.tasksize=1MiB", "`spark.keyfold.taskSize`"),
        ("--spark-conf=spark.keyfold.taskSize=0", "a size such as"),
        ("--spark-conf=spark.submit.deployMode=cluster", "always `client`"),
    ],
)
def test_what_cannot_work_is_refused(flag, says, folder):
    assert_fails(stand_in("1MiB").run(folder, "job.yaml", flag), 2, says)


def test_no_spark_submit(folder):
    engine = Engine(["--engine", "spark"], {"PATH": "/nowhere", "SPARK_HOME": "/nowhere"})
    assert_fails(engine.run(folder, "job.yaml"), 3, "no `spark-submit` on PATH or under SPARK_HOME")


def test_an_unreachable_master(folder):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        master = f"spark://127.0.0.1:{deaf.getsockname()[1]}"
        assert_fails(stand_in("1MiB").run(folder, "job.yaml", "--master", master), 3, f"master {master}")


def test_a_start_that_hangs(folder):
    engine = spark_submit_that(f"echo $$ >{folder}/pid; exec /bin/sleep 600", folder)
    outcome = engine.run(folder, "job.yaml", "--spark-conf=spark.keyfold.startTimeout=1")
    assert_fails(outcome, 3, "did not start within 1 s")
    with pytest.raises(ProcessLookupError):
        os.kill(int(outcome.files["pid"]), 0)


def test_an_error_of_the_surroundings_in_a_task_keeps_its_message(folder):
    outcome = stand_in("1MiB").run(folder, "job.yaml", "--temp-dir=/nowhere", env={"KEYFOLD_TUNING": "spill"})
    assert_fails(outcome, 3, "on an executor: cannot spill to /nowhere")


def test_secrets_stay_off_the_command_line(folder):
    flags = ["--spark-conf=spark.authenticate.secret=hunter2", "--spark-conf=spark.driver.memory=2g"]
    outcome = stand_in("1MiB").run(folder, "job.yaml", *flags, env={"STAND_IN_ARGUMENTS": f"{folder}/arguments"})
    assert outcome.files["out.txt"] == b"a\nb\n"
    assert b"spark.driver.memory=2g" in outcome.files["arguments"]
    assert b"hunter2" not in outcome.files["arguments"]


def test_secrets_stay_out_of_messages(folder):
    engine = spark_submit_that("echo 'java.lang.SecurityException: hunter2 is wrong'; exit 1", folder)
    outcome = engine.run(folder, "job.yaml", "--spark-conf=spark.authenticate.secret=hunter2")
    assert_fails(outcome, 3, "Spark failed: *** is wrong")
