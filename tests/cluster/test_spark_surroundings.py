"""Flags that make no sense, and surroundings in which Spark cannot work."""

import os
import signal
import socket

import pytest

import jobs
from engines import LOCAL, Engine, finish, stand_in
from real_spark import eventually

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
    assert_fails(outcome, 3, "did not start an executor within 1 s")
    with pytest.raises(ProcessLookupError):
        os.kill(int(outcome.files["pid"]), 0)


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_while_spark_starts(sent, status, folder):
    process = spark_submit_that(f"echo $$ >{folder}/pid; exec /bin/sleep 600", folder).start(folder, "job.yaml")
    assert eventually(lambda: (folder / "pid").exists() and (folder / "pid").read_text())
    process.send_signal(sent)
    outcome = finish(process, folder)
    assert_fails(outcome, status, "nothing was committed")
    assert not list(folder.glob("keyfold-spark-*"))
    with pytest.raises(ProcessLookupError):
        os.kill(int(outcome.files["pid"]), 0)


@pytest.mark.parametrize(
    "secret", ["authenticate.secret=hunter2", "a.options=-Dpassword=hunter2", "a.url=https://me:hunter2@127.0.0.1"]
)
def test_secrets_stay_off_the_command_line(secret, folder):
    flags = [f"--spark-conf=spark.{secret}", "--spark-conf=spark.driver.memory=2g"]
    outcome = stand_in("1MiB").run(folder, "job.yaml", *flags, env={"STAND_IN_ARGUMENTS": f"{folder}/arguments"})
    assert outcome.files["out.txt"] == b"a\nb\n"
    assert b"spark.driver.memory=2g" in outcome.files["arguments"]
    assert b"hunter2" not in outcome.files["arguments"]


def test_secrets_stay_out_of_messages(folder):
    engine = spark_submit_that("echo 'java.lang.SecurityException: hunter2 is wrong'; exit 1", folder)
    outcome = engine.run(folder, "job.yaml", "--spark-conf=spark.authenticate.secret=hunter2")
    assert_fails(outcome, 3, "Spark failed: *** is wrong")
