"""A word count over real text, the Rust sources of the dependencies, beside the Unix tools."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from conftest import ROOT

MEGABYTES = 30

JOB = """\
version: 1
input: {paths: sources}
map:
  - tokenize: {into: word}
key: {group: word}
reduce: {count: count}
output: {fields: [count, word], delimiter: space}
"""

UNIX = r"""
set -o pipefail
cat sources/* | tr -s ' \t\r\f' '\n' | sed '/^$/d' | sort | uniq -c | sed 's/^ *//'
"""


def dependency_sources() -> list[Path]:
    host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    command = ["cargo", "metadata", "--locked", "--format-version", "1", "--filter-platform", host]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    folders = [Path(package["manifest_path"]).parent for package in packages if package["source"]]
    return sorted(path for folder in folders for path in folder.rglob("*.rs") if path.is_file())


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("word-count")
    (folder / "job.yaml").write_text(JOB)
    (folder / "sources").mkdir()
    size = 0
    for index, path in enumerate(dependency_sources()):
        # `cat` would keep a BOM, and run an unended last line into the next file's first.
        text = path.read_bytes().decode("utf-8-sig", errors="replace") + "\n"
        size += (folder / "sources" / f"{index}.rs").write_bytes(text.encode())
        if size > MEGABYTES * 10**6:
            return folder
    pytest.fail(f"the dependencies have only {size} bytes of source")


@pytest.fixture(scope="module")
def unix_counts(folder: Path) -> list[bytes]:
    return subprocess.check_output(["bash", "-c", UNIX], cwd=folder, env=os.environ | {"LC_ALL": "C"}).split(b"\n")


@pytest.mark.parametrize("flags", [[], ["--threads", "3", "--memory", "32MiB"]], ids=["default", "little memory"])
def test_word_count_equals_tr_sort_uniq(keyfold: Path, folder: Path, unix_counts: list[bytes], flags: list[str]):
    counts = subprocess.check_output([keyfold, "run", "job.yaml", "--quiet", *flags], cwd=folder).split(b"\n")
    assert len(unix_counts) > 50_000
    # Line by line, because pytest's diff of two such lists would take minutes.
    for found, wanted in zip(counts, unix_counts, strict=True):
        assert found == wanted
