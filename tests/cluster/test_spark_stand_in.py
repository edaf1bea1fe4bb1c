"""The Spark engine gives what the local one does. The tasks are real here, and Spark is the stand-in."""

import gzip
import json
import shlex

import pytest
import yaml

import jobs
from engines import LOCAL, ROOT, SMALL, TINY, compare, stand_in
from streams import stdin_flags, stdout_flags

OUTPUTS = jobs.outputs(records_per_part=70)
PAIRS = [(job, output) for job in jobs.KEYED for output in OUTPUTS]
PAIRS += [("map-only", output) for output in ["file", "folder", "records", "fields"]]


@pytest.mark.parametrize(("job", "output"), PAIRS)
def test_every_job_under_every_partition(job, output, small, tmp_path):
    folder = jobs.write(tmp_path / "job", jobs.job(job, small) | {"output": OUTPUTS[output]})
    found = compare(stand_in("3KiB"), folder, "job.yaml", "--threads", "2", env=SMALL)
    assert found.status == 0, found.said
    assert found.counters["output_records"] > 0


@pytest.mark.parametrize("task_size", ["2KiB", "1MiB"])
def test_ranges_are_even_and_split_no_group(task_size, small, tmp_path):
    sections = jobs.job("secondary-sort", small) | {"key": {"group": "account"}, "output": OUTPUTS["range"]}
    found = compare(stand_in(task_size), jobs.write(tmp_path / "job", sections), "job.yaml", env=SMALL)
    parts = [text.splitlines() for name, text in found.files.items() if "part-" in name]
    assert [round(len(part) / 200, 1) for part in parts] == [1, 1, 1]
    accounts = [{json.loads(line)["account"] for line in part} for part in parts]
    assert sum(map(len, accounts)) == len(set().union(*accounts))


@pytest.mark.parametrize("most", [0, 1, 3, 5, 6, "0.5%"])
def test_the_same_bad_record_fails_the_job(most, small, tmp_path):
    sections = jobs.job("secondary-sort", small) | {"output": OUTPUTS["file"]}
    sections["bad-records"] = {"max": most, "path": "rejects.jsonl.gz"}
    found = compare(stand_in("4KiB"), jobs.write(tmp_path / "job", sections), "job.yaml", env=SMALL)
    assert found.status == (0 if most == 6 else 1)


@pytest.mark.parametrize("name", ["in.seq", "in.parquet", "in.xlsx", "in.jsonl", "in.tsv", "in.json"])
@pytest.mark.parametrize("cut", [0, 700])
def test_stretches_of_a_file_hold_its_records_and_its_faults(name, cut, small, tmp_path):
    numbered = {"input": {"paths": f"{small}/words", "source": {"line": "key"}}, "map": [{"rename": {"line": "value"}}]}
    folder = jobs.write(tmp_path / "job", numbered | {"output": {"path": name, "fields": ["key", "value"]}})
    written = LOCAL.run(folder, "job.yaml")
    assert written.status == 0, written.said
    whole = (folder / name).read_bytes()
    (folder / name).write_bytes(whole[: len(whole) - cut])
    reading = {"paths": name, "format": name[3:].replace("seq", "sequence-file"), "source": {"line": "at"}}
    reading["fields"] = {"key": "int", "value": "string"}
    bad_records = {"max": "unlimited", "path": "rejects.jsonl"}
    sections = {"input": reading, "map": [{"assert": "key % 50 > 0"}], "bad-records": bad_records}
    jobs.write(folder, sections | {"output": {"path": "out.csv"}})
    found = compare(stand_in("2KiB"), folder, "job.yaml", env={"KEYFOLD_TUNING": "chunk=64"})
    assert cut or found.counters["input_records"] == 600


def test_stretches_of_parquet_skip_the_same_row_groups(tmp_path):
    reading = {"paths": str(ROOT / "tests/data/parquet/sorted.parquet"), "format": "parquet", "source": {"line": "at"}}
    reading |= {"fields": {"id": "int"}, "where": "id between 9 and 12 or id between 27 and 30"}
    folder = jobs.write(tmp_path / "job", {"input": reading, "output": {"path": "out.csv"}})
    found = compare(stand_in("100B"), folder, "job.yaml", env={"KEYFOLD_TUNING": "chunk=3"})
    assert found.counters["input_records"] == 8


