"""The command's entry point. It imports nothing at first, so that even an early Ctrl-C ends in one line."""

import sys


def main() -> None:
    try:
        from nearglue.experiments.interrupts import sure_interrupts

        with sure_interrupts():
            from nearglue.experiments import cli
        cli.main()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
