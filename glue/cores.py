"""How much of the machine is ours, and how to use all of it."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parts(count: int, part_size: int, work: Callable[[slice], object]) -> None:
    """Call `work` for each part of range(count), on all cores. The parts do not depend on their number."""
    parts = [slice(first, min(first + part_size, count)) for first in range(0, count, part_size)]
    on_all_cores(work, parts, len(parts) > 1)


def on_all_cores(work: Callable[[Any], object], items: Iterable[Any], worth_it: bool = True) -> None:
    list((_pool().map if worth_it else map)(work, items))


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(usable_cores())


os.register_at_fork(after_in_child=_pool.cache_clear)  # a forked process has none of its threads
