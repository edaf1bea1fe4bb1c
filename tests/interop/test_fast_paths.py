"""Each fast path gives what its plain twin does, on Parquet whose columns have the shapes that choose the paths."""

import json
import os
import random
import subprocess
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 9000
# Trials are an eighth of `sort` long, so these rows see them end.
SIZES = "batch=300,sort=16384"
FIELDS = {
    "few": "int",
    "rising": "int",
    "sparse": "int",
    "extreme": "int",
    "day": "date",
    "price": "decimal(2)",
    "huge": "decimal(2)",
    "x": "float",
    "word": "string",
    "line": "string",
}
KEYS = [["few"], ["rising"], ["sparse"], ["extreme"], ["huge"], ["x"], ["word"], ["line"]]
KEYS += [["word", "few"], ["day", "few"], ["rising", "sparse"], ["word", "line"]]


def random_table(seed, rows):
    noise = random.Random(seed)
    makers = {
        "few": (pa.int32(), lambda row: noise.randrange(-3, 30)),
        "rising": (pa.int64(), lambda row: row // 3 * 1000),
        "sparse": (pa.int64(), lambda row: noise.randrange(500) * 10**12),
        "extreme": (pa.int64(), lambda row: noise.choice([-(2**63), 2**63 - 1]) if row % 700 == 699 else row % 40),
        "day": (pa.date32(), lambda row: date(2026, 1, 1) + timedelta(noise.randrange(row // 20 + 1))),
        "price": (pa.decimal128(12, 2), lambda row: Decimal(noise.randrange(-500, 10**6)) / 100),
        # Its last values need more than 64 bits, which makes the fast paths hand over what they hold.
        "huge": (pa.decimal128(38, 2), lambda row: Decimal(noise.randrange(2000) * 10 ** (20 * (row > 0.8 * rows)))),
        "x": (pa.float64(), lambda row: noise.randrange(-900, 900) * noise.choice([0.1, 1e-30, 1e9])),
        "word": (pa.string(), lambda row: noise.choice(["a", "ab", "Ab", "é", "12", "a long word, or more"])),
        "line": (pa.string(), lambda row: f"{'the same start ' * (row % 6)}{noise.randrange(2500) or ''}"),
    }
    columns = {
        name: pa.array(
            [None if 1000 < row % 2000 < 1400 and noise.random() < 0.3 else make(row) for row in range(rows)], kind
        )
        for name, (kind, make) in makers.items()
    }
    return pa.table(columns)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fast")
    table = random_table(1, ROWS)
    pq.write_table(table, folder / "in.parquet", row_group_size=4000, store_decimal_as_integer=True)
    some = table.take(sorted(random.Random(2).choices(range(ROWS), k=700)))
    pq.write_table(some, folder / "table.parquet", row_group_size=200)
    nulls = pa.array([row % 2000 > 1900 for row in range(ROWS)])
    inner = pa.StructArray.from_arrays([it.combine_chunks() for it in table.columns], table.column_names, mask=nulls)
    pq.write_table(pa.table({"s": pa.StructArray.from_arrays([inner], ["t"])}), folder / "nested.parquet")
    return folder


def outcome(keyfold, folder, tuning):
    command = [keyfold, "run", "job.yaml", "--quiet", "--overwrite", "--threads=3", "--report=report.json"]
    run = subprocess.run(command, capture_output=True, cwd=folder, env=os.environ | {"KEYFOLD_TUNING": tuning})
    if run.returncode:
        return run.returncode, run.stderr
    counters = json.loads((folder / "report.json").read_text())["counters"]
    return 0, run.stdout, run.stderr, counters, (folder / "rejects.jsonl").read_text()


def assert_twins_agree(keyfold, folder, exit_code=0, **parts):
    job = {
        "version": 1,
        "input": {"paths": "in.parquet", "format": "parquet", "fields": FIELDS},
        "bad-records": {"max": "unlimited", "path": "rejects.jsonl"},
        "output": {"format": "jsonl"},
    }
    (folder / "job.yaml").write_text(json.dumps(job | parts))
    fast = outcome(keyfold, folder, SIZES)
    assert fast[0] == exit_code and fast[1], fast
    assert fast == outcome(keyfold, folder, f"{SIZES},plain,portable"), parts


@pytest.mark.parametrize("key", KEYS, ids="+".join)
def test_groups(keyfold, folder, key):
    entries = {
        "n": "count",
        "total": {"sum": "price", "if": "few > 3"},
        "middle": {"median": "x"},
        "high": {"percentile": "x", "at": 90},
        "low": {"percentile": "huge", "at": 0, "if": "few < 20"},
    }
    assert_twins_agree(keyfold, folder, key={"group": key}, reduce=entries)


@pytest.mark.parametrize("key", [[], ["word"], ["day", "few"]], ids="+".join)
@pytest.mark.parametrize(
    "summed, power", [(["few"], 9), (["few"], 18), (["few", "price", "extreme"], 9), (["price", "huge"], 9)], ids=str
)
def test_counts_and_sums(keyfold, folder, key, summed, power):
    entries = {"n": "count", "words": {"count": "word"}, "some": {"count-if": "few > 3"}}
    entries |= {f"mean_{name}": {"mean": name} for name in summed}
    # More sums than share a cache line, of which the highest powers overflow 64 bits.
    entries |= {f"sum_{n}": {"sum": f"cast(coalesce(few, 0) * {9 ** (power - n)} as decimal(0))"} for n in range(9)}
    assert_twins_agree(keyfold, folder, reduce=entries, **({"key": {"group": key}} if key else {}))


@pytest.mark.parametrize("group", [[], ["few"], ["word", "day"]], ids="+".join)
def test_the_first_few_of_each_group(keyfold, folder, group):
    noise = random.Random(len(group))
    for field in "x", "huge", "line", "extreme":
        order = {"field": field, "order": noise.choice(["asc", "desc"]), "nulls": noise.choice(["first", "last"])}
        key = {"sort": order, "limit": noise.choice([1, 2, 7])} | ({"group": group} if group else {})
        assert_twins_agree(keyfold, folder, key=key)


@pytest.mark.parametrize("key", KEYS, ids="+".join)
def test_joins(keyfold, folder, key):
    fields = {name: FIELDS[name] for name in [*key, "day", "x", "word", "line"]}
    table = {"paths": "table.parquet", "format": "parquet", "fields": fields}
    join = {"table": "t", "match": {name: name for name in key}}
    one_of_each = table | {"key": {"group": key, "limit": 1}}
    for kind, rows in ("left", table), ("semi", table), ("anti", table), ("inner", one_of_each), ("left", one_of_each):
        step = join | {"kind": kind} | ({"prefix": "t_"} if kind in ("left", "inner") else {})
        steps = [{"filter": "rising % 29 = 0"}, {"join": step | {"unique": rows is one_of_each}}]
        assert_twins_agree(keyfold, folder, tables={"t": rows}, map=steps)


@pytest.mark.parametrize("key", ["few", "line"])
def test_a_repeated_key_of_a_unique_join(keyfold, folder, key):
    table = {"paths": "table.parquet", "format": "parquet", "fields": {key: FIELDS[key]}}
    steps = [{"join": {"table": "t", "match": {key: key}, "unique": True}}]
    assert_twins_agree(keyfold, folder, exit_code=1, tables={"t": table}, map=steps)


@pytest.mark.parametrize(
    "condition",
    [
        "few between 2 and 9 and day > date '2026-03-01' and x <= 0.5",
        "price >= 12.345 and 7 > few and extreme <> few or word in ('a', 'é') and line like '%same%start 1%'",
        "word is not null and not (word = 'ab' or few = 4) and (huge > 1000 or price < huge)",
        "word not in ('a', 'ab', '') or upper(word) = 'AB' or coalesce(word, 'none') = 'none' or word is null",
        "cast(word as int) > few",
    ],
)
def test_conditions(keyfold, folder, condition):
    steps = [{"filter": condition}, {"set": {"short": "substr(word, 2) || '.'"}}, {"select": ["rising", "short"]}]
    assert_twins_agree(keyfold, folder, map=steps)


@pytest.mark.parametrize("changed", [{}, {"word": "int"}, {"few": "float", "price": "decimal(4)", "day": "string"}])
def test_members_of_structs(keyfold, folder, changed):
    fields = {name: {"type": kind, "path": f"s.t.{name}"} for name, kind in (FIELDS | changed).items()}
    source = {"paths": "nested.parquet", "format": "parquet", "fields": fields}
    assert_twins_agree(keyfold, folder, input=source, map=[{"assert": "coalesce(few, 0) <> 3"}])


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "lz4"])
def test_others_read_large_columns_and_their_statistics(keyfold, tmp_path, codec):
    table = random_table(3, 40_000 if codec == "snappy" else 5000)
    rows = range(len(table))
    table = table.append_column("long", pa.array([f"{'é' * 40}{row}" for row in rows]))
    table = table.append_column("one", pa.array([7] * len(rows))).append_column(
        "none", pa.nulls(len(rows), pa.string())
    )
    pq.write_table(table, tmp_path / "in.parquet")
    source = {
        "paths": "in.parquet",
        "format": "parquet",
        "fields": FIELDS | {"long": "string", "one": "int", "none": "string"},
    }
    job = {"version": 1, "input": source, "output": {"path": "out.parquet", "compression": codec}}
    (tmp_path / "job.yaml").write_text(json.dumps(job))
    subprocess.run([keyfold, "run", tmp_path / "job.yaml", "--quiet"], check=True)

    file = pq.ParquetFile(tmp_path / "out.parquet")
    assert file.read().to_pydict() == table.to_pydict()
    before, after = (duckdb.sql(f"from '{tmp_path / name}.parquet'").fetchall() for name in ("in", "out"))
    assert after == before
    for index, name in enumerate(table.column_names):
        statistics = file.metadata.row_group(0).column(index).statistics
        values = table[name].drop_null().to_pylist()
        assert statistics.null_count == len(rows) - len(values), name
        if name == "long":
            assert (statistics.min, statistics.max) == ("é" * 32, "é" * 31 + "ê")
        elif name == "line":
            assert statistics.min == min(values) and statistics.max >= max(values)
        elif values:
            assert (statistics.min, statistics.max) == (min(values), max(values)), name


@pytest.mark.parametrize("options", [{}, {"delimiter": ";"}, {"nulls": ["7", "n/a"]}, {"escape": "-"}], ids=str)
def test_csv_numbers_and_dates(keyfold, folder, options):
    noise = random.Random(3)
    odd = ["", " 5", '"12"', "n/a", "-", "-0", "1.", "25.000", "1e3", "9" * 20, "2024-02-29", "2026-02-30"]
    fields = {name: FIELDS[name] for name in ("few", "sparse", "day", "price", "huge")} | {"x": "float"}
    rows = [list(fields)]
    for record in random_table(4, 2500).to_pylist():
        record["x"] = record["price"]
        cells = ["" if record[name] is None else str(record[name]) for name in fields]
        rows.append([noise.choice(odd) if noise.random() < 0.02 else cell for cell in cells])
    (folder / "in.csv").write_text("".join(options.get("delimiter", ",").join(row) + "\n" for row in rows))
    assert_twins_agree(keyfold, folder, input={"paths": "in.csv", "format": "csv", "fields": fields} | options)
