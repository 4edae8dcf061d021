from pathlib import Path

import pytest

from nearglue.experiments.tables import read_table


@pytest.fixture(scope="session")
def read():
    """Saves the text as a file, and reads that."""

    def save_and_read(text, *columns, saved_as="utf-8", **options):
        Path("series.csv").write_bytes(text.encode(saved_as))
        return read_table("series.csv", columns, **options)

    return save_and_read
