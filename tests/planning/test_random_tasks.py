"""Properties of random tasks, judged by a naive interpreter and by unified-planning."""

import random

import pytest
from planning.reference import RandomTask, linearisation

import planshape
from planshape.planning.search import builtin, distances


def steps_along(plan, states):
    tracker = plan.tracker()
    return [tracker.reset(states[0]), *map(tracker.update, states[1:])]


def compile_or_none(task, **options):
    try:
        return planshape.compile(*task.pddl, **options)
    except planshape.NoPlanError:
        return None


def check_graph(task, plan, generator):
    for _ in range(6):
        states = task.states_of(linearisation(plan.subgoals, generator))
        assert task.is_goal(states[-1])
        assert steps_along(plan, states) == list(range(len(plan.subgoals) + 1))


def random_walk(task, generator, length):
    state, steps = task.init, []
    for _ in range(length):
        if moves := list(task.moves(state)):
            name, state, _ = generator.choice(moves)
            steps.append(name)
            yield list(steps), state


@pytest.mark.parametrize("seed", range(60))
def test_plans_are_cheapest_and_every_linearisation_is_a_plan_that_counts_up(seed):
    task = RandomTask(seed)
    plan = compile_or_none(task)
    assert (plan and plan.cost) == task.cheapest()
    if plan:
        check_graph(task, plan, random.Random(seed))


@pytest.mark.parametrize("seed", range(60))
def test_a_wandering_plan_still_gives_a_sound_graph(seed):
    task, generator = RandomTask(seed), random.Random(seed)
    *_, (steps, state) = [([], task.init), *random_walk(task, generator, 14)]
    facts = task.init ^ state
    task.goal = ("and", *[(f[1:-1],) if f in state else ("not", (f[1:-1],)) for f in sorted(facts)])
    plan = planshape.compile(*task.pddl, plan=steps)
    assert plan.flaw is None
    check_graph(task, plan, generator)


@pytest.mark.parametrize("seed", range(100, 130))
def test_the_heuristic_search_is_optimal_too(seed, monkeypatch):
    monkeypatch.setattr(builtin, "SMALL_SEARCH", -1)
    task = RandomTask(seed)
    plan = compile_or_none(task, planner="builtin")
    assert (plan and plan.cost) == task.cheapest()


@pytest.mark.parametrize("seed", range(200, 215))
def test_fast_downward_reads_the_task_as_we_do(seed):
    task = RandomTask(seed)
    plan = compile_or_none(task, planner="fast-downward")
    assert (plan and plan.cost) == task.cheapest()


@pytest.mark.parametrize("seed", range(300, 330))
def test_no_plan_avoids_a_landmark_or_reverses_two(seed):
    task = RandomTask(seed)
    plan = compile_or_none(task, progress="landmarks")
    for landmark in plan.landmarks if plan else ():
        assert task.cheapest(allowed=lambda state, it=landmark: not it.holds(state)) is None
    if plan:
        states = task.states_of(plan.plan)
        first = [[each.holds(state) for state in states].index(True) for each in plan.landmarks]
        assert all(first[n] <= first[each.id] for each in plan.landmarks for n in each.after)
        assert steps_along(plan, states) == [
            sum(time <= now for time in first) for now in range(len(states))
        ]


@pytest.mark.parametrize("sweep", [distances.SWEEP, 0], ids=["swept", "searched"])
@pytest.mark.parametrize("seed", range(400, 412))
def test_distance_is_exact_along_any_walk(seed, sweep, monkeypatch):
    monkeypatch.setattr(distances, "SWEEP", sweep)
    task = RandomTask(seed)
    plan = compile_or_none(task, progress="distance")
    assert (plan and plan.size) == task.cheapest(unit=True)
    if plan:
        states = [task.init, *(state for _, state in random_walk(task, random.Random(seed), 5))]
        expected = []
        for state in states:
            left = task.cheapest(state, unit=True)
            expected.append(expected[-1] if left is None else max(0, plan.size - left))
        assert steps_along(plan, states) == expected


def test_unified_planning_validates_every_linearisation():
    from unified_planning.engines import SequentialPlanValidator, ValidationResultStatus
    from unified_planning.io import PDDLReader

    reordered = 0
    for seed in range(500, 530):
        task, generator = RandomTask(seed, exotic=False), random.Random(seed)
        if not (plan := compile_or_none(task)):
            continue
        problem = PDDLReader().parse_problem_string(*task.pddl)
        for order in {tuple(linearisation(plan.subgoals, generator)) for _ in range(4)}:
            steps = PDDLReader().parse_plan_string(problem, "\n".join(order))
            result = SequentialPlanValidator().validate(problem, steps)
            assert result.status == ValidationResultStatus.VALID, (seed, order)
            reordered += order != plan.plan
    assert reordered >= 10
