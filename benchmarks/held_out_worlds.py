"""Random, hazardous worlds that were written after the explorer's constants were chosen."""

from hazard_worlds import Errand

import planshape


class Rapids(Errand):
    """In the river (~) the current often carries you south, onto rocks (R) or over the edge."""

    MAP = """
        @..~~~..1
        ...~~~...
        .#.~R~.#.
        3..~~~...
        ...R~~..2
        ###RRR###
    """
    prize = 10.0

    def starts(self):
        return [(cell, 0, None) for cell in self.find("@")]

    def outcomes(self, state, action):
        cell, done, _ = state
        cell = self.moved(cell, action)
        drift = 0.3 * (self.symbols[cell] == "~")
        for chance, to in ((1 - drift, cell), (drift, self.moved(cell, 1))):
            if self.symbols[to] == "R":
                yield chance, (to, done, None), -4.0, True
            else:
                yield self.arrive(chance, to, done, None, -0.05)


class Sentry(Errand):
    """Gravel (g) may raise the alarm, and waiting (action 4) may lower it. At 3 you are caught."""

    MAP = """
        @.gg.gg.1
        .#g#.#g#.
        ..ggggg..
        g#.#g#.#g
        3.gg.gg.2
    """
    action_count, prize = 5, 20.0

    def starts(self):
        return [(cell, 0, 0) for cell in self.find("@")]

    def outcomes(self, state, action):
        cell, done, alarm = state
        cell = cell if action == 4 else self.moved(cell, action)
        change = -min(alarm, 1) if action == 4 else int(self.symbols[cell] == "g")
        for chance, level in ((0.45, alarm), (0.55, alarm + change)):
            if level == 3:
                yield chance, (cell, done, level), -10.0, True
            else:
                yield self.arrive(chance, cell, done, level, -0.1)


class Tide(Errand):
    """The sands (s) flood in the last two of eight phases, which pass at an uneven pace."""

    MAP = """
        @.sss..1
        ..sss#..
        3#sss#ss
        ss.ss.ss
        ...ss..2
    """
    action_count = 5

    def starts(self):
        return [(self.find("@")[0], 0, phase) for phase in range(8)]

    def outcomes(self, state, action):
        cell, done, phase = state
        cell = cell if action == 4 else self.moved(cell, action)
        for chance, later in ((0.4, phase), (0.6, (phase + 1) % 8)):
            if later >= 6 and self.symbols[cell] == "s":
                yield chance, (cell, done, later), 0.0, True
            else:
                yield self.arrive(chance, cell, done, later)


class Courier(Errand):
    """Nails (n) may puncture a tyre, and a flat may crash until it is mended (M). Q quits."""

    MAP = """
        Q@..n...n.1
        .#n#.#n#.#.
        ..M.n...n..
        n#.#n#.#M#n
        3.n...n...2
    """
    prize = 100.0

    def starts(self):
        return [(cell, 0, False) for cell in self.find("@")]

    def outcomes(self, state, action):
        cell, done, flat = state
        cell = self.moved(cell, action)
        symbol, crash = self.symbols[cell], 0.04 * flat
        if symbol == "Q":
            yield 1.0, (cell, done, flat), 0.0, True
            return
        puncture = 0.15 * (symbol == "n")
        yield crash, (cell, done, flat), -50.0, True
        yield self.arrive(puncture, cell, done, True, -1.0)
        yield self.arrive(1 - crash - puncture, cell, done, flat and symbol != "M", -1.0)


class Climb(planshape.World):
    """No grid: step up, lunge, rest or descend. Tired climbers fall, and only ledges allow rest.

    A state is (height, ledges reached, strength).
    """

    LEDGE, STRENGTH = 6, 7
    action_count, subgoals, prize, episode_steps = 4, 5, 10.0, 200
    atoms = Errand.atoms

    def starts(self):
        return [(0, 0, self.STRENGTH)]

    def outcomes(self, state, action):
        height, done, strength = state
        rests = action == 2 and height % self.LEDGE == 0
        strength += 2 if rests else -(1, 2, 0, 1)[action]
        strength = min(max(strength, 0), self.STRENGTH)
        fall = 0.0 if rests else 0.25 * (strength == 0) + 0.05 * (action == 1)
        yield fall, state, -5.0, True
        for chance, rise in ((0.9, (1, 2, 0, -1)[action]), (0.1, 0)):
            to = max(0, height + rise)
            ledges = max(done, to // self.LEDGE)
            won = ledges == self.subgoals
            yield (1 - fall) * chance, (to, ledges, strength), self.prize * won - 0.02, won


HELD_OUT = {world.__name__.lower(): world for world in (Rapids, Sentry, Tide, Courier, Climb)}
