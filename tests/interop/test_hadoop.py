"""Hadoop's own client jars, from pyspark, read what keyfold writes."""

import importlib.util
import json
import random
import struct
import subprocess
from pathlib import Path

import pytest

JARS = ("hadoop-client-", "snappy-java", "lz4-java", "slf4j-api", "jcl-over-slf4j")
# Hadoop's zstd needs its native library, which the jars lack.
CODECS = {"deflate": "deflate", "gzip": "gz", "bzip2": "bz2", "snappy": "snappy", "lz4": "lz4"}


@pytest.fixture(scope="module")
def hadoop_text(tmp_path_factory):
    """Gives what Hadoop reads from each of some files."""
    folder = Path(importlib.util.find_spec("pyspark").origin).with_name("jars")
    classes = tmp_path_factory.mktemp("classes")
    class_path = ":".join([str(classes), *(str(jar) for jar in folder.iterdir() if jar.name.startswith(JARS))])
    source = Path(__file__).with_name("HadoopText.java")
    subprocess.run(["javac", "-cp", class_path, "-d", classes, source], check=True)

    def read(files):
        subprocess.run(["java", "-cp", class_path, "HadoopText", *files], check=True)
        return {file.name: Path(f"{file}.txt").read_text().splitlines() for file in files}

    return read


def write(keyfold, path, rows, fields, output, **stages):
    job = {"version": 1, "input": {"format": "jsonl", "fields": fields}, **stages}
    spec = path.with_name("job.yaml")
    spec.write_text(json.dumps(job | {"output": {"path": path.name, **output}}))
    stdin = "".join(json.dumps(row) + "\n" for row in rows)
    subprocess.run([keyfold, "run", spec, "--quiet"], input=stdin.encode(), check=True)
    return path


def pairs(count):
    """Enough text for several blocks and sync markers. One value is larger than a codec's buffer."""
    noise = random.Random(6)
    rows = [{"k": n**3 - 500, "v": "标签" * (n % 40)} for n in range(count)]
    return rows + [{"k": 0, "v": noise.randbytes(150_000).hex()}] * (count > 0)


def test_every_compression_is_read(keyfold, hadoop_text, tmp_path):
    outputs = {"plain.seq": (4000, {}), "empty.seq": (0, {})}
    for codec, extension in CODECS.items():
        outputs[f"block-{codec}.seq"] = (4000, {"compression": codec})
        outputs[f"record-{codec}.seq"] = (30, {"compression": codec, "compression-type": "record"})
        outputs[f"lines.{extension}"] = (4000, {})
        outputs[f"empty.{extension}"] = (0, {})
    fields = {"k": "int", "v": "string"}
    files = [write(keyfold, tmp_path / name, pairs(count), fields, keys) for name, (count, keys) in outputs.items()]
    for name, lines in hadoop_text(files).items():
        assert lines == [f"{row['k']}\t{row['v']}" for row in pairs(outputs[name][0])], name


def test_standard_and_custom_writables_are_read(keyfold, hadoop_text, tmp_path):
    row = {"i": -300, "b": True, "s": "00ff", "d": "2026-01-31"}
    fields = {"i": "int", "b": "bool", "s": "string", "d": "date"}
    wanted = {
        "ints.seq": ({"fields": ["i", "b"], "key-layout": "int"}, "-300\ttrue"),
        "bytes.seq": ({"fields": ["i", "s"], "key-layout": "vlong", "value-layout": "bytes"}, "-300\t00 ff"),
        "date.seq": ({"fields": ["i", "d"], "key-layout": "short"}, "-300\t2026-01-31"),
        "utf.seq": ({"fields": ["i", "s"], "key-layout": "float", "value-layout": "utf"}, "-300.0\t00ff"),
    }
    files = [write(keyfold, tmp_path / name, [row], fields, keys) for name, (keys, _) in wanted.items()]
    tags = write(
        keyfold,
        tmp_path / "tags.seq",
        [{"book": "Dune", "tag": tag} for tag in ("sf", "desert", "sf")],
        {"book": "string", "tag": "string"},
        {"value-layout": {"tags": [{"name": "text", "count": "int"}]}, "value-class": "HadoopText$BookTags"},
        key={"group": "book"},
        reduce={"tags": {"count": "*", "by": "tag"}},
    )
    read = hadoop_text([*files, tags])
    assert read.pop("tags.seq") == ["Dune\t[desert:1, sf:2]"]
    assert read == {name: [line] for name, (_, line) in wanted.items()}


def test_cat_prints_floats_as_java_does(keyfold, hadoop_text, tmp_path):
    noise = random.Random(6)
    rows = []
    for _ in range(2000):
        double = struct.unpack("<d", struct.pack("<Q", noise.randrange(0x7FF << 52)))[0]
        single = struct.unpack("<f", struct.pack("<I", noise.randrange(0xFF << 23)))[0]
        usual = float(f"{noise.randrange(10**6)}e{noise.randrange(-25, 25)}")
        rows += [{"d": double, "f": single}, {"d": usual, "f": usual}]
    file = write(keyfold, tmp_path / "floats.seq", rows, {"d": "float", "f": "float"}, {"value-layout": "float"})
    printed = subprocess.run([keyfold, "cat", file], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == hadoop_text([file])["floats.seq"]
