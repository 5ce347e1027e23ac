"""Shape the rewards of a batch of envs in a loop of your own, with NumPy.

With PyTorch the calls are the same: give tensors, and get tensors on their device.
"""

import numpy as np

import planshape
from planshape.shaping.potential import potentials, shaping_term

DOMAIN = """(define (domain workshop) (:predicates (table)) (:functions (wood))
  (:action chop :effect (increase (wood) 1))
  (:action build :precondition (>= (wood) 2) :effect (and (table) (decrease (wood) 2))))"""
PROBLEM = "(define (problem one) (:domain workshop) (:init (= (wood) 0)) (:goal (table)))"
ENVS, GAMMA = 4, 0.99

tracker = planshape.compile(DOMAIN, PROBLEM).array_tracker()
levels = np.array(potentials("linear", tracker.size))
generator = np.random.default_rng(0)

wood, table = np.zeros(ENVS, int), np.zeros(ENVS, bool)
state = tracker.reset({"(wood)": wood, "(table)": table})
for _ in range(6):
    chops = generator.random(ENVS) < 0.6
    table = ~chops & (wood >= 2)  # Building the table pays 1, and ends the episode.
    wood = wood + chops - 2 * table

    before = tracker.potential(state, levels)
    state = tracker.update(state, {"(wood)": wood, "(table)": table})
    after = np.where(table, 0, tracker.potential(state, levels))
    print(tracker.step(state), (table + shaping_term(before, after, GAMMA)).round(2))

    wood = np.where(table, 0, wood)
    state = tracker.update(state, {"(wood)": wood, "(table)": False}, reset=table)
