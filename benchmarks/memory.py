"""The explorer's peak memory after ten million states of a world with four actions. Takes minutes.

python benchmarks/memory.py
"""

import resource
import time

from damaged_plans import chain

import planshape
from planshape.learning.engine.simulation import FOREVER
from planshape.learning.engine.table import TableCache
from planshape.learning.settings import Settings
from planshape.learning.trainer import Trainer

STATES = 10_000_000
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))


class Plain(planshape.World):
    """A torus of 16 million cells."""

    action_count = len(MOVES)

    def starts(self):
        return [(0, 0)]

    def outcomes(self, state, action):
        down, right = MOVES[action]
        return [(1.0, ((state[0] + down) % 4000, (state[1] + right) % 4000), 0.0, False)]

    def atoms(self, state):
        return ()


def main():
    task = planshape.load_task(chain(1), env=Plain(), episode_steps=10**9)
    trainer = Trainer(task, Settings(), 0, TableCache().open(task, 0, regret=False))
    started = time.process_time()
    while len(trainer.table.keys) < STATES:
        trainer.advance(FOREVER, FOREVER)
    seconds = time.process_time() - started
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print("| States | Steps | Steps/s, filling the table | Peak memory |\n|---|---|---|---|")
    print(
        f"| {STATES:,} | {trainer.spent:,} | {trainer.spent / seconds:,.0f} | {gigabytes:.2f} GB |"
    )


if __name__ == "__main__":
    main()
