"""What a wrong plan costs the explorer: a correct plan, damaged in each of the paper's ways.

python benchmarks/damaged_plans.py
"""

import statistics
from itertools import pairwise
from random import Random

from steps import SEEDS, median_of, runs, show

import planshape
from planshape.envs.world_env import WorldEnv
from planshape.learning.engine.simulation import FOREVER
from planshape.learning.engine.table import TableCache
from planshape.learning.settings import Settings
from planshape.learning.trainer import Trainer

CRAFTING = "wood-1 plank-1 stick-1 wooden-pickaxe stone stone-pickaxe ore ingot shears grass"
CORRECT = {
    "household": ["(unlocked green)", "(unlocked blue)", "(charged)", "(at-destination)"],
    "office": ["(holding coffee)", "(holding mail)", "(delivered)"],
    "minecraft": [f"(has {item})" for item in CRAFTING.split()],
}
BUDGET = {"household": 30_000, "office": 30_000, "minecraft": 200_000}
NOISE = 0.01


def damages(atoms, cells, random):
    """Each plan is a list of steps, and a step the atoms or cells in which it counts as reached."""
    steps = [{atom} for atom in atoms]

    def with_inserted(extras):
        plan = list(steps)
        for extra in extras:
            plan.insert(random.randrange(len(plan)), extra)
        return plan

    swapped = [steps[min(place ^ 1, len(steps) - 1)] for place in range(len(steps))]
    return {
        "correct": steps,
        "missing": steps[1::2],
        "extra": with_inserted([{cell} for cell in random.sample(cells, 3)]),
        "unachievable": with_inserted([set(), set()]),
        "ambiguous": [step | {random.choice(cells)} for step in steps],
        "reordered": swapped,
        "reversed": steps[::-1],
    }


def chain(length):
    names = [f"s{step}" for step in range(length + 1)]
    links = " ".join(f"(next {first} {second})" for first, second in pairwise(names))
    return planshape.compile(
        """(define (domain chain) (:predicates (done ?s) (next ?a ?b))
             (:action reach :parameters (?a ?b) :precondition (and (done ?a) (next ?a ?b))
               :effect (done ?b)))""",
        f"""(define (problem chain) (:domain chain) (:objects {" ".join(names)})
              (:init (done s0) {links}) (:goal (done {names[-1]})))""",
    )


class Relabelled(planshape.World):
    def __init__(self, world, steps):
        self.world, self.steps = world, steps
        self.action_count, self.observation_sizes = world.action_count, world.observation_sizes

    def starts(self):
        return self.world.starts()

    def outcomes(self, state, action):
        return self.world.outcomes(state, action)

    def observe(self, state):
        return self.world.observe(state)

    def atoms(self, state):
        facts = {*self.world.atoms(state), self.world.cell(state)}
        return [f"(done s{number})" for number, step in enumerate(self.steps, 1) if step & facts]


def noisy_labeller(length):
    def labeller(env, observation, info):
        dice, atoms = env.unwrapped.np_random, set(info["atoms"])
        if dice.random() < NOISE:
            atoms ^= {f"(done s{dice.integers(1, length + 1)})"}
        return atoms

    return labeller


def measure(name, seeds=SEEDS):
    """Each seed has damage of its own."""
    task = planshape.load_task(name)
    world, budget = task.open(0).world, BUDGET[name]
    settings = {"gamma": task.gamma, "episode_steps": task.episode_steps, "success": "reward"}
    results = {"no plan": runs(task, shaping="none", steps=budget, seeds=seeds)}
    cells = sorted(results["no plan"][0].cell_visits)
    for seed in seeds:
        plans = damages(CORRECT[name], cells, Random(seed))
        tasks = {
            kind: planshape.load_task(chain(len(steps)), env=Relabelled(world, steps), **settings)
            for kind, steps in plans.items()
        }
        length = len(plans["correct"])
        tasks["labeller wrong on 1% of steps"] = planshape.load_task(
            chain(length),
            env=lambda steps=plans["correct"]: BlackBox(Relabelled(world, steps)),
            labeller=noisy_labeller(length),
            **settings,
        )
        for kind, damaged in tasks.items():
            results.setdefault(kind, []).extend(runs(damaged, steps=budget, seeds=[seed]))
    return {kind: median_of(found, "solved_at") for kind, found in results.items()}


class BlackBox(WorldEnv):
    """Noise belongs to a step, not to a state, so this world is stepped and not tabulated."""

    def step(self, action):
        return super().step(action)


class Lamps(planshape.World):
    """Light ten lamps of sixteen. Each action toggles one. The plan hears what `reports` says."""

    action_count = 16

    def __init__(self, reports):
        self.reports = reports

    def starts(self):
        return [0]

    def outcomes(self, lit, action):
        lit ^= 1 << action
        return [(1.0, lit, float(lit & 1023 == 1023), lit & 1023 == 1023)]

    def atoms(self, lit):
        heard = self.reports(lit)
        return [f"(done s{lamp + 1})" for lamp in range(10) if ~heard & (2 << lamp) - 1 == 0]


MISLEADING = {
    "wants a useless lamp lit and the others out": lambda lit: ~lit & 1022 | lit >> 10 & 1,
    "wants the lamps out, and can never finish": lambda lit: ~lit & 511,
    "wants the useless lamps lit, then four others out": lambda lit: lit >> 10 | (~lit & 15) << 6,
}


def median_first_goal(task, seeds=range(100), **settings):
    """Each run stops at its first goal. That varies widely, hence the many seeds."""
    tables, firsts = TableCache(), []
    for seed in seeds:
        trainer = Trainer(task, Settings(**settings), seed, tables.open(task, seed, False))
        while trainer.spent < task.steps and not trainer.simulation.clock["first_goal"]:
            trainer.advance(trainer.spent + 500, FOREVER)
        firsts.append(trainer.simulation.clock["first_goal"] or task.steps)
    return statistics.median(firsts)


def misleading(slip):
    tasks = {
        kind: planshape.load_task(chain(10), env=Lamps(reports), success="reward", slip=slip)
        for kind, reports in MISLEADING.items()
    }
    none = median_first_goal(next(iter(tasks.values())), shaping="none")
    return {kind: median_first_goal(task) / none for kind, task in tasks.items()}


def main():
    columns = {name: measure(name) for name in CORRECT}
    print(f"| Plan | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for kind in columns["household"]:
        cells = (f"{show(c[kind])} ({c[kind] / c['no plan']:.2f}×)" for c in columns.values())
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)
    print("\n| A plan that | Steps ÷ no plan's | With `--slip 0.1` |\n|---|--:|--:|")
    plain, slipping = misleading(0.0), misleading(0.1)
    for kind in MISLEADING:
        print(f"| {kind} | {plain[kind]:.2f} | {slipping[kind]:.2f} |")


if __name__ == "__main__":
    main()
