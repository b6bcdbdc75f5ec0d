#!/usr/bin/env python3
"""Writes the level of hill_town.toml: the height map hill_town.r16, and the mesh hill_town.obj.

usage: make_hill_town.py [--check]
With --check it writes nothing, and fails if a file is not what it would write.
"""

import math
import random
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

Point = tuple[float, float, float]
Span = tuple[float, float]

# These four must match [[terrain]] in hill_town.toml.
SAMPLES = 129
SPACING = 2.0
LOWEST = -8.0
HEIGHT = 48.0

# Just under the paving, which is at 0.
LAWN = -0.1
CELLAR_FLOOR = -3.0
SQUARE_RADIUS = 15.0
WALL_RADIUS = 54.0
WALL_SIDES = 12
WINDMILL = (-27.0, -24.0)
WINDMILL_FLOOR = 6.0
# The ends of the causeway from the square to the windmill, as distances from the windmill.
CAUSEWAY = (math.hypot(*WINDMILL) - SQUARE_RADIUS + 2, 4.5)


@dataclass(frozen=True)
class House:
    x: float
    z: float
    floor: float
    # In degrees. At 0 the door faces +z.
    yaw: float
    width: float = 7.0
    depth: float = 5.5
    height: float = 3.4


HOUSES = (
    House(-1, -25, 0, 8, 8, 6, 5.6),
    House(12, -22, 0, -32),
    House(27, -25, 1.5, -48, 7, 6, 5.6),
    House(-22, -3, 0, 72, 8),
    House(-25, 11, 0.5, 118, 7, 6, 5.6),
    House(-37, 0, 2, 95),
    House(25, 21, 0.5, -140),
    House(36, 12, 1.5, -105, 6, 5),
    House(-3, 37, 2.5, 170, 8, 6, 5.6),
    House(-23, 31, 2.5, 145, 6, 5),
    House(9, -38, 1.5, -15, 6, 5),
)
# x, z, height and radius.
HILLS = ((*WINDMILL, 7.0, 15.0), (17.0, 39.0, 5.0, 12.0), (38.0, -17.0, 4.0, 12.0), (-15.0, 38.0, 2.5, 14.0))
# Rectangles along x and z: the yard of the terrace and the tower, and that of the inn.
YARD = ((-21.0, 17.0), (9.0, 27.0))
INN_YARD = ((12.0, 29.0), (-11.0, 11.0))
# Under the inn. Its sides lie on samples of the height map, which dips there.
CELLAR = ((16.0, 26.0), (-8.0, 8.0))


def smooth_step(low: float, high: float, value: float) -> float:
    share = min(max((value - low) / (high - low), 0.0), 1.0)
    return share * share * (3 - 2 * share)


def mix(first: float, second: float, share: float) -> float:
    return first + (second - first) * share


def value_noise(x: float, z: float) -> float:
    """From 0 to 1, with features about 1 apart."""

    def at(column: int, row: int) -> float:
        bits = (column * 374761393 + row * 668265263 + 1) % 2**32
        bits = (bits ^ bits >> 13) * 1274126177 % 2**32
        return (bits ^ bits >> 16) / 2**32

    column, row = math.floor(x), math.floor(z)
    across = smooth_step(0, 1, x - column)
    return mix(
        mix(at(column, row), at(column + 1, row), across),
        mix(at(column, row + 1), at(column + 1, row + 1), across),
        smooth_step(0, 1, z - row),
    )


def distance_to(rectangle: tuple[Span, Span], x: float, z: float) -> float:
    (west, east), (south, north) = rectangle
    return math.hypot(max(west - x, 0, x - east), max(south - z, 0, z - north))


def distance_to_paving(x: float, z: float) -> float:
    return min(math.hypot(x, z) - SQUARE_RADIUS, distance_to(YARD, x, z), distance_to(INN_YARD, x, z))


