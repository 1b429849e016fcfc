"""Images of known clumpiness, which stand in for the chloroplasts of Hutt et al."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

LEAST, MOST = 1, 7
PIXELS = 280
BODIES, CLUMPS = 54, 3
# Lengths are in radii of the cell.
BODY_RADIUS, CLUMP_RADIUS = 0.06, 0.2
# The paper's stacks turn through this angle, centred on the front view.
TURN = math.radians(90)

Points = NDArray[np.float64]


def place_bodies(clumpiness: float, rng: np.random.Generator) -> Points:
    """Points in a ball: evenly spread at 1, and drawn all the way into a few clumps at 7."""
    spread = _spread_out(BODIES, rng)
    centres = 0.75 * _spread_out(CLUMPS, rng)
    nearest = np.linalg.norm(spread[:, None] - centres, axis=2).argmin(axis=1)
    clumped: Points = centres[nearest] + CLUMP_RADIUS * _in_ball(BODIES, rng)
    pull = (clumpiness - LEAST) / (MOST - LEAST)
    return (1 - pull) * spread + pull * clumped


def draw(bodies: Points, angle: float = 0) -> Image.Image:
    """The bodies seen from an angle around the vertical, the nearer ones brighter."""
    cos, sin = math.cos(angle), math.sin(angle)
    seen = bodies @ np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])
    # Drawn at twice the size and halved, which smooths the edges.
    image = Image.new("RGB", (2 * PIXELS, 2 * PIXELS))
    canvas, unit = ImageDraw.Draw(image), 0.9 * PIXELS
    for x, y, depth in seen[seen[:, 2].argsort()].tolist():
        green = round(175 + 70 * depth)
        canvas.circle(
            (PIXELS + unit * x, PIXELS + unit * y),
            unit * BODY_RADIUS,
            fill=(green // 4, green, green // 3),
            outline=(10, green // 2, 20),
            width=3,
        )
    return image.reduce(2)


def write_image(stem: Path, clumpiness: float, frames: int, rng: np.random.Generator) -> Path:
    """Write `stem.png`, or a folder `stem` of frames. Returns the one written."""
    bodies = place_bodies(clumpiness, rng)
    (stem if frames > 1 else stem.parent).mkdir(parents=True, exist_ok=True)
    if frames == 1:
        draw(bodies).save(stem.with_suffix(".png"), compress_level=1)
        return stem.with_suffix(".png")
    for number, angle in enumerate(np.linspace(-TURN / 2, TURN / 2, frames), 1):
        draw(bodies, angle).save(stem / f"{number:02}.png", compress_level=1)
    return stem


def _spread_out(count: int, rng: np.random.Generator) -> Points:
    """Each point is the candidate that, from the front, is farthest from those before it."""
    points = _in_ball(1, rng)
    for candidates in _in_ball(20 * (count - 1), rng).reshape(-1, 20, 3):
        gaps = np.linalg.norm(candidates[:, None, :2] - points[:, :2], axis=2).min(axis=1)
        points = np.vstack([points, candidates[gaps.argmax()]])
    return points


def _in_ball(count: int, rng: np.random.Generator) -> Points:
    directions = rng.normal(size=(count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions * rng.random((count, 1)) ** (1 / 3)
