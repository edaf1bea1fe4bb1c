"""Fixtures for the tests that need programs other than keyfold."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def keyfold() -> Path:
    """The binary under test: the one that KEYFOLD names, or else the debug build."""
    binary = Path(os.environ.get("KEYFOLD", ROOT / "target/debug/keyfold")).resolve()
    if not binary.is_file():
        pytest.fail(f"{binary} is missing: run `cargo build`, or set KEYFOLD to a binary")
    return binary