def terrain_height(x: float, z: float) -> float:
    if distance_to(CELLAR, x, z) == 0:
        return CELLAR_FLOOR - 0.3
    away = math.hypot(x, z)
    height = 1.6 * value_noise(x / 13, z / 13)
    for hill_x, hill_z, top, radius in HILLS:
        height += top * math.exp(-((x - hill_x) ** 2 + (z - hill_z) ** 2) / radius**2)
    ridges = 27 * value_noise(x / 34 + 7, z / 34 + 3) ** 1.5 + 6 * value_noise(x / 11, z / 11) + 2
    height += ridges * smooth_step(WALL_RADIUS + 3, 92, away)
    # The rim sinks under the ground plane.
    height = mix(height, -6, smooth_step(92, 127, away))
    for pad_x, pad_z, floor in [(*WINDMILL, WINDMILL_FLOOR), *((each.x, each.z, each.floor) for each in HOUSES)]:
        height = mix(floor + LAWN, height, smooth_step(5, 11, math.hypot(x - pad_x, z - pad_z)))
    # A hollow under the causeway.
    mill_x, mill_z = WINDMILL
    mill_away = math.hypot(mill_x, mill_z)
    share = (CAUSEWAY[0] - mill_away + (x * mill_x + z * mill_z) / mill_away) / (CAUSEWAY[0] - CAUSEWAY[1])
    if 0 < share < 1:
        hollow = min(height, LAWN + WINDMILL_FLOOR * share**2)
        height = mix(hollow, height, smooth_step(2.5, 8, abs(x * mill_z - z * mill_x) / mill_away))
    return mix(LAWN, height, smooth_step(1, 9, distance_to_paving(x, z)))


def height_map() -> bytes:
    places = [(index - SAMPLES // 2) * SPACING for index in range(SAMPLES)]
    values = [round((terrain_height(x, z) - LOWEST) / HEIGHT * 65535) for z in places for x in places]
    return struct.pack(f"<{len(values)}H", *values)


class Model:
    """The text of an OBJ file. Shapes are given in a frame, which `place` moves and turns."""

    def __init__(self) -> None:
        self.lines = ["# Written by make_hill_town.py."]
        self.place(0, 0, 0)

    def place(self, x: float, y: float, z: float, yaw: float = 0) -> None:
        self.origin = (x, y, z)
        self.sine, self.cosine = math.sin(math.radians(yaw)), math.cos(math.radians(yaw))

    def name(self, name: str) -> None:
        self.lines.append(f"o {name}")

    def add(self, points: list[Point], faces: list[list[int]]) -> None:
        for x, y, z in points:
            turned = (x * self.cosine + z * self.sine, y, z * self.cosine - x * self.sine)
            centimetres = (round(100 * (part + start)) for part, start in zip(turned, self.origin))
            self.lines.append("v " + " ".join(f"{each / 100:g}" for each in centimetres))
        self.lines += ["f " + " ".join(str(index - len(points)) for index in face) for face in faces]

    def prism(self, first: list[Point], second: list[Point]) -> None:
        """Joins two polygons, corner to corner."""
        count = len(first)
        sides = [[each, (each + 1) % count, (each + 1) % count + count, each + count] for each in range(count)]
        self.add(first + second, [*sides, list(range(count))[::-1], list(range(count, 2 * count))])

    def extrude(self, profile: list[Span], z: Span) -> None:
        """A polygon in x and y."""
        self.prism([(x, y, z[0]) for x, y in profile], [(x, y, z[1]) for x, y in profile])

    def box(self, x: Span, y: Span, z: Span) -> None:
        self.extrude([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])], z)

    def column(self, sides: int, radii: Span, y: Span) -> None:
        self.prism(ring(sides, radii[0], y[0]), ring(sides, radii[1], y[1]))

    def cone(self, sides: int, radius: float, y: Span) -> None:
        faces = [[each, (each + 1) % sides, sides] for each in range(sides)]
        self.add([*ring(sides, radius, y[0]), (0, y[1], 0)], [*faces, list(range(sides))[::-1]])

    def wall(self, x: Span, y: Span, z: Span, openings: list[tuple[Span, list[Span]]]) -> None:
        """Along x. Each opening is a stretch of x, with the heights that are left out there."""
        start = x[0]
        for stretch, gaps in openings:
            self.box((start, stretch[0]), y, z)
            heights = [y[0], *(height for gap in gaps for height in gap), y[1]]
            for low, high in zip(heights[::2], heights[1::2]):
                if low < high:
                    self.box(stretch, (low, high), z)
            start = stretch[1]
        self.box((start, x[1]), y, z)


def ring(sides: int, radius: float, y: float) -> list[Point]:
    angles = [2 * math.pi * (each + 0.5) / sides for each in range(sides)]
    return [(radius * math.sin(angle), y, radius * math.cos(angle)) for angle in angles]


