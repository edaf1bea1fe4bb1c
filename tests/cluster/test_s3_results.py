"""A job over `s3://` gives what it gives over local files."""

import bz2
import gzip
import io
import json
import lzma
import os
import subprocess
import sys
import threading
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engines import KEYFOLD, content
from s3_proxy import proxy
from s3_runs import COPY, keyfold, lines, run

SALES = "id,shop,amount\n" + "".join(f"{n},{['a/b', 'é 100%', '', 'x'][n % 4]},{n % 17}\n" for n in range(500))
HEAD = """version: 1
params: {root: {type: string}}
"""
INPUT = "input: {paths: $root/in/sales.csv, format: csv, fields: {id: int, shop: string, amount: int}}\n"
SORTED = INPUT + "key: {sort: [amount, id]}\n"


def same_as_local(tmp_path, s3, files, job, *args, env=None):
    """Runs `job` with `$root` as a folder and as a place in the bucket, each with `files`."""
    local, fetched = tmp_path / "local", tmp_path / "fetched"
    for name, data in files.items():
        (local / name).parent.mkdir(parents=True, exist_ok=True)
        (local / name).write_bytes(data.encode() if isinstance(data, str) else data)
    s3.copy_from(local)
    results = []
    for root, folder in [(str(local), local), (s3.url, fetched)]:
        flags = ["--param", f"root={root}", "--report", f"{root}/report.json", *(arg.format(root) for arg in args)]
        ended = run(tmp_path, s3.env | (env or {}), HEAD + job, *flags)
        if folder == fetched:
            s3.copy_to(fetched)
        left = {str(path.relative_to(folder)): content(path) for path in folder.rglob("*") if path.is_file()}
        left |= {name: gzip.decompress(data) for name, data in left.items() if name == "rejects.jsonl.gz"}
        left = {name: data.replace(root.encode(), b"ROOT") for name, data in left.items()}
        report = json.loads(left.pop("report.json"))
        report["counters"].pop("spilled_bytes", None)
        results.append((ended.status, ended.said.replace(root, "ROOT"), report["counters"], left))
    assert results[1] == results[0]
    assert s3.uploads() == []
    return results[1][0], results[1][3]


@pytest.mark.parametrize(
    "output",
    [
        "{path: $root/out/all.csv}",
        "{path: $root/out/all.jsonl.gz}",
        "{path: $root/out/all.parquet}",
        "{path: $root/out/all.xlsx}",
        "{path: $root/out/, format: json, compression: zstd}",
        "{path: $root/out, format: csv, partition: {hash: 40}}",
        "{path: $root/out, partition: {hash: 40}}",
        "{path: $root/out, format: tsv, partition: {range: 1}}",
        "{path: $root/out, format: parquet, partition: {splits: [4, 7, 99]}}",
        "{path: $root/out, fields: [id, amount], format: sequence-file, partition: {records: 150}}",
        "{path: $root/out, format: csv, compression: bzip2, partition: {fields: [shop, amount]}}",
    ],
)
def test_outputs(tmp_path, s3, output):
    status, left = same_as_local(tmp_path, s3, {"in/sales.csv": SALES}, f"{SORTED}output: {output}\n")
    assert status == 0 and any(name.startswith("out/") for name in left)


GRAPH = """\
inputs:
  sales: {paths: $root/in/sales.csv, format: csv, fields: {id: int, shop: string, amount: int}}
  late: {paths: $root/late, format: jsonl, fields: {shop: string, amount: decimal(1)}}
tables:
  shops: {paths: $root/shops.txt, key: {group: line}, reduce: {branches: count}}
map: [join: {table: shops, match: {shop: line}, kind: full}]
outputs:
  copy: {path: $root/copy/, format: csv}
  shops: {key: {group: shop}, reduce: {total: {sum: amount}}, path: $root/shops, partition: {fields: shop}}
  total: {reduce: {total: {sum: amount}}, path: $root/total.txt, overwrite: true}
"""


@pytest.mark.parametrize("passes", [True, False])
def test_several_inputs_and_outputs_commit_together(tmp_path, s3, passes):
    files = {"in/sales.csv": SALES, "late/1.jsonl": '{"shop": "x", "amount": 0.5}', "shops.txt": "x\nnew\nx\n"}
    files["total.txt"] = "old\n"
    status, left = same_as_local(tmp_path, s3, files, f"{GRAPH}checks: [input_records = {500 + passes}]\n")
    if passes:
        assert (status, left["total.txt"]) == (0, b"%d.5\n" % sum(n % 17 for n in range(500)))
        assert left["copy/part-m-00001.csv"] == b"id,shop,amount,branches\n,x,0.5,2\n,new,,1\n"
        assert left["shops/shop=new/part-r-00000"] == b"\n"
    else:
        assert (status, left) == (1, {name: text.encode() for name, text in files.items()})


