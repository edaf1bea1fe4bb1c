"""Fixtures for the tests of `--engine spark`."""

import pytest

import jobs


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return jobs.write_data(tmp_path_factory.mktemp("small"), 600)


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    return jobs.write_data(tmp_path_factory.mktemp("large"), 60_000)
