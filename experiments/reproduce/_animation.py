"""An animation of each expert beside its exact apprentice."""

import io
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import gamesolvers as gs
import mdp
from experiments.environments import driving, driving_states
from experiments.plots.style import COLOURS, INK
from experiments.reproduce._driving import TICKS_A_SECOND, mishaps

_ZOOM = 1.5
_LEFT, _RIGHT, _LENGTH = 105, 215, 220  # of the view, in the task's own units
_CAR_WIDTH, _CAR_LENGTH, _OWN_Y = 16, 34, 175
_HEADER, _GUTTER = 48, 12
_GRASS, _ROAD, _OTHER, _ALARM = "#b9dcae", "#5d6168", "#e8e8e8", COLOURS[1]


def animate(frames: int) -> bytes:
    """A GIF in real time. The driver's car turns orange in a collision or off the road."""
    films = []
    for expert in ("fast", "bad"):
        game = driving(expert)
        assert isinstance(game.expert, mdp.Policy)
        films.append(_film(game, game.expert, f"{expert} expert", frames))
        films.append(_film(game, gs.solve(game, progress=False).policy, "its apprentice", frames))
    pictures = []
    for panels in zip(*films, strict=True):
        step = panels[0].width + _GUTTER
        picture = Image.new("RGB", (len(panels) * step - _GUTTER, panels[0].height), "white")
        for index, panel in enumerate(panels):
            picture.paste(panel, (index * step, 0))
        pictures.append(picture)
    buffer = io.BytesIO()
    timing = {"duration": 1000 // TICKS_A_SECOND, "loop": 0}
    pictures[0].save(buffer, "GIF", save_all=True, append_images=pictures[1:], **timing)
    return buffer.getvalue()


def _film(game: gs.Game, policy: mdp.Policy, title: str, frames: int) -> Iterator[Image.Image]:
    states = mdp.sample(game.model, policy, 1, frames + 1, seed=0).step_states[1:]
    faults = mishaps(game)[states]
    speeds, xs, lanes, ys = (column[states] for column in driving_states())
    large, small = ImageFont.load_default(15), ImageFont.load_default(12)
    for t, (collisions, off_roads) in enumerate(np.cumsum(faults, axis=0)):
        size = round((_RIGHT - _LEFT) * _ZOOM), round(_LENGTH * _ZOOM) + _HEADER
        panel = Image.new("RGB", size, _GRASS)
        pen = ImageDraw.Draw(panel)
        pen.rectangle(_box(160, _LENGTH / 2, 60, _LENGTH), _ROAD)
        travelled = t * 7 * 2 ** int(speeds[t])
        for x in (150, 170):
            for y in range(travelled % 80 - 80, _LENGTH + 80, 80):
                pen.rectangle(_box(x, y, 1, 30), "white")
        own = _ALARM if faults[t].any() else COLOURS[5]
        for x, y, colour in ((lanes[t], ys[t], _OTHER), (xs[t], _OWN_Y, own)):
            pen.rounded_rectangle(_box(x, y, _CAR_WIDTH, _CAR_LENGTH), 6, colour, INK)
            pen.rectangle(_box(x, y - 6, _CAR_WIDTH - 5, 5), INK)
        pen.rectangle((0, 0, panel.width, _HEADER), "white")
        pen.text((panel.width / 2, 14), title, INK, large, "mm")
        tally = f"collisions {collisions:.0f}   off-road {off_roads:.0f}"
        pen.text((panel.width / 2, 35), tally, INK, small, "mm")
        yield panel


def _box(x: float, y: float, width: float, length: float) -> tuple[float, float, float, float]:
    left, top = (x - width / 2 - _LEFT) * _ZOOM, (y - length / 2) * _ZOOM + _HEADER
    return left, top, left + width * _ZOOM, top + length * _ZOOM