@pytest.mark.parametrize("path", ["out/empty.txt", "out/"])
def test_an_output_with_no_records(tmp_path, s3, path):
    job = f"input: {{paths: $root/in}}\noutput: {{path: $root/{path}}}\n"
    status, left = same_as_local(tmp_path, s3, {"in/empty": ""}, job)
    assert status == 0 and set(left.values()) == {b""} and len(left) > 1


TREE = {
    "in/a.txt": "a\n",
    "in/a/b.txt": "b\n",
    "in/a-1/deep/c.log.gz": gzip.compress(b"c\n"),
    "in/a-2/d.txt.bz2": bz2.compress(b"d\n"),
    "in/e é+%20&?#.txt.xz": lzma.compress(b"e\n"),
    "in/data[1].txt": "literal\n",
    "in/data1.txt": "glob\n",
    "in/empty.txt": "",
    "in/_SUCCESS": "hidden\n",
    "in/.git/x.txt": "hidden\n",
    "inn/other.txt": "other\n",
}


@pytest.mark.parametrize(
    "paths",
    [
        ["in"],
        ["in/data1.txt", "in/", "in/a.txt", "in/_SUCCESS"],
        ["in/*.txt", "in/a-*/", "in*/o?her.txt"],
        ["**/*.{txt,gz}"],
        ["in/data[1].txt", "in/empty.txt", "in/*/deep"],
    ],
)
def test_files_are_found_by_the_same_rules(tmp_path, s3, paths):
    source = "source: {file: file, path: path, line: number}"
    paths = json.dumps([f"$root/{path}" for path in paths])
    job = f"input: {{paths: {paths}, {source}}}\noutput: {{path: $root/_out/}}\n"
    assert same_as_local(tmp_path, s3, TREE, job)[0] == 0


def test_hive_folders_tables_and_rejects(tmp_path, s3):
    files = {
        "in/day=2026-01-31/shop=a%2Fb/part-r-00000.csv": "id\n1\nx\n2\n",
        "in/day=2026-02-01/shop=__HIVE_DEFAULT_PARTITION__/part-r-00000.csv": "id\n3\ny\n",
        "names.csv": "id,name\n1,one\n2,two\n3,three\n",
        "rejects.jsonl": "of the last run\n",
    }
    job = """
input: {paths: $root/in, format: csv, fields: {id: int}, folders: {day: date, shop: string}}
tables: {names: {format: csv, fields: {id: int, name: string}}}
map: [join: {table: names, match: {id: id}}]
bad-records: {max: 5, path: $root/rejects.jsonl}
"""
    status, left = same_as_local(tmp_path, s3, files, job, "--table=names={}/names.csv", "--output={}/out.csv")
    assert status == 0 and b"1,2026-01-31,a/b,one" in left["out.csv"] and left["rejects.jsonl"].count(b"\n") == 2


def test_a_run_that_fails_leaves_its_rejects_and_report_and_the_previous_output(tmp_path, s3):
    files = {"in/sales.csv": SALES + "x,y,z\n", "out/part-r-00000": "old", "out/_SUCCESS": ""}
    job = SORTED + "output: {path: $root/out/, overwrite: true}\nbad-records: {path: $root/rejects.jsonl.gz}\n"
    status, left = same_as_local(tmp_path, s3, files, job)
    assert status == 1 and left["out/part-r-00000"] == b"old" and b"x,y,z" in left["rejects.jsonl.gz"]


OLD_DAYS = {"out/_SUCCESS": "", "out/shop=x/part-r-00009": "old", "out/shop=y/part-r-00000": "old"}


@pytest.mark.parametrize(
    ("old", "overwrite", "status"),
    [
        (OLD_DAYS, "false", 5),
        (OLD_DAYS, "true", 0),
        (OLD_DAYS, "partitions", 0),
        (OLD_DAYS | {"out/notes.txt": "mine"}, "true", 5),
        (OLD_DAYS | {"out/notes.txt": "mine"}, "partitions", 0),
        (OLD_DAYS | {"out/shop=x/notes.txt": "mine"}, "partitions", 5),
        ({"out/part-r-00000": "old"}, "partitions", 5),
        ({"out": "a file"}, "true", 5),
    ],
)
def test_what_a_directory_may_replace(tmp_path, s3, old, overwrite, status):
    job = SORTED + f"output: {{path: $root/out, partition: {{fields: [shop]}}, overwrite: {overwrite}}}\n"
    assert same_as_local(tmp_path, s3, {"in/sales.csv": SALES} | old, job)[0] == status


