"""A polyhedron that is cut by one half-space after another, in exact integer arithmetic.

It is held as a cone in one more dimension, by its extreme rays. A ray that lies exactly on a cut
is kept, as if the cut had passed just outside it. So every ray has the same number of faces and of
neighbours, and ties, flat faces and repeated points are no special cases.
"""

from collections.abc import Sequence
from math import gcd
from operator import mul

Vector = Sequence[int]


def dot(one: Vector, other: Vector) -> int:
    """The inner product."""
    return sum(map(mul, one, other))


class Ray:
    """The vertex `vector / size`, or a direction if `size` is 0.

    It lies on the `faces`, and `neighbours[i]` lies on all of them but `faces[i]`. A ray that was
    cut off has an `heir` nearby.
    """

    __slots__ = ("faces", "heir", "neighbours", "size", "vector")

    def __init__(self, vector: Vector, size: int, faces: list[int]) -> None:
        self.vector, self.size, self.faces = vector, size, faces
        self.neighbours: list[Ray] = []
        self.heir: Ray | None = None


class Cone:
    """At first the cone of n independent `vectors`, whose faces are numbered from −n to −1.

    Face `i − n` is the one that lacks vector i. A ray's size is its product with `norm`.
    """

    def __init__(self, vectors: Sequence[Vector], norm: Vector) -> None:
        n, self._norm = len(vectors), norm
        rays = [
            Ray(vector, dot(norm, vector), [j - n for j in range(n) if j != i])
            for i, vector in enumerate(vectors)
        ]
        for ray in rays:
            ray.neighbours = [rays[face] for face in ray.faces]
        self.vertices = dict.fromkeys(ray for ray in rays if ray.size)
        self._latest = next(iter(self.vertices))

    def lowest(self, form: Vector, near: Ray | None = None) -> tuple[Ray, int]:
        """The vertex where `form·vector / size` is least, and `form·vector` there.

        The form must not fall along any direction. The search walks downhill from `near`.
        """
        best = near or self._latest
        while best.heir:
            best = best.heir
        value, level, seen = dot(form, best.vector), [best], {best}
        while level:  # level neighbours too, since edges may have no length
            for ray in level.pop().neighbours:
                if ray.size and ray not in seen:
                    seen.add(ray)
                    own = dot(form, ray.vector)
                    rise = own * best.size - value * ray.size
                    if rise < 0:
                        best, value, level = ray, own, [ray]
                    elif rise == 0:
                        level.append(ray)
        self._latest = best
        return best, value

    def cut(self, form: Vector, face: int, outside: Ray) -> list[Ray]:
        """Keep the side where `form·vector ≥ 0`, which `outside` is not on. Gives new vertices."""
        values, doomed, made = {outside: dot(form, outside.vector)}, [outside], []
        unmatched: dict[frozenset[int], tuple[Ray, int]] = {}
        for old in doomed:
            for slot, other in enumerate(old.neighbours):
                if other not in values:
                    values[other] = dot(form, other.vector)
                    if values[other] < 0:
                        doomed.append(other)
                if values[other] < 0:
                    continue
                new = self._between(old, values[other], other, -values[old])
                new.faces[slot] = face
                new.neighbours = [other] * len(new.faces)
                other.neighbours[other.neighbours.index(old)] = new
                faces = frozenset(new.faces)
                for place, left in enumerate(new.faces):
                    if place == slot:
                        continue
                    edge = faces - {left}
                    if match := unmatched.pop(edge, None):
                        new.neighbours[place] = match[0]
                        match[0].neighbours[match[1]] = new
                    else:
                        unmatched[edge] = new, place
                if new.size:
                    old.heir = new
                    made.append(new)
        for old in doomed:
            old.heir, old.neighbours = old.heir or made[0], []
            del self.vertices[old]
        self.vertices.update(dict.fromkeys(made))
        return made

    def _between(self, one: Ray, share: int, other: Ray, others_share: int) -> Ray:
        pairs = zip(one.vector, other.vector, strict=True)
        vector = [share * a + others_share * b for a, b in pairs]
        common = gcd(*vector)
        vector = [entry // common for entry in vector]
        return Ray(vector, dot(self._norm, vector), one.faces.copy())
