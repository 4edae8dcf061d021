"""Fills the templates. Jinja escapes every value, so users' text stays text."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from nearglue.experiments.reports import charts
from nearglue.files import write_atomically


def write_page(path: Path, template: str, **values: Any) -> Path:
    page = _templates().get_template(f"{template}.html").render(plot=charts, **values)
    write_atomically(path, page.encode(errors="backslashreplace"))  # a path need not be valid UTF-8
    return path


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