def test_a_partition_is_replaced_however_its_folder_was_spelled(tmp_path, s3):
    old = {f"out/shop={shop}/part-r-00007": "old" for shop in ["%C3%A9%20100%25", "", "other"]}
    job = SORTED + "output: {path: $root/out, partition: {fields: [shop]}, overwrite: partitions}\n"
    status, left = same_as_local(tmp_path, s3, {"in/sales.csv": SALES} | old, job)
    assert (status, [name for name in left if name in old]) == (0, ["out/shop=other/part-r-00007"])
    assert "out/shop=é 100%25/part-r-00000" in left


@pytest.mark.parametrize(("old", "overwrite", "status"), [("out", False, 5), ("out", True, 0), ("out/a", True, 5)])
def test_what_a_file_may_replace(tmp_path, s3, old, overwrite, status):
    job = SORTED + f"output: {{path: $root/out, overwrite: {overwrite}}}\n"
    assert same_as_local(tmp_path, s3, {"in/sales.csv": SALES, old: "old"}, job)[0] == status


def test_the_markers_of_folders_are_neither_inputs_nor_outputs(tmp_path, s3):
    for marker in ["in/", "in/sub.gz/", "in/empty.gz/", "out/", "out/notes/"]:
        s3.put(marker, "")
    s3.put("in/sub.gz/a", "a\n")
    ended = run(tmp_path, s3.env, COPY, "--input", f"{s3.url}/in", "--output", f"{s3.url}/out/")
    assert (ended.status, ended.said) == (0, "")
    assert s3.files("out/") == {"out/_SUCCESS": b"", "out/part-m-00000": b"a\n"}


def test_a_large_file_is_read_by_ranges_and_written_in_pieces(tmp_path, s3):
    data = lines(23)
    s3.put("in", data)
    with proxy(s3) as seen:
        ended = run(tmp_path, seen.env, COPY, "--input", f"{s3.url}/in", "--output", f"{s3.url}/out")
    assert ended.status == 0 and s3.get("out") == data
    ranges = [request.range for request in seen.requests if request.range]
    assert len(ranges) > 2 and sum(map(len, ranges)) == len(data)
    assert sum(request.is_piece for request in seen.requests) == 5
    # The tag of a multipart object is of another kind.
    assert keyfold(tmp_path, s3.env, "cat", f"{s3.url}/ou*").printed == data


def test_small_objects_are_fetched_side_by_side_and_once_each(tmp_path, s3):
    for number in range(10):
        s3.put(f"in/{number}", f"{number}\n")
    all_are_asked_for = threading.Barrier(10)

    def interfere(request):
        if request.range:
            all_are_asked_for.wait(10)

    with proxy(s3, interfere) as seen:
        ended = run(tmp_path, seen.env, COPY, "--input", f"{s3.url}/in", "--threads=1")
    assert ended.printed == b"0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n"
    assert sum(bool(request.range) for request in seen.requests) == 10


def test_large_parts_that_fill_side_by_side_stay_within_the_memory(tmp_path, s3):
    data = lines(64)
    s3.put("in", data)
    (tmp_path / "job.yaml").write_text(
        COPY + "map: [set: {k: 'substr(line, 1, 1)'}]\noutput: {partition: {fields: [k]}}"
    )

    def peak_mebibytes(source, output):
        # A child's peak starts at its parent's size, so a small process starts it.
        measure = "import os, subprocess, sys; print(os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2].ru_maxrss)"
        command = [KEYFOLD, "run", "job.yaml", "-q", "--memory=32MiB", "--input", source, "--output", output]
        printed = subprocess.check_output(
            [sys.executable, "-c", measure, *command], cwd=tmp_path, env=os.environ | s3.env
        )
        return int(printed) >> 10

    s3.put("small", lines(0.01))
    floor = peak_mebibytes(f"{s3.url}/small", f"{s3.url}/unused")
    assert peak_mebibytes(f"{s3.url}/in", f"{s3.url}/out") < floor + 32
    for digit in "0123456789abcdef":
        wanted = b"".join(line for line in data.splitlines(keepends=True) if line.startswith(digit.encode()))
        assert s3.get(f"out/k={digit}/part-m-00000") == wanted


def test_more_hive_folders_than_a_page_of_a_listing_holds(tmp_path, s3):
    data = "".join(f"{n:04}\n" for n in range(1100)).encode()
    job = COPY + "map: [set: {n: line}]\noutput: {partition: {fields: [n]}}"
    assert run(tmp_path, s3.env, job, "--output", f"{s3.url}/out", data=data).status == 0
    assert keyfold(tmp_path, s3.env, "cat", f"{s3.url}/out").printed == data
    assert run(tmp_path, s3.env, job, "--output", f"{s3.url}/out", "--overwrite", data=b"0\n").status == 0
    assert s3.names() == ["out/_SUCCESS", "out/n=0/part-m-00000"]