def add_house(model: Model, house: House, has_floor: bool = True) -> None:
    half_width, half_depth, top = house.width / 2, house.depth / 2, house.height
    upstairs = [(3.6, 4.7)] if top > 5 else []
    windows = [(1.1, 2.2), *upstairs]
    left = ((-half_width + 0.9, -half_width + 1.9), windows)
    right = ((half_width - 1.9, half_width - 0.9), windows)
    door = ((-0.8, 0.8), [(0.0, 2.4)])
    model.place(house.x, house.floor, house.z, house.yaw)
    if has_floor:
        model.box((-half_width - 0.2, half_width + 0.2), (-1.5, 0), (-half_depth - 0.2, half_depth + 0.2))
    model.wall((-half_width, half_width), (0, top), (half_depth - 0.3, half_depth), [left, door, right])
    model.wall((-half_width, half_width), (0, top), (-half_depth, -half_depth + 0.3), [left, right])
    rise = 0.85
    ridge = top + rise * half_depth
    model.box((half_width - 2, half_width - 1.2), (top + 0.5, ridge + 0.6), (-1.4, -0.6))

    model.place(house.x, house.floor, house.z, house.yaw + 90)
    inner = half_depth - 0.3
    for gable in ((-half_width, -half_width + 0.3), (half_width - 0.3, half_width)):
        model.wall((-inner, inner), (0, top), gable, [((-0.5, 0.5), windows)])
        model.extrude([(-half_depth, top), (half_depth, top), (0, ridge)], gable)
    for eaves in (-half_depth - 0.5, half_depth + 0.5):
        low = top - 0.5 * rise
        profile = [(0, ridge), (eaves, low), (eaves, low + 0.25), (0, ridge + 0.25)]
        model.extrude(profile, (-half_width - 0.4, half_width + 0.4))


def add_inn(model: Model) -> None:
    """It stands over the cellar, with stairs down on one side and a ramp on the other."""
    (west, east), (south, north) = CELLAR
    (yard_west, yard_east), (yard_south, yard_north) = INN_YARD
    slab = (-0.3, 0.0)
    below = (CELLAR_FLOOR, slab[0])
    model.place(0, 0, 0)
    model.box((yard_west, west), slab, (yard_south, yard_north))
    model.box((east, yard_east), slab, (yard_south, yard_north))
    for strip in ((yard_south, south), (-5.5, 5.5), (north, yard_north)):
        model.box((west, east), slab, strip)

    model.box((west, east), (CELLAR_FLOOR - 0.2, CELLAR_FLOOR), (south, north))
    model.box((west - 0.4, west), below, (south, north))
    model.box((east, east + 0.4), below, (south, north))
    model.box((west, east), below, (south - 0.4, south))
    model.box((west, east), below, (north, north + 0.4))
    for side in ((-5.5, -5.0), (5.0, 5.5)):
        model.wall((west, east), below, side, [((east - 2.4, east - 0.4), [(CELLAR_FLOOR, -0.6)])])
    for z in (-2.0, 2.0):
        model.box((20.7, 21.3), below, (z - 0.3, z + 0.3))
    for step in range(11):
        model.box((west + step / 2, west + step / 2 + 0.5), (CELLAR_FLOOR, -0.25 * (step + 1)), (south, -5.5))
    model.extrude([(west, CELLAR_FLOOR), (east - 2.5, CELLAR_FLOOR), (west, 0)], (5.5, north))
    for parapet in ((south - 0.3, south), (north, north + 0.3)):
        model.box((west, east + 0.3), (0, 0.8), parapet)
    for parapet in ((south, -5.0), (5.0, north)):
        model.box((east, east + 0.3), (0, 0.8), parapet)
    add_house(model, House(21.5, 0, 0, -90, 10, 9, 3.6), has_floor=False)


def add_square(model: Model) -> None:
    model.place(0, 0, 0)
    model.column(20, (SQUARE_RADIUS, SQUARE_RADIUS), (-0.3, 0))
    model.box(YARD[0], (-0.3, 0), YARD[1])
    # Up to the terrace, beside its stairs.
    model.place(-17, 0, 0, -90)
    model.extrude([(10, 0), (25, 0), (25, 3), (21, 3)], (-2, 1))


