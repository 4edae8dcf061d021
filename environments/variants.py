"""`standard` is the correct physics; `paper` is that of the NEAR authors' program."""

from typing import Literal

Variant = Literal["standard", "paper"]
