"""Frames as the bytes of a video file."""

import io
from fractions import Fraction
from typing import Any

from PIL import Image

from nearglue.errors import unknown_name

FRAME_RATE = 25
_CODECS = {"gif": "", "mp4": "libx264", "webm": "libvpx-vp9"}


def check_format(name: str) -> None:
    if name not in _CODECS:
        raise unknown_name("video format", name, _CODECS)


def encoded(frames: list[Image.Image], frame_rate: float, name: str) -> bytes:
    file = io.BytesIO()
    if name == "gif":
        first, *rest = (one if one.mode == "P" else one.quantize(64, Image.Quantize.FASTOCTREE) for one in frames)
        delays = [round(1000 / frame_rate)] * len(rest) + [1000]  # it rests on the ending before it loops
        first.save(
            file, "GIF", save_all=True, append_images=rest, duration=delays if rest else 0, loop=0, optimize=False
        )
    else:
        import av  # slow to load, and a report needs none of it

        with av.open(file, "w", name) as container:
            stream: Any = container.add_stream(_CODECS[name], Fraction(frame_rate).limit_denominator(100))
            stream.width, stream.height = (side + side % 2 for side in frames[0].size)  # the codecs need even sides
            stream.pix_fmt = "yuv420p"
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_image(frame)))  # type: ignore[no-untyped-call]
            container.mux(stream.encode())
    return file.getvalue()
