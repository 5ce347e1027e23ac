"""How often revision finds exactly the mistakes in a model, how soon, and what it costs.

python benchmarks/revision.py [flags] [slip] [domains] [speed]
"""

import statistics
import sys
import time

from revision_cases import DAMAGES, castle, damaged, delivery, flag_case

import planshape
from planshape.learning.revising.session import RevisingSession
from planshape.learning.session import Session
from planshape.learning.settings import Settings
from planshape.learning.simulation import FOREVER
from planshape.learning.table import TableCache
from planshape.planning.reader import read_model

CASES = range(100)
"""Revision's constants were chosen on cases and seeds from 1,000 up."""
AGENTS = {"sarsa": "linear", "q": "exponential", "explorer": "exponential"}
FLAG_EPISODES, DOMAIN_STEPS = 1000, 50_000

_tables = TableCache()


def run(task, agent, seed, revise=True, steps=None, episodes=None):
    """As `train` would make it, but evaluated only at the end, which is most of its time."""
    settings = Settings(agent, AGENTS[agent], None, steps, episodes, revise, regret=False)
    table = _tables.open(task, seed, regret=False)
    session = (RevisingSession if revise else Session)(task, settings, seed, table)
    while session.spent < session.budget:
        session.advance(steps or FOREVER, episodes or FOREVER)
    session.curve.append(session.evaluator.evaluate(session.agent, last=True))
    return session.result(keep_policy=False)


def atoms(result, kind):
    return {each.atom for each in result.revisions if each.kind == kind}


def table(*header):
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def last_revision(results, unit):
    moments = [getattr(each.revisions[-1], unit) for each in results if each.revisions]
    return f"{statistics.median(moments):,.0f} ({max(moments):,})" if moments else "–"


def flags():
    table("Random flags", "Exactly the true set", "Episode of the last revision: median (most)")
    results, exact = {agent: [] for agent in AGENTS}, dict.fromkeys(AGENTS, 0)
    for seed in CASES:
        task, truth = flag_case(seed)
        for agent in AGENTS:
            results[agent].append(result := run(task, agent, seed, episodes=FLAG_EPISODES))
            model = read_model(task.plan.domain, result.revised.problem)
            wanted = {part.arguments[0] for part in model.goal.parts if part.predicate == "taken"}
            facts = {atom for atom in model.init if atom.startswith("(flag-in ")}
            exact[agent] += facts == truth and wanted == {fact.split()[1] for fact in truth}
    for agent, own in results.items():
        row(f"`{agent}`", f"{exact[agent]} of {len(CASES)}", last_revision(own, "episode"))


def slip():
    table("A correct model, `--slip 0.1`", *(f"Runs that revise: `{agent}`" for agent in AGENTS))
    tasks = {
        "flags": [planshape.load_task("flags", slip=0.1)] * len(CASES),
        "delivery": [damaged(delivery, "none", seed, 0.1)[0] for seed in CASES],
        "castle": [damaged(castle, "none", seed, 0.1)[0] for seed in CASES],
    }
    for name, own in tasks.items():
        budget = {"episodes": FLAG_EPISODES} if name == "flags" else {"steps": DOMAIN_STEPS}
        counts = dict.fromkeys(AGENTS, 0)
        for seed, task in zip(CASES, own, strict=True):
            for agent in AGENTS:
                counts[agent] += bool(run(task, agent, seed, **budget).revised.lines())
        row(name, *(f"{count} of {len(CASES)}" for count in counts.values()))


def domains():
    """Cases take the kinds of damage in turn."""
    table(
        *("Domain", "Slip", "Agent", "Exactly the mistakes", "A true fact retracted"),
        *("Step of the last revision", "Success", "Success without revision"),
    )
    damages = [damage for damage in DAMAGES if DAMAGES[damage]]
    for make in (delivery, castle):
        for chance in (0.0, 0.1):
            found = {agent: [] for agent in AGENTS}
            for seed in CASES:
                task, false, missing = damaged(make, damages[seed % len(damages)], seed, chance)
                for agent in AGENTS:
                    pair = (run(task, agent, seed, each, DOMAIN_STEPS) for each in (True, False))
                    found[agent].append((false, missing, *pair))
            for agent, cases in found.items():
                row(make.__name__, chance, f"`{agent}`", *_scores(cases))


def _scores(cases):
    _, _, revising, plain = zip(*cases, strict=True)
    exact = sum((atoms(r, "contract"), atoms(r, "expand")) == (f, m) for f, m, r, _ in cases)
    wrong = sum(not atoms(result, "contract") <= false for false, _, result, _ in cases)
    successes = (statistics.mean(each.success for each in arm) for arm in (revising, plain))
    counts = f"{exact} of {len(cases)}", wrong, last_revision(revising, "step")
    return *counts, *(f"{success:.2f}" for success in successes)


def speed():
    table("A correct model", "Time with revision ÷ time without", "Share of steps searching")
    tasks = {"flags": planshape.load_task("flags"), "castle": damaged(castle, "none", 0)[0]}
    for name, task in tasks.items():
        for agent in AGENTS:
            seconds, steps = {True: [], False: []}, 1_000_000 if agent == "explorer" else 5_000_000
            for revise in (False, True) * 4:
                started = time.process_time()
                result = run(task, agent, 0, revise, steps)
                seconds[revise].append(time.process_time() - started)
            ratio, share = (
                min(seconds[True]) / min(seconds[False]),
                result.revised.search_steps / steps,
            )
            row(f"{name}, `{agent}`", f"{ratio:.2f}", f"{share:.1%}")


def main():
    parts = {part.__name__: part for part in (flags, slip, domains, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
