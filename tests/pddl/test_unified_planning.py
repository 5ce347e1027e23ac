"""A unified-planning problem means here what it means there, or is refused."""

from fractions import Fraction

import pytest
from unified_planning import shortcuts as up

import planshape
from planshape import InputError


def problem_with(goal, *fluents, **actions):
    """Each fluent is (fluent, initial value), and each action a function that fills it in."""
    problem = up.Problem("p")
    for fluent, value in fluents:
        problem.add_fluent(fluent, default_initial_value=value)
    for name, fill in actions.items():
        fill(action := up.InstantaneousAction(name))
        problem.add_action(action)
    problem.add_goal(goal)
    return problem


@pytest.mark.parametrize("name", ["Object", "object", "number", "either"])
def test_a_type_may_be_named_like_one_of_pddl_s(name):
    thing, place = up.UserType(name), up.UserType("place")
    done, held = up.Fluent("done"), up.Fluent("held", what=thing)
    problem = problem_with(done, (done, False), (held, False))
    problem.add_objects([up.Object("hall", place), up.Object("vase", thing)])
    pick = up.InstantaneousAction("pick", what=thing)
    pick.add_effect(done, True)
    problem.add_action(pick)
    assert planshape.compile(problem).plan == ("(pick vase)",)


def test_a_toggle_flips():
    lit, count = up.Fluent("lit"), up.Fluent("count", up.IntType())

    def flip(action):
        action.add_effect(lit, up.Not(lit))
        action.add_increase_effect(count, 1)

    goal = up.And(up.Not(lit), up.GE(count, 1))
    assert planshape.compile(problem_with(goal, (lit, False), (count, 0), flip=flip)).cost == 2


@pytest.mark.parametrize(("amount", "length"), [(Fraction(1, 3), 3), (0.1, 10)])
def test_fractions_stay_exact(amount, length):
    level = up.Fluent("level", up.RealType())
    problem = problem_with(
        up.Equals(level, 1), (level, 0), pour=lambda it: it.add_increase_effect(level, amount)
    )
    assert planshape.compile(problem).cost == length


def test_a_bounded_number_stays_within_its_bounds():
    level = up.Fluent("level", up.IntType(0, 5))
    problem = problem_with(
        up.Equals(level, 1),
        (level, 0),
        drain=lambda it: it.add_decrease_effect(level, 2),
        fill=lambda it: it.add_increase_effect(level, 3),
    )
    assert planshape.compile(problem).plan == ("(fill)", "(drain)")


def test_simulated_effects_are_refused():
    level = up.Fluent("level", up.IntType())
    effect = up.SimulatedEffect([level()], lambda *_: [up.Int(1)])
    problem = problem_with(
        up.GE(level, 1), (level, 0), go=lambda it: it.set_simulated_effect(effect)
    )
    with pytest.raises(InputError, match="simulated effects"):
        planshape.compile(problem)


def test_time_is_refused_by_name_beside_bounded_numbers():
    level = up.Fluent("level", up.IntType(0, 5))
    problem = problem_with(up.GE(level, 1), (level, 0))
    problem.add_timed_effect(up.GlobalStartTiming(3), level, 1)
    with pytest.raises(InputError, match="temporal features"):
        planshape.compile(problem)
