"""Coverage-guided fuzzing of one of our decoders, with Atheris. A fault ends it, and is saved as crash-*.

python benchmarks/fuzz.py TARGET [--seconds 30]
"""

import argparse
import inspect
import random
import sys
import tempfile
from pathlib import Path

import atheris
from fuzz_targets import TARGETS, grafted

# Kernels are compiled from their bytecode, so the engine and the networks' arithmetic must stay as they are.
WHOLE_MODULES = (
    "arrays classic contract env_side experiments.run_folder files jobs packing population protocol.encoding "
    "series_champion spaces"
)
CHECKS = {"restore", "restored", "_restore_genomes", "_memory_size", "checked_member"}


def instrument() -> None:
    prefixes = tuple(f"nearglue.{name}" for name in WHOLE_MODULES.split())
    for name, module in list(sys.modules.items()):
        owners = [module, *filter(inspect.isclass, vars(module).values())] if name.startswith("nearglue.") else []
        members = {inspect.unwrap(each) for owner in owners for each in vars(owner).values() if inspect.isroutine(each)}
        for function in filter(inspect.isfunction, members):
            if function.__module__ == name and (name.startswith(prefixes) or function.__name__ in CHECKS):
                atheris.instrument_func(function)


def mutate(data: bytes, longest: int, seed: int) -> bytes:
    """Most changes of single bytes would only break the msgpack, so half the time change a whole value."""
    chance = random.Random(seed)
    return (grafted(data, chance) if seed % 2 else atheris.Mutate(data, longest))[:longest]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()

    target, corpus = TARGETS[options.target], Path(tempfile.mkdtemp(prefix="corpus-"))
    for number, seed in enumerate(target.seeds()):
        assert target(seed)
        (corpus / str(number)).write_bytes(seed)
    instrument()
    limits = f"-max_total_time={options.seconds}", "-rss_limit_mb=2048", "-timeout=120", "-print_final_stats=1"
    atheris.Setup([sys.argv[0], str(corpus), *limits], target, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
