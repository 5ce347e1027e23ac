"""The array tracker alone: an update by library, plan and batch, and the time to compile under JAX.

python benchmarks/array_tracker.py
"""

import time
from functools import partial, reduce

import jax
import numpy as np
import torch

import planshape

SIZES = ((20, 256), (20, 16_384), (200, 16_384), (600, 16_384))
"""Subgoals and envs."""
STEPS = 4


def chain(size):
    """Each atom needs the last, so each subgoal follows from one literal."""
    atoms = [f"(p{number})" for number in range(size)]
    actions = (
        f"(:action a{number} :precondition (and {atoms[number - 1] * (number > 0)}) :effect {atom})"
        for number, atom in enumerate(atoms)
    )
    body = f"(:predicates {' '.join(atoms)}) {' '.join(actions)}"
    return compiled(body, "", atoms[-1], [f"(a{number})" for number in range(size)]), atoms


def shuttle(size):
    """Fetch things one at a time. Every other subgoal repeats an atom, and must wait its turn."""
    things = [f"(got{number})" for number in range(size // 2)]
    actions = (
        f"(:action get{number} :precondition (home) :effect (and {thing} (not (home))))"
        for number, thing in enumerate(things)
    )
    body = f"(:predicates (home) {' '.join(things)}) (:action return :effect (home))"
    steps = [step for number in range(len(things)) for step in (f"(get{number})", "(return)")]
    goal = f"(and (home) {' '.join(things)})"
    return compiled(f"{body} {' '.join(actions)}", "(home)", goal, steps), ["(home)", *things]


def count(size):
    """Gather wood for a table."""
    body = f"""(:predicates (table)) (:functions (wood)) (:action chop :effect (increase (wood) 1))
        (:action build :precondition (>= (wood) {size - 1})
          :effect (and (table) (decrease (wood) {size - 1})))"""
    return compiled(body, "(= (wood) 0)", "(table)"), ["(table)", "(wood)"]


def compiled(body, init, goal, steps=None):
    problem = f"(define (problem p) (:domain d) (:init {init}) (:goal {goal}))"
    return planshape.compile(f"(define (domain d) {body})", problem, plan=steps)


def play(tracker, labels, resets, convert):
    """A function that takes `STEPS` updates, in which some envs always progress and reset."""
    steps = [
        ({name: convert(each[step]) for name, each in labels.items()}, convert(resets[step]))
        for step in range(STEPS)
    ]
    first = tracker.reset(steps[0][0])

    def run():
        state = first
        for label, reset in steps:
            state = tracker.update(state, label, reset)

    return run


def scan(tracker, labels, resets):
    """The same, compiled by JAX, and the seconds that compiling took."""

    def run(state, seen):
        return jax.lax.scan(lambda state, now: (tracker.update(state, *now), None), state, seen)

    seen = jax.device_put((labels, resets))
    first = jax.device_put(tracker.reset({name: each[0] for name, each in labels.items()}))
    start = time.process_time()
    program = jax.jit(run).lower(first, seen).compile()
    return lambda: jax.block_until_ready(program(first, seen)), time.process_time() - start


def reading(labels):
    """The seconds that JAX takes to compile one use of each label, with no tracker."""
    start = time.process_time()
    jax.jit(lambda labels: reduce(jax.numpy.logical_or, labels.values())).lower(labels).compile()
    return time.process_time() - start


def microseconds(run):
    times = []
    for _ in range(3):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return f"{min(times) / STEPS * 1e6:,.0f}"


def main():
    torch.set_num_threads(1)
    random = np.random.default_rng(0).random
    print("| Plan | Subgoals | Envs | NumPy, µs | PyTorch, µs | JAX, µs | Jit, s | Labels alone |")
    print("|---" + "|--:" * 7 + "|")
    for make in chain, shuttle, count:
        for size, envs in SIZES:
            plan, names = make(size)
            labels = {name: random((STEPS, envs)) < 0.05 for name in names}
            if "(wood)" in labels:
                labels["(wood)"] = (random((STEPS, envs)) * size).astype(np.int32)
            given = plan.array_tracker(), labels, random((STEPS, envs)) < 0.05
            program, taken = scan(*given)
            runs = *map(partial(play, *given), (np.asarray, torch.asarray)), program
            cells = [make.__name__, plan.size, f"{envs:,}", *map(microseconds, runs)]
            cells += f"{taken:.2f}", f"{reading(labels):.2f}"
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