def test_what_where_rules_out_is_not_fetched(tmp_path, s3):
    texts = lines(4).decode().split()
    file = io.BytesIO()
    pq.write_table(pa.table({"id": range(len(texts)), "text": texts}), file, row_group_size=500)
    files = {"in/n=1/part-0.parquet": b"not Parquet", "in/n=2/part-0.parquet": file.getvalue()}
    job = "input: {paths: $root/in, format: parquet, fields: {id: int, text: string}, folders: {n: int}, "
    job += "where: n = 2 and id = 700}\noutput: {path: $root/out.txt}\n"
    assert same_as_local(tmp_path, s3, files, job)[0] == 0
    with proxy(s3) as seen:
        ended = run(tmp_path, seen.env, HEAD + job, f"--param=root={s3.url}", "--output=-")
    assert ended.printed.decode() == f"700\t{texts[700]}\t2\n"
    assert 0 < sum(len(request.range) for request in seen.requests) < 1 << 20


def test_the_members_of_an_archive_are_read(tmp_path, s3):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("b.txt", lines(1))
        archive.writestr("a.txt", "first\n")
        archive.writestr("README", "left out\n")
    job = "input: {paths: $root/in/*.zip/*.txt, source: {file: file}}\noutput: {path: $root/out.txt}\n"
    assert same_as_local(tmp_path, s3, {"in/1.zip": file.getvalue()}, job)[0] == 0


def test_of_parquet_only_the_declared_columns_are_fetched(tmp_path, s3):
    texts = lines(12).decode().split()
    table = pa.table({"id": range(len(texts)), "text": texts, "tags": [[n, n + 1] for n in range(len(texts))]})
    file = io.BytesIO()
    pq.write_table(table, file, row_group_size=5000, data_page_size=50_000, use_dictionary=["id"])
    job = "input: {paths: $root/in.parquet, format: parquet, fields: {id: int, tags: json%s}}\n"
    job += "output: {path: $root/out.jsonl}\n"
    assert same_as_local(tmp_path, s3, {"in.parquet": file.getvalue()}, job % ", text: string")[0] == 0
    with proxy(s3) as seen:
        ended = run(tmp_path, seen.env, HEAD + job % "", f"--param=root={s3.url}", "--output=-")
    assert ended.printed.count(b"\n") == len(texts)
    assert sum(len(request.range) for request in seen.requests) < 1 << 20


@pytest.mark.parametrize(
    "name", ["a.csv.zst", "a.json.lz4", "a.jsonl.snappy", "a.tsv.deflate", "a.seq", "a.parquet", "a.xlsx"]
)
def test_cat_init_and_preview(tmp_path, s3, name):
    job = "version: 1\ninput: {format: csv, fields: {id: int, amount: int}}\n"
    assert run(tmp_path, s3.env, job, "--output", name, data=SALES.encode()).status == 0
    s3.put(name, (tmp_path / name).read_bytes())

    def results(path):
        drafted = keyfold(tmp_path, s3.env, "init", path).printed
        (tmp_path / "job.yaml").write_bytes(drafted)
        ended = [
            keyfold(tmp_path, s3.env, *args) for args in [("cat", path), ("preview", "job.yaml"), ("run", "job.yaml")]
        ]
        assert [one.status for one in ended] == [0, 0, 0]
        return [
            text.replace(f"{s3.url}/".encode(), b"").replace(b"'", b"")
            for text in [drafted, *(one.printed for one in ended)]
        ]

    assert results(f"{s3.url}/{name}") == results(name)


def test_the_cache_knows_objects_by_their_etags(tmp_path, s3):
    job = f"version: 1\ninput: {{paths: '{s3.url}/logs/'}}\nreduce: {{lines: {{concat: line}}}}\n"
    logs = tmp_path / "local/logs"
    logs.mkdir(parents=True)

    def cached_run(**files):
        for name, text in files.items():
            (logs / name).write_text(text)
        s3.copy_from(logs.parent)
        ended = run(tmp_path, s3.env, job, "--cache", "cache", "--report", "report.json")
        return ended.printed, json.loads((tmp_path / "report.json").read_text())["counters"]["cached_files"]

    assert cached_run(b="1\n", c="2\n") == (b"1,2\n", 0)
    assert cached_run(a="0\n", c="3\n") == (b"0,1,3\n", 1)
