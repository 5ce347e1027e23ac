"""What `check` reports: sentences about what is wrong, and the same as data."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from planshape.errors import did_you_mean
from planshape.inspection.diagnosis import Diagnosis
from planshape.inspection.exact import LONGER, ExactAnalysis
from planshape.pddl.literals import numbers_of
from planshape.pddl.numeric import spell
from planshape.shaping.subgoals import Subgoal, noun
from planshape.shaping.success import RULES
from planshape.text import count

LISTED = 8
"""Of a long list, a report names only so many."""
NOTABLE_SHARE = 0.1
"""What happens in a smaller share of the episodes is no finding."""


def to_dict(found: Diagnosis) -> dict[str, Any]:
    sample, exact = found.sample, found.exact
    rows = [
        {
            "id": subgoal.id,
            "action": subgoal.action,
            "name": subgoal.name,
            "condition": list(subgoal.condition),
            "reached": sample.reached[subgoal.id],
            "skipped": sample.skipped[subgoal.id],
            "stalled": sample.stalled[subgoal.id] if found.of_policy else None,
            "undone": sample.undone[subgoal.id] if found.of_policy else None,
            "verdict": found.verdict(subgoal),
            "reachable": exact and subgoal.id in exact.reached,
            "on_best_route": exact and subgoal.id in exact.on_best_route,
            "trap": exact and subgoal.id in exact.traps,
        }
        for subgoal in found.task.plan.subgoals
    ]
    return {
        "task": found.task.name,
        "episodes": sample.episodes,
        "steps": sample.steps,
        "successes": sample.successes,
        "success_rule": found.success_rule,
        "disagreement": found.disagreement,
        "subgoals": rows,
        "never_seen": found.never_seen,
        "unknown_atoms": found.unknown,
        "mistakes": [finding._asdict() for finding in found.model.findings],
        "remarks": found.model.remarks,
        "states": exact and exact.states,
        "optimal_value": exact and exact.optimal_value,
        "policy_unchanged": exact and not exact.changed_states,
    }


def findings(found: Diagnosis) -> list[str]:
    """Sentences about what is wrong, the gravest first."""
    if found.of_policy:
        return [*_on_stalls(found), *_on_undoing(found), *_on_unknown_atoms(found)]
    of_plan = *_on_success(found), *_on_stuck(found), *_on_rest(found)
    return [*of_plan, *map(str, found.model.findings), *_on_unknown_atoms(found)]


def _on_stalls(found: Diagnosis) -> Iterator[str]:
    sample, subgoals = found.sample, found.task.plan.subgoals
    failed, notable = sample.episodes - sample.successes, NOTABLE_SHARE * sample.episodes
    for place, (stalled, episodes) in enumerate(sample.stalled.most_common(LISTED)):
        if (episodes if place else failed) >= notable:
            never = f" In all episodes, {_obstacle(found, subgoals[stalled])}"
            yield (
                f"The policy stalls before {_named(subgoals[stalled])} {_share(found, episodes)}."
                f"{_habit(found, sample.tried[stalled])}{never * (stalled in found.stuck)}"
            )
    if failed >= notable and not sample.stalled:
        yield (
            f"The policy achieves every subgoal and still fails, {_share(found, failed)}. "
            "Does the model's goal leave something out?"
        )


def _habit(found: Diagnosis, tried: set[int]) -> str:
    """A sentence on the discrete actions of a stalled policy, if it does not try them all."""
    taken = [name for action, name in enumerate(found.action_names) if action in tried]
    others = [name for action, name in enumerate(found.action_names) if action not in tried]
    if not (taken and others):
        return ""
    habit = (
        f"takes only {some(taken)}" if len(taken) < len(others) else f"never takes {some(others)}"
    )
    return f" While stalled, it {habit}."


def _on_undoing(found: Diagnosis) -> Iterator[str]:
    for undone, episodes in found.sample.undone.most_common(LISTED):
        if episodes >= NOTABLE_SHARE * found.sample.episodes:
            subgoal = found.task.plan.subgoals[undone]
            lost = " ".join(subgoal.condition) or "what it gathered"
            yield (
                f"It undoes {_named(subgoal)} {_share(found, episodes)}: "
                f"{lost} is lost while still needed."
            )


def _share(found: Diagnosis, episodes: int) -> str:
    return f"in {episodes:,} of {count(found.sample.episodes, 'episode')}"


def _on_success(found: Diagnosis) -> Iterator[str]:
    sample, exact, limit = found.sample, found.exact, count(found.task.episode_steps, "step")
    if exact and exact.changed_states:
        yield (
            f"Shaping changes the optimal actions in {count(exact.changed_states, 'state')}: "
            "with gamma 1, an episode that never ends keeps its potential. Use a gamma below 1."
        )
    if exact and not exact.fewest_steps:
        rule = RULES[found.success_rule]
        yield f"No episode can succeed. One would when {rule}, and that never happens."
    elif exact and (reason := _why_too_short(exact, found.task.episode_steps)):
        yield f"The time limit of {limit} is too short: {reason}."
    elif exact and not exact.optimum_succeeds:
        yield "No optimal policy succeeds: the rewards pay more for something else."
    elif not exact and not sample.successes:
        cut = f"The time limit, which cut off {sample.cut_off:,} of them, may be too short; or more"
        yield f"No episode succeeded. {cut if sample.cut_off else 'More'} --episodes may help."
    # A consolation prize is a fault only if the best policy settles for it, or nothing succeeds.
    is_common = sample.reward_only > max(sample.successes, NOTABLE_SHARE * sample.episodes)
    settles = is_common and (exact or not sample.successes)
    if found.success_rule == "goal" and settles:
        yield (
            "An episode can terminate on a positive reward without the goal. That is no success, "
            "and a learner may settle for it."
        )


def _why_too_short(exact: ExactAnalysis, limit: int) -> str | None:
    if (steps := min(exact.fewest_steps)) > limit:
        return f"success takes at least {steps:,}"
    if (steps := max(exact.fewest_steps)) > limit:
        return f"from some starts, success takes {steps:,}"
    if exact.chances and 2 * exact.chances[0] < exact.chances[1]:
        now, later = exact.chances
        return f"the best chance of success is {now:.0%}, and {later:.0%} in {LONGER} times as long"
    return None


def _on_stuck(found: Diagnosis) -> Iterator[str]:
    ancestors = found.sample.measure.rules.ancestors
    verb = "cannot be reached" if found.exact else "was never reached"
    first = _with_verdict(found, "never reached")
    for subgoal in first[:LISTED]:
        held_up = sum(ancestors[each] >> subgoal.id & 1 for each in found.stuck)
        tail = f" It holds up {count(held_up, 'later subgoal')}." if held_up else ""
        yield f"Subgoal {_named(subgoal)} {verb}: {_obstacle(found, subgoal)}{tail}"
    if first[LISTED:]:
        yield f"Also never reached: {some(map(_named, first[LISTED:]))}."
    blocked = _with_verdict(found, "blocked") if found.exact else []
    told = {atom for subgoal in first for atom in _lacking(found, subgoal)}
    others: dict[str, Subgoal] = {}  # The first blocked subgoal that lacks each further atom.
    for subgoal in blocked:
        for atom in set(_lacking(found, subgoal)[:1]) - told:
            others.setdefault(atom, subgoal)
    for subgoal in list(others.values())[:LISTED]:
        yield f"Subgoal {_named(subgoal)} is also out of reach: {_obstacle(found, subgoal)}"
    if late := _with_verdict(found, "too late"):
        needs = (f"{_named(each)} takes {found.evidence.late[each.id]:,}" for each in late)
        yield f"These subgoals take more steps than the time limit allows: {some(needs)}."


def _obstacle(found: Diagnosis, subgoal: Subgoal) -> str:
    """Why a subgoal is not reached, as a sentence's end."""
    never = "never holds" if found.exact else "never held"
    if lacking := _lacking(found, subgoal):
        missing = lacking[0]
        fault = "is never reported, or stays at 0" if missing in dict(subgoal.gathers) else never
        return f"{missing} {fault}{did_you_mean(missing, found.unknown) or '.'}"
    gathered, situations = found.sample.measure.rules.gathered, found.evidence.situations
    for resource, total in subgoal.gathers:
        most = max(gathered(resource, numbers_of(label), state.done) for state, label in situations)
        if most < total:
            return f"the most {noun(resource)} gathered in an episode is {spell(most)}."
    condition = " ".join(subgoal.condition) or subgoal.name
    if not any(map(subgoal.holds, found.labels)):
        return f"all of {condition} at once {never}."
    earlier = ", ".join(map(str, subgoal.waits_for))
    return f"{condition} {never} after subgoal {earlier}. Is the order wrong?"


