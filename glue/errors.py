"""The errors that users meet."""

from collections.abc import Iterable
from difflib import get_close_matches


class NearglueError(Exception):
    """A fault that one line explains."""


class PeerError(NearglueError):
    """A peer is absent, has died, or breaks the protocol."""


class RemoteError(NearglueError):
    """Code in another process raised an exception; `traceback` is the text of its traceback."""

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.traceback = traceback
        if traceback:
            self.add_note(traceback)


def unknown_name(what: str, name: str, valid: Iterable[str]) -> NearglueError:
    nearest = get_close_matches(str(name), list(valid), n=1, cutoff=0)
    advice = f"the nearest valid name is {nearest[0]!r}" if nearest else "there are none to choose from"
    return NearglueError(f"unknown {what} {name!r}; {advice}")