def add_windmill(model: Model) -> None:
    x, z = WINDMILL
    facing = math.degrees(math.atan2(-x, -z))
    model.place(x, WINDMILL_FLOOR, z, facing)
    model.column(8, (2.9, 2.1), (-1, 8))
    model.cone(8, 2.7, (8, 10.6))
    model.box((-0.2, 0.2), (7.1, 7.5), (1.8, 3.3))
    for sail in range(4):
        sine, cosine = math.sin(0.4 + sail * math.pi / 2), math.cos(0.4 + sail * math.pi / 2)
        outline = [(0, -0.1), (4.8, -0.1), (4.8, 1.2), (1.2, 0.9), (0, 0.1)]
        model.extrude([(u * cosine - v * sine, 7.3 + u * sine + v * cosine) for u, v in outline], (3.1, 3.2))
    foot, head = CAUSEWAY
    model.place(x, 0, z, facing - 90)
    model.extrude([(foot, -0.4), (foot, 0), (head, WINDMILL_FLOOR), (head, WINDMILL_FLOOR - 0.4)], (-1.3, 1.3))
    for share in (0.3, 0.5, 0.7):
        along = mix(foot, head, share)
        model.box((along - 0.3, along + 0.3), (-1, WINDMILL_FLOOR * share - 0.2), (-1, 1))


def add_town_wall(model: Model) -> None:
    """Too high to jump from anything near it."""
    corners = ring(WALL_SIDES, WALL_RADIUS, 0)
    half = WALL_RADIUS * math.sin(math.pi / WALL_SIDES)
    tops = []
    for side, (x, _, z) in enumerate(corners):
        other_x, _, other_z = corners[side - 1]
        lawn = [terrain_height(mix(x, other_x, step / 12), mix(z, other_z, step / 12)) for step in range(13)]
        top = max(lawn) + 4.5
        tops.append(top)
        model.place((x + other_x) / 2, 0, (z + other_z) / 2, 360 * side / WALL_SIDES)
        model.box((-half, half), (min(lawn) - 2, top), (-0.7, 0.7))
        for merlon in range(-3, 4):
            model.box((3 * merlon - 0.8, 3 * merlon + 0.8), (top, top + 0.9), (-0.7, 0.7))
    for side, (x, _, z) in enumerate(corners):
        top = max(tops[side], tops[(side + 1) % WALL_SIDES]) + 3
        model.place(x, 0, z)
        model.column(8, (2.9, 2.6), (terrain_height(x, z) - 2, top))
        model.cone(8, 3.4, (top, top + 3.4))


def add_trees(model: Model) -> None:
    draw = random.Random(1).random
    taken = [(*WINDMILL, 9.0), (-17.0, -15.0, 6.0), *((each.x, each.z, 7.0) for each in HOUSES)]
    for _ in range(420):
        x, z, size, yaw = mix(-88, 88, draw()), mix(-88, 88, draw()), mix(0.8, 1.35, draw()), 60 * draw()
        away = math.hypot(x, z)
        if (
            WALL_RADIUS - 7 < away < WALL_RADIUS + 4
            or away > 88
            or distance_to_paving(x, z) < 3
            or (away > WALL_RADIUS and value_noise(x / 20, z / 20) < 0.45)
            or any(math.hypot(x - other_x, z - other_z) < room for other_x, other_z, room in taken)
        ):
            continue
        taken.append((x, z, 4.0))
        model.place(x, terrain_height(x, z), z, yaw)
        if away < WALL_RADIUS:
            model.column(4, (0.3, 0.25), (-1, 2.1))
        foot = 2.1 if away < WALL_RADIUS else -0.5
        model.cone(6, 1.9 * size, (foot, foot + 4 * size))
        model.cone(6, 1.35 * size, (foot + 2.3 * size, foot + 5.6 * size))


def mesh() -> bytes:
    model = Model()
    for name, add in (
        ("square", add_square),
        ("inn", add_inn),
        ("windmill", add_windmill),
        ("wall", add_town_wall),
        ("trees", add_trees),
    ):
        model.name(name)
        add(model)
    model.name("houses")
    for house in HOUSES:
        add_house(model, house)
    return "".join(line + "\n" for line in model.lines).encode()


def main() -> None:
    if sys.argv[1:] not in ([], ["--check"]):
        sys.exit(__doc__)
    for name, content in (("hill_town.r16", height_map()), ("hill_town.obj", mesh())):
        path = Path(__file__).with_name(name)
        if len(sys.argv) == 1:
            path.write_bytes(content)
        elif not path.exists() or path.read_bytes() != content:
            sys.exit(f"{path} is not what {Path(__file__).name} writes (run it, and commit the result)")


if __name__ == "__main__":
    main()