def _on_rest(found: Diagnosis) -> Iterator[str]:
    subgoals, exact = found.task.plan.subgoals, found.exact
    skipped = _with_verdict(found, "only skipped")
    absent = {each.id for each in skipped if _lacking(found, each)}
    counted = {each.id for each in skipped if each.gathers} - absent
    early = {each.id for each in skipped} - absent - counted
    remarks = {
        "Always skipped, as their atoms never appear": absent,
        "Always skipped, as the world gets by with less": counted,
        "Always skipped before their atoms appear, so probably out of order": early,
    }
    if exact and exact.optimum_succeeds and min(exact.fewest_steps) <= found.task.episode_steps:
        detours = exact.reached.keys() - exact.on_best_route
        remarks["Can be reached in a way that makes success impossible"] = exact.traps
        remarks["No optimal policy reaches these, so they are extra or out of order"] = detours
    for remark, ids in remarks.items():
        if ids:
            yield f"{remark}: {some(_named(subgoals[each]) for each in sorted(ids))}."


def _on_unknown_atoms(found: Diagnosis) -> Iterator[str]:
    if found.unknown:
        hints = (did_you_mean(atom, found.never_seen) for atom in found.unknown[:LISTED])
        ending = next(filter(None, hints), ".")
        yield f"The world gives atoms that the model lacks: {some(found.unknown)}{ending}"


def _with_verdict(found: Diagnosis, verdict: str) -> Sequence[Subgoal]:
    return [each for each in found.task.plan.subgoals if found.verdict(each) == verdict]


def _lacking(found: Diagnosis, subgoal: Subgoal) -> list[str]:
    """The literals of its condition that never hold, and its resources that never appear."""
    literals = [each for each in subgoal.condition if not found.ever_holds(each)]
    return literals + [each for each, _ in subgoal.gathers if each in found.never_seen]


def _named(subgoal: Subgoal) -> str:
    return f"{subgoal.id} {subgoal.name}" if subgoal.condition else f"{subgoal.id} ({subgoal.name})"


def some(items: Iterable[str], separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    listed = list(items)
    more = f" and {len(listed) - LISTED:,} more" if len(listed) > LISTED else ""
    return separator.join(listed[:LISTED]) + more
