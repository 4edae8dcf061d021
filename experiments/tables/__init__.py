"""Reads a time series from a file as people save it: delimited text or a workbook."""

from nearglue.experiments.tables.dates import DateOrder
from nearglue.experiments.tables.numbers import DecimalMark
from nearglue.experiments.tables.table import Table, read_table

__all__ = ["DateOrder", "DecimalMark", "Table", "read_table"]
