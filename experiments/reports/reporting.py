"""`report`."""

import os
from pathlib import Path

from nearglue.errors import NearglueError
from nearglue.experiments.reports.run_report import write_report
from nearglue.experiments.run_folder import RunFolder


def report(*run_dirs: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Path:
    """Write one run's page again, by default in its folder; or compare several, by default in comparison.html."""
    folders, path = [RunFolder(one) for one in run_dirs], None if out is None else Path(out).expanduser()
    if not folders:
        raise NearglueError("name at least one run folder")
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise NearglueError(f"a report is an HTML file, so {path} must end in .html")
    if len(folders) == 1:
        return write_report(folders[0], path)
    from nearglue.experiments.reports.comparison import write_comparison  # it needs SciPy, which is slow to load

    return write_comparison(folders, path or Path("comparison.html"))
