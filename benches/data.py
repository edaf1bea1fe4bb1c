"""The benchmark's inputs. `data.py NAME FOLDER SCALE SEED` writes one if it is missing, and prints its path."""

import gzip
import itertools
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator

import generators
import suite_data

Stream = Callable[[Generator], Iterator[str]]
# Writes an input, of a given scale, to a path.
Writer = Callable[[Path, Generator, float], None]


def cut(blocks: Iterator[str], size: float) -> Iterator[bytes]:
    """Whole blocks, until they make `size` bytes."""
    while size > 0:
        block = next(blocks).encode()
        size -= len(block)
        yield block


def text_file(stream: Stream, megabytes: int) -> Writer:
    def write(path: Path, rng: Generator, scale: float) -> None:
        with path.open("wb") as file:
            file.writelines(cut(stream(rng), megabytes * 1e6 * scale))

    return write


def counted_rows(stream: Callable[[Generator, int], Iterator[str]], rows: int) -> Writer:
    def write(path: Path, rng: Generator, scale: float) -> None:
        with path.open("wb") as file:
            file.writelines(block.encode() for block in stream(rng, max(1, round(rows * scale))))

    return write


def account_orders(path: Path, rng: Generator, scale: float) -> None:
    """Orders whose customers grow with the scale as `accounts.csv` does, so that a join uses all of that table."""
    text_file(partial(generators.orders, customers=max(1, round(3_000_000 * scale))), 400)(path, rng, scale)


def gzipped_events(path: Path, rng: Generator, scale: float) -> None:
    """Eight files, of 400 MB in all before compression."""
    path.mkdir()
    blocks = generators.events(rng)
    for index in range(8):
        with gzip.GzipFile(path / f"events-{index}.jsonl.gz", "wb", compresslevel=6, mtime=0) as file:
            file.writelines(cut(blocks, 50e6 * scale))


def daily_logs(path: Path, rng: Generator, scale: float) -> None:
    """A year and a day of gzipped access logs, 4 GB in all before compression."""
    path.mkdir()
    blocks, day = generators.access(rng), re.compile(r"\[[^:]+:")
    for index in range(366):
        lines = next(blocks).splitlines(keepends=True)
        text = day.sub(f"[{date(2026, 1, 1) + timedelta(index):%d/%b/%Y}:", "".join(lines[: round(len(lines) * scale)]))
        (path / f"access-{index:03}.log.gz").write_bytes(gzip.compress(text.encode(), compresslevel=1, mtime=0))


def sales(rng: Generator, scale: float) -> pl.DataFrame:
    """Thirty million rows."""
    return pl.concat(itertools.islice(generators.sales(rng), max(1, round(300 * scale))))


def write_parquet(frame: pl.DataFrame, path: Path) -> None:
    frame.write_parquet(path, compression="snappy", row_group_size=250_000)


def parquet_sales(path: Path, rng: Generator, scale: float) -> None:
    write_parquet(sales(rng, scale), path)


def nested_sales(path: Path, rng: Generator, scale: float) -> None:
    write_parquet(sales(rng, scale / 3).select("day", item=pl.struct("store", "quantity", "amount")), path)


def sorted_sales(path: Path, rng: Generator, scale: float) -> None:
    write_parquet(sales(rng, scale).sort("sale", maintain_order=True), path)


def sales_by_day(path: Path, rng: Generator, scale: float) -> None:
    """A Hive folder with one file for each day of a year."""
    for (day,), frame in sales(rng, scale).partition_by("day", as_dict=True, include_key=False).items():
        (path / f"day={day}").mkdir(parents=True)
        write_parquet(frame, path / f"day={day}" / "part-00000.parquet")


def float_readings(path: Path, rng: Generator, scale: float) -> None:
    """Ten million floats of a thousand sensors. They are multiples of 1/64, so every engine prints them alike."""
    rows = max(1, round(10_000_000 * scale))
    columns = {"sensor": rng.integers(0, 1000, rows), "value": rng.integers(0, 1 << 30, rows) / 64}
    write_parquet(pl.DataFrame(columns), path)


def small_files(path: Path, rng: Generator, scale: float) -> None:
    """Ten thousand files of a thousand lines."""
    path.mkdir()
    lines = (line for block in generators.measurements(rng) for line in block.splitlines(keepends=True))
    for index in range(max(1, round(10_000 * scale))):
        (path / f"{index:06}.txt").write_bytes("".join(itertools.islice(lines, 1_000)).encode())


INPUTS: dict[str, Writer] = {
    "words.txt": text_file(generators.words, 400),
    "books.jsonl": text_file(generators.books, 400),
    "records.txt": text_file(generators.records, 500),
    "readings.txt": text_file(generators.readings, 350),
    "measurements.txt": text_file(generators.measurements, 500),
    "access.log": text_file(generators.access, 400),
    "orders.csv": text_file(generators.orders, 400),
    "accounts.csv": text_file(generators.accounts, 145),
    "account-orders.csv": account_orders,
    "trades.csv": counted_rows(generators.trades, 10_000_000),
    "quotes.csv": counted_rows(generators.quotes, 1_000_000),
    "visits.csv": counted_rows(generators.visits, 10_000_000),
    "networks.csv": counted_rows(generators.networks, 1_000_000),
    "clicks.csv": text_file(generators.clicks, 300),
    "events": gzipped_events,
    "daily-logs": daily_logs,
    "sales.parquet": parquet_sales,
    "readings.parquet": float_readings,
    "nested-sales.parquet": nested_sales,
    "sorted-sales.parquet": sorted_sales,
    "sales-by-day": sales_by_day,
    "export.csv": text_file(generators.export_rows, 400),
    "daily-sales.csv": text_file(generators.daily_sales, 250),
    "long-keys.txt": text_file(generators.long_keys, 200),
    "ascending.txt": text_file(partial(generators.ordered_records, direction=1), 150),
    "descending.txt": text_file(partial(generators.ordered_records, direction=-1), 150),
    "one-station.txt": text_file(partial(generators.measurements, station_count=1), 150),
    "distinct-keys.txt": text_file(generators.distinct_keys, 100),
    "non-ascii.txt": text_file(generators.non_ascii_words, 150),
    "floats.csv": text_file(generators.floats, 150),
    "crlf-orders.csv": text_file(generators.crlf_orders, 150),
    "wide.csv": text_file(generators.wide_rows, 200),
    "piped-measurements.txt": text_file(generators.measurements, 150),
    "small-files": small_files,
    "tpch": suite_data.tpch,
    "h2o": suite_data.h2o,
}


def ensure(name: str, folder: Path, scale: float, seed: int) -> Path:
    """The path of input `name`, written first if it is not there yet."""
    path = folder / f"scale{scale:g}-seed{seed}" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # A run that is interrupted leaves a draft, never half an input.
        draft = path.with_suffix(".draft")
        if draft.is_dir():
            shutil.rmtree(draft)
        INPUTS[name](draft, np.random.default_rng(seed), scale)
        draft.rename(path)
    return path


if __name__ == "__main__":
    name, folder, scale, seed = sys.argv[1:]
    print(ensure(name, Path(folder).resolve(), float(scale), int(seed)))
