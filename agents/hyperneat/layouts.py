"""The substrates that follow from a task's spaces, where the user gives none."""

import math
from dataclasses import replace

import numpy as np
from gymnasium import spaces

from nearglue.agents.hyperneat.substrate import Projection, Sheet, Substrate
from nearglue.packing import Packer

_MOST_PLANES = 16  # of an image
_MOST_CONTROLS = 8  # that get a sheet each
_POOLING = 4  # pixels per feature, along each axis


def layered_substrate(observations: Packer, actions: Packer, hidden: int) -> Substrate:
    """Every sheet feeds the outputs. With `hidden`, images feed coarser sheets, and those feed a recurrent line."""
    inputs, outputs = _input_sheets(observations), _output_sheets(actions)
    layers, links = [], []
    if hidden:
        feeders = [sheet.name for sheet in inputs if not _is_image(sheet)]
        for image in filter(_is_image, inputs):
            rows, columns = (math.ceil(length / _POOLING) for length in image.shape or ())
            layers.append(Sheet(name=f"{image.name} features", shape=(rows, columns)))
            fields = 1 / max(columns - 1, 1), 1 / max(rows - 1, 1)  # which just cover the image
            links.append(Projection(source=image.name, target=layers[-1].name, radius=fields))
            feeders.append(layers[-1].name)
        layers.append(Sheet(name="hidden", shape=(1, hidden)))
        links += [Projection(source=name, target="hidden") for name in [*feeders, "hidden"]]
    links += [Projection(source=source.name, target=target.name) for target in outputs for source in inputs + layers]
    return Substrate(inputs=inputs, hidden=layers, outputs=outputs, links=links)


def open_substrate(observations: Packer, actions: Packer) -> Substrate:
    """For ES-HyperNEAT, where all sheets share one square: inputs in bands from y = -1 to 0, and outputs at y = 1."""
    sheets = _input_sheets(observations)
    height, inputs = 1 / len(sheets), []
    for number, sheet in enumerate(sheets):
        edge = number * height - 1
        inputs.append(replace(sheet, y=(edge, edge + 0.9 * height * _is_image(sheet))))
    return Substrate(inputs=inputs, outputs=[Sheet(name="actions", shape=(1, actions.width), y=(1, 1))])


def _is_image(sheet: Sheet) -> bool:
    return sheet.shape is not None and sheet.shape[0] > 1


def _input_sheets(observations: Packer) -> list[Sheet]:
    """A sheet for each plane of an image, whose planes lie along its shorter end axis, and a line for anything else."""
    sheets, start = [], 0
    for keys, space in observations.parts:
        name, size = f"observation{list(keys)}", Packer(space).width
        shape = space.shape if isinstance(space, spaces.Box) else ()
        shape = (*shape, 1) if len(shape) == 2 else shape
        if len(shape) != 3 or min(shape[0], shape[2]) > _MOST_PLANES:
            shape = 1, size, 1
        planes_last = shape[2] <= shape[0]
        planes, rows, columns = np.roll(shape, int(planes_last)).tolist()
        step, stride = (1, planes) if planes_last else (rows * columns, 1)
        for plane in range(planes):
            sheets.append(
                Sheet(name=f"{name} {plane}", shape=(rows, columns), start=start + plane * step, stride=stride)
            )
        start += size
    return sheets


def _output_sheets(actions: Packer) -> list[Sheet]:
    """Controls such as throttle and steering have no common geometry, so each gets a sheet of its own."""
    widths = actions.widths.tolist() if actions.size <= _MOST_CONTROLS else [actions.width]
    return [Sheet(name=f"action {number}", shape=(1, width)) for number, width in enumerate(widths)]
