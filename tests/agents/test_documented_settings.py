import re

import pytest

from nearglue import registry
from nearglue.experiments import catalogue

from plain_networks import LEARNERS
from processes import ROOT

TASKS = registry.names("task", within="nearglue.environments")


def as_written(value):
    if isinstance(value, bool | None):
        return {str(value).lower()}
    if isinstance(value, str):
        return {f"`{value}`"}
    return {f"{value:,g}", re.sub(r"e\+?(-?)0", r"e\1", f"{value:g}")}


@pytest.mark.parametrize("name", [*LEARNERS, *TASKS])
def test_every_setting_is_in_a_table_with_its_default(name):
    text = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md")).replace("`env.", "`")
    rows = [{cell.strip() for cell in line.split("|")} for line in text.splitlines()]
    (entry,) = catalogue(name)
    assert f"`{name}`" in text
    for setting, default in entry.settings.items():
        assert any(f"`{setting}`" in row and row & as_written(default) for row in rows), setting
