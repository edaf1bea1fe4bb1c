"""Fixtures for the tests of `--engine spark` and `s3://`."""

import contextlib

import pytest

import jobs
from real_spark import EventLog, Resident
from s3_server import s3, s3_server  # noqa: F401 (pytest finds fixtures here)


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return jobs.write_data(tmp_path_factory.mktemp("small"), 600)


@pytest.fixture(scope="session")
def medium(tmp_path_factory):
    return jobs.write_data(tmp_path_factory.mktemp("medium"), 6000)


@pytest.fixture(scope="session")
def millions(tmp_path_factory):
    return jobs.write_millions(tmp_path_factory.mktemp("millions"))


@pytest.fixture
def log(tmp_path):
    return EventLog(tmp_path / "events")


@pytest.fixture(scope="module")
def resident(tmp_path_factory):
    with contextlib.closing(Resident(tmp_path_factory.mktemp("resident"))) as application:
        yield application