def test_params_take_their_values_on_the_driver(small, tmp_path):
    sections = jobs.job("secondary-sort", "$data") | {"output": {"path": "out-$kind.csv"}}
    sections["params"] = {name: {"type": "string", "env": name.upper()} for name in ["data", "kind"]}
    folder = jobs.write(tmp_path / "job", sections | {"map": [{"filter": "kind = $kind"}]})
    env = {"DATA": str(small), "KIND": "a"}
    found = compare(stand_in("1MiB"), folder, "job.yaml", "--param", "kind=m", env=env)
    assert b",m," in found.files["out-m.csv"]


def test_no_input_still_gives_the_one_record_of_a_total(tmp_path):
    sections = {"input": {"paths": "none/*", "allow-missing": True}, "reduce": {"n": "count"}, "output": {"path": "n"}}
    assert compare(stand_in("1MiB"), jobs.write(tmp_path / "job", sections), "job.yaml").files["n"] == b"0\n"


@pytest.mark.parametrize("parallel", [False, True])
def test_programs_get_their_files_and_count_once(parallel, small, tmp_path):
    folder = jobs.write_streaming(tmp_path / "job", small, parallel)
    found = compare(stand_in("3KiB"), folder, "job.yaml", "--allow-exec", "--threads", "2", env=SMALL)
    assert found.status == 0, found.said
    assert found.counters["Words.Lines"] == 600
    assert found.counters["bad_records"] > 0


def test_a_program_that_an_executor_lacks_is_named(small, tmp_path):
    sections = {"input": {"paths": f"{small}/words"}, "map": [{"exec": {"command": ["no-such-program"]}}]}
    folder = jobs.write(tmp_path / "job", sections | {"output": {"path": "out.txt"}})
    found = stand_in("3KiB").run(folder, "job.yaml", "--allow-exec")
    assert (found.status, list(found.files)) == (3, ["job.yaml"])
    assert "on an executor: exec: the program `no-such-program` is not on PATH" in found.said


def source_bytes(source):
    match source:
        case str():
            return source.encode()
        case {"hex": digits}:
            return bytes.fromhex(digits)
        case {"copy": path}:
            return (ROOT / "tests/cases" / path).read_bytes()
        case {"gzip": members}:
            whole = b"".join(gzip.compress(source_bytes(member)) for member in members)
            return whole[: len(whole) - source.get("cut", 0)]
    lines = (source["line"].replace("{i}", str(number)) for number in range(source["times"]))
    return "".join([source.get("head", ""), *lines, source.get("tail", "")]).encode()


def can_run_on_spark(case, args):
    """Not one whose streams, devices or flags files cannot replace, that has a cache, or that fails before it runs."""
    if args[0] != "run" or "job" not in case or "before" in case or case.get("exit") == 2:
        return False
    has_own_flags = any(arg.startswith(("--report", "--quiet", "/dev")) or arg.split("=")[-1] == "-" for arg in args)
    if "--cache" in args or "cache:" in case["job"]:
        return False
    return not has_own_flags and "/dev/" not in case["job"] and "'-'," not in case["job"]


def cases():
    for area in sorted((ROOT / "tests/cases").glob("*.yaml")):
        for case in yaml.safe_load(area.read_text()):
            args = shlex.split(case.get("args", "run job.yaml"))
            if can_run_on_spark(case, args):
                yield pytest.param(case, args[1:], id=f"{area.stem}: {case['name']}")


@pytest.mark.parametrize(("case", "args"), list(cases()))
def test_case(case, args, tmp_path):
    """A case of the main suite, with files in place of stdin and stdout."""
    folder, job = tmp_path / "job", yaml.load(case["job"], yaml.BaseLoader)
    files = case.get("files", {}) | {"job.yaml": "version: 1\n" + case["job"]}
    if reading := stdin_flags(job, args, "stdin" in case):
        files["stdin"] = case.get("stdin", "")
    args = [*args, *reading, *stdout_flags(job, args)]
    size = 0
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        size += (folder / name).write_bytes(source_bytes(source)) * (name != "job.yaml")
    compare(stand_in(f"{max(size // 3, 24)}B"), folder, *args, env=case.get("env", {}) | (TINY if size < 2000 else {}))
