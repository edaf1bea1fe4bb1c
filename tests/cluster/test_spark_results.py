"""On two real executors, every kind of job gives the local engine's bytes, counters and rejects."""

import pytest

import jobs
from engines import SMALL, compare
from real_spark import eventually

OUTPUTS = jobs.outputs(records_per_part=700)
PARTITIONS = ["hash", "range", "splits", "records", "fields"]
PAIRS = [(job, output) for job in jobs.KEYED for output in PARTITIONS]
PAIRS += [("secondary-sort", "file"), ("word-count", "folder")]
BOTH = {"0", "1"}


@pytest.mark.parametrize(("job", "output"), PAIRS)
def test_from_files(job, output, medium, resident, tmp_path):
    folder = jobs.write(tmp_path / "job", jobs.job(job, medium) | {"output": OUTPUTS[output]})
    found = compare(resident.engine("100KiB"), folder, "job.yaml", env=SMALL)
    assert found.status == 0, found.said
    assert eventually(lambda: resident.log.busy_executors() == [BOTH, BOTH])


def test_a_bad_record_is_reported_and_not_retried(medium, resident, tmp_path):
    sections = jobs.job("many-groups", medium) | {"output": OUTPUTS["file"]}
    sections["bad-records"]["max"] = 40
    found = compare(resident.engine("100KiB"), jobs.write(tmp_path / "job", sections), "job.yaml", env=SMALL)
    assert "this is bad record number 41" in found.said
    assert eventually(lambda: "rejects" in resident.log.tasks())
    assert {end["Task End Reason"]["Reason"] for end in resident.log.tasks()["map"]} == {"Success"}


def test_an_error_of_the_surroundings_in_a_task_is_no_java_trace(medium, resident, tmp_path):
    folder = jobs.write(tmp_path / "job", jobs.job("word-count", medium) | {"output": OUTPUTS["file"]})
    found = resident.engine("1MiB").run(folder, "job.yaml", "--temp-dir=/nowhere", env={"KEYFOLD_TUNING": "spill"})
    [message] = found.said.splitlines()
    assert found.status == 3
    assert message.startswith("error: on an executor: cannot spill to /nowhere")
