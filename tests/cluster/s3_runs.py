"""Runs keyfold on the local engine with `s3://` paths."""

import os
import random
import subprocess
from dataclasses import dataclass

from engines import KEYFOLD
from s3_server import KEY_ID, SECRET

COPY = "version: 1\ninput: {}\n"
QUICK_RETRIES = {"AWS_MAX_ATTEMPTS": "2"}


@dataclass
class Ended:
    status: int
    printed: bytes
    said: str


def start(folder, env, *args, **options):
    """`env` comes from a place or a proxy, and stands in for all the `AWS_*` variables."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | env
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([KEYFOLD, *args], cwd=folder, env=env, **pipes | options)


def finish(process, data=None):
    try:
        printed, said = process.communicate(data, timeout=200)
    finally:
        process.kill()
    assert all(word not in said.decode() for word in (KEY_ID, SECRET, "panicked")), said
    return Ended(process.returncode, printed, said.decode())


def keyfold(folder, env, *args, data=None):
    return finish(start(folder, env, *args), data)


def start_job(folder, env, job, *args):
    name = f"job-{abs(hash(job))}.yaml"
    if not (folder / name).exists():
        (folder / name).write_text(job)
    return start(folder, env, "run", name, "--quiet", *args)


def run(folder, env, job, *args, data=None):
    return finish(start_job(folder, env, job, *args), data)


def lines(mebibytes, seed=0):
    """Lines of a kibibyte, no two of which are the same."""
    source = random.Random(seed)
    return b"".join(source.randbytes(512).hex()[1:].encode() + b"\n" for _ in range(int(mebibytes * 1024)))
