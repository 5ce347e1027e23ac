"""Random, hazardous worlds, each with a correct plan of a few subgoals in a row.

The explorer was tuned on these, and on maps drawn by `Mixture`. `held_out_worlds.py` has others.
"""

from itertools import product
from random import Random

import planshape

MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))


class Errand(planshape.World):
    """Visit the cells 1, 2 and 3 in order. A state is (cell, errands done, the hazard's state)."""

    MAP = ""
    action_count, subgoals, prize, episode_steps = 4, 3, 1.0, 200

    def __init__(self):
        rows = enumerate(self.MAP.split())
        self.symbols = {(r, c): symbol for r, row in rows for c, symbol in enumerate(row)}

    def find(self, symbols):
        return [cell for cell, symbol in self.symbols.items() if symbol in symbols]

    def moved(self, cell, action):
        target = cell[0] + MOVES[action][0], cell[1] + MOVES[action][1]
        return cell if self.symbols.get(target, "#") == "#" else target

    def arrive(self, chance, cell, done, hazard, reward=0.0):
        done += self.symbols[cell] == str(done + 1)
        won = done == self.subgoals
        return chance, (cell, done, hazard), reward + self.prize * won, won

    def atoms(self, state):
        return [f"(done s{errand + 1})" for errand in range(state[1])]


class Gusts(Errand):
    """Pits (O), and a wind that blows south or east. Only the goal pays, and nothing costs."""

    MAP = """
        @....O.....1
        ..O......O..
        .....O......
        .O......O..O
        ....##......
        O...##..O...
        ..O.......O.
        3....O.....2
    """

    def starts(self):
        return [(cell, 0, None) for cell in self.find("@")]

    def outcomes(self, state, action):
        cell, done, _ = state
        cell = self.moved(cell, action)
        for chance, to in ((0.8, cell), (0.1, self.moved(cell, 1)), (0.1, self.moved(cell, 3))):
            if "O" in (self.symbols[cell], self.symbols[to]):
                yield chance, (to, done, None), 0.0, True
            else:
                yield self.arrive(chance, to, done, None)


class Traffic(Errand):
    """Cross two lanes three times. Each has a car that moves one cell or two. Action 4 waits."""

    MAP = """
        @....2.
        =======
        .#...#.
        =======
        3..#..1
    """
    action_count, prize = 5, 10.0

    def starts(self):
        return [(self.find("@")[0], 0, (east, 3)) for east in range(7)]

    def outcomes(self, state, action):
        cell, done, (east, west) = state
        cell = cell if action == 4 else self.moved(cell, action)
        for (p, eastward), (q, westward) in product(((0.7, 1), (0.3, 2)), repeat=2):
            swept = {(1, (east + step) % 7) for step in range(eastward + 1)}
            swept |= {(3, (west - step) % 7) for step in range(westward + 1)}
            cars = (east + eastward) % 7, (west - westward) % 7
            if cell in swept:
                yield p * q, (cell, done, cars), -5.0, True
            else:
                yield self.arrive(p * q, cell, done, cars, -0.05)


class Diver(Errand):
    """Air runs out at a random rate, and refills at ~. Climbing out at X ends the dive for free."""

    MAP = """
        X@~~~~~3
        ..#.....
        ..#.##..
        ....~#..
        .##..#.2
        1...#...
    """
    AIR, prize = 15, 50.0

    def starts(self):
        return [(cell, 0, self.AIR) for cell in self.find("@")]

    def outcomes(self, state, action):
        cell, done, air = state
        cell = self.moved(cell, action)
        for chance, used in ((0.75, 1), (0.25, 2)):
            left = self.AIR if self.symbols[cell] in "~@" else air - used
            if self.symbols[cell] == "X" or left <= 0:
                yield chance, (cell, done, 0), -30.0 * (left <= 0), True
            else:
                yield self.arrive(chance, cell, done, left, -0.5)


class Ghost(Errand):
    """Start anywhere on the top row. A ghost moves on half of the steps, mostly towards you."""

    MAP = """
        @@@@@@@
        .#.#.#.
        ...2...
        .#.#.#.
        1..G..3
    """

    def starts(self):
        return [(cell, 0, self.find("G")[0]) for cell in self.find("@")]

    def outcomes(self, state, action):
        cell, done, ghost = state
        cell, around = self.moved(cell, action), [self.moved(ghost, way) for way in range(4)]
        nearest = min(around, key=lambda to: abs(to[0] - cell[0]) + abs(to[1] - cell[1]))
        for chance, to in [(0.5, ghost), (0.3, nearest), *((0.05, to) for to in around)]:
            if cell in (ghost, to):
                yield chance, (cell, done, to), -1.0, True
            else:
                yield self.arrive(chance, cell, done, to)


