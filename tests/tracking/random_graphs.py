"""Graphs that no planner would give, labels that no world would, and goals of every kind."""

import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
from planning.samples import tiny

import planshape
from planshape.shaping.subgoals import Landmark, Subgoal

RESOURCES = ("(wood)", "(ore)")
GOALS = {
    "static": "(and (out) (dry a) (not (dry b)))",
    "either": "(or (out) (and (lit a) (lit b)))",
    "every": "(forall (?x) (imply (dry ?x) (lit ?x)))",
    "some": "(exists (?x) (lit ?x))",
    "derived": "(warm c)",
    "not derived": "(and (out) (not (warm b)))",
    "untouched": "(and (out) (alive))",
    "negative": "(not (alive))",
    "number": "(and (out) (>= (coins) 2) (> (fuel) 1))",
    "thrift": "(and (out) (<= (coins) 3))",
    "sum": "(and (out) (<= (coins) (/ (fuel) 2)))",
    "at the start": "(alive)",
    "all": "(and (warm c) (alive) (or (out) (not (lit b))) (>= (coins) 1) (<= (coins) (fuel)))",
}


def goal_task(name):
    """Lighting `a` warms `b`, and so `c`. The plans leave `(alive)` and the fuel alone."""
    body = """(:predicates (out) (alive) (dry ?x) (lit ?x) (warm ?x) (next ?x ?y))
        (:functions (coins) (fuel))
        (:derived (warm ?y) (or (lit ?y) (exists (?x) (and (next ?x ?y) (warm ?x)))))
        (:action leave :effect (out)) (:action die :effect (not (alive)))
        (:action light :parameters (?x) :precondition (dry ?x) :effect (lit ?x))
        (:action earn :effect (increase (coins) 1)) (:action burn :effect (decrease (fuel) 1))"""
    init = "(alive) (dry a) (next a b) (next b c) (next c b) (= (coins) 0) (= (fuel) 5)"
    return tiny(body, GOALS[name], init, objects="a b c")


def random_plan(seed, size, progress):
    generator = random.Random(seed)
    choice, chance = generator.choice, generator.random
    atoms = [f"(p{number})" for number in range(size)]

    def literal():
        comparison = f"({choice(['<', '<=', '=', '>=', '>'])} (fuel) {choice(['0', '1.5', '3'])})"
        atom = comparison if chance() < 0.15 else choice(atoms)
        return f"(not {atom})" if chance() < 0.15 else atom

    def amounts(share, most):
        amount = Fraction(generator.randint(1, 2 * most), 2)
        return ((choice(RESOURCES), amount),) if chance() < share else ()

    subgoals, landmarks = [], []
    for number in range(size):
        after = tuple(generator.sample(range(number), min(number, choice([0, 1, 1, 2, 3]))))
        gathers, consumes = amounts(0.25 * (seed % 5 > 0), 7), amounts(0.25, 2)
        options = [(literal(), *[literal()] * (chance() < 0.3)) for _ in range(choice([1, 1, 2]))]
        options = [()] if gathers and chance() < 0.8 else options
        consumers = [None, *range(number + 1, size)[:6]]
        supplies = tuple((literal(), choice(consumers)) for _ in range(choice([0, 1, 2])))
        implies = tuple(each for each in after if chance() < 0.4)
        subgoal = Subgoal(number, "(act)", options[0], after, supplies, chance() < 0.7, implies)
        subgoals.append(replace(subgoal, gathers=gathers, consumes=consumes))
        in_goal = len(options) == len(options[0]) == 1
        landmarks.append(Landmark(number, tuple(options), after, in_goal, gathers, consumes))
    body = f"""(:predicates {" ".join(atoms)}) (:functions (wood) (ore) (fuel))
        (:action act :precondition (>= (+ (wood) (ore) (fuel)) 0) :effect
            (and (p0) (increase (wood) 1) (increase (ore) 1) (increase (fuel) 1)))"""
    texts = tiny(body, "(p0)", "(= (wood) 0) (= (ore) 0) (= (fuel) 0)")
    plan = planshape.compile(*texts, plan=["(act)"])
    return replace(plan, subgoals=tuple(subgoals), landmarks=tuple(landmarks), progress=progress)


def random_labels(plan, seed, share=0.15, shape=(10, 6)):
    """For each atom and fluent of the model, an array by time and env."""
    generator, signature = np.random.default_rng(seed), plan.signature
    names = [f"({name})" for name, arity in signature.predicates.items() if not arity]
    names += ["(lit a)", "(lit b)"] * ("lit" in signature.predicates)
    labels = {name: generator.random(shape) < share for name in names}
    return labels | {
        f"({n})": generator.integers(-2, 17, shape) / 4
        for n in plan.model.functions
        if n != "total-cost"
    }