class Kiln(planshape.World):
    """No grid: heat, cool, work or sell for scrap. Each stage needs four spells in its own band.

    The temperature drifts. Work outside the band spoils the stage, and overheating ends it all.
    A state is (temperature, stages done, spells of work).
    """

    BANDS = (range(4, 7), range(12, 15), range(7, 10), range(1, 4))
    action_count, subgoals, prize, episode_steps = 4, 4, 20.0, 200
    atoms = Errand.atoms

    def starts(self):
        return [(heat, 0, 0) for heat in range(3)]

    def outcomes(self, state, action):
        heat, done, spells = state
        if action == 3:
            yield 1.0, state, 0.3 * done, True
            return
        if action == 2:
            spells = spells + 1 if heat in self.BANDS[done] else 0
        done, spells = done + spells // 4, spells % 4
        for chance, drift in ((0.2, -1), (0.6, 0), (0.2, 1)):
            after = max(0, heat + (2, -2, 0)[action] + drift)
            reward = -10.0 if after > 15 else self.prize * (done == 4) - 0.1
            yield (
                chance,
                (min(after, 16), done * (after < 16), spells),
                reward,
                after > 15 or done == 4,
            )


class Orchard(Errand):
    """Apples ($) pay a little once each, ice (_) may break, and a stumble may undo errand 2."""

    MAP = """
        $.@.$#..1
        .#...._..
        $#.##.#..
        ...#$.#_.
        .#_#.....
        3....#..2
    """
    prize = 10.0

    def starts(self):
        return [(cell, 0, frozenset()) for cell in self.find("@")]

    def outcomes(self, state, action):
        cell, done, eaten = state
        yield self.arrive(0.02, cell, min(done, 1), eaten, -0.02)
        for chance, way in ((0.88, action), (0.05, action ^ 2), (0.05, action ^ 3)):
            to = self.moved(cell, way)
            apple = self.symbols[to] == "$" and to not in eaten
            breaks = 0.3 * (self.symbols[to] == "_")
            if breaks:
                yield chance * breaks, (to, done, eaten), -3.0, True
            after = eaten | {to} if apple else eaten
            yield self.arrive(chance * (1 - breaks), to, done, after, 0.3 * apple - 0.02)


TUNED_ON = {
    world.__name__.lower(): world for world in (Gusts, Traffic, Diver, Ghost, Kiln, Orchard)
}


class Mixture(Errand):
    """For tuning: a random map and mix of lava, slips, fuel, a guard, costs and a bribe."""

    def __init__(self, seed):
        dice = Random(seed)
        height, width = dice.randint(5, 9), dice.randint(6, 10)
        cells = dice.choices(".#L", (0.76, 0.17, dice.choice([0.02, 0.07])), k=height * width)
        marks = "123FFGB" + "@" * dice.choice([1, 1, 4])
        for place, mark in zip(dice.sample(range(len(cells)), len(marks)), marks, strict=True):
            cells[place] = mark
        self.MAP = " ".join("".join(cells[row * width :][:width]) for row in range(height))
        super().__init__()
        self.slip, self.tank = dice.choice([0.03, 0.1, 0.2]), dice.choice([0, 0, 14, 20])
        self.beat, self.bribe = dice.choice([0, 1, 2]), dice.choice([None, 0.0, 0.5])
        self.cost, self.death = dice.choice([0, 0.05, 0.2]), dice.choice([0, 2, 20])
        self.prize, self.post = 20.0, self.find("G")[0]

    def starts(self):
        return [(cell, 0, (self.tank, 0)) for cell in self.find("@")]

    def outcomes(self, state, action):
        cell, done, (fuel, guard) = state
        ways = [(1 - self.slip, action), (self.slip / 2, action ^ 2), (self.slip / 2, action ^ 3)]
        paces = [(0.25, -1), (0.5, 0), (0.25, 1)] if self.beat else [(1.0, 0)]
        for (p, way), (q, pace) in product(ways, paces):
            to, offset = self.moved(cell, way), min(max(guard + pace, -self.beat), self.beat)
            left = self.tank if self.symbols[to] == "F" or not self.tank else fuel - 1
            caught = self.beat and to == (self.post[0], self.post[1] + offset)
            if caught or self.symbols[to] == "L" or (self.tank and not left):
                yield p * q, (to, done, (left, offset)), -self.death, True
            elif self.symbols[to] == "B" and self.bribe is not None:
                yield p * q, (to, done, (left, offset)), self.bribe, True
            else:
                yield self.arrive(p * q, to, done, (left, offset), -self.cost)
