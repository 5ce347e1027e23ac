import time

import pytest

from planshape import LimitError, World
from planshape.limits import Deadline
from planshape.worlds.bundled.flags import FlagMaze
from planshape.worlds.bundled.household import Household
from planshape.worlds.enumeration import enumerate_world
from planshape.worlds.optimal import optimal_value, solve


class Table(World):
    """`rows[state][action]` lists the outcomes. A state without a row has no action."""

    action_count = 2

    def __init__(self, rows, starts=(0,)):
        self.rows, self.first = rows, starts

    def starts(self):
        return self.first

    def actions(self, state):
        return range(len(self.rows.get(state, ())))

    def outcomes(self, state, action):
        return self.rows[state][action]

    def atoms(self, state):
        return []


WIN, LOSE = [(1, "end", 1, True)], [(1, "end", 0, True)]


def test_the_bundled_optima_are_the_published_ones():
    assert optimal_value(Household(), 0.99) == pytest.approx(0.99**78)
    assert optimal_value(FlagMaze(), 0.99) == pytest.approx(233.3, abs=0.05)


def test_a_retried_gamble_is_worth_its_geometric_sum():
    gamble = Table({0: [[(0.25, 0, 1, True), (0.75, 0, 0, False)], LOSE]})
    assert optimal_value(gamble, 0.9) == pytest.approx(0.25 / (1 - 0.75 * 0.9))
    assert optimal_value(gamble, 1.0) == pytest.approx(1)
    assert optimal_value(gamble, 1.0, horizon=2) == pytest.approx(1 - 0.75**2)


def test_a_slip_is_drawn_from_the_states_own_actions():
    world = Table({0: [[(1, 1, 0, False)]], 1: [WIN, LOSE]})
    assert optimal_value(world, 0.5, slip=0.2) == pytest.approx(0.5 * 0.9)


def test_starts_are_weighted_and_a_state_with_no_action_is_terminal():
    world = Table({0: [[(1, "stuck", 4, False)]]}, starts={0: 0.25, "stuck": 0.75})
    assert optimal_value(world, 0.9) == 1
    assert optimal_value(Table({}), 0.9) == 0


def test_a_reward_too_far_to_change_any_large_value_still_counts():
    chain = {state: [[(1, state + 1, 0, False)]] for state in range(500)} | {500: [WIN]}
    assert optimal_value(Table(chain), 0.5) == 0.5**500


def test_endless_costs_at_gamma_1_need_a_horizon(monkeypatch):
    monkeypatch.setattr("planshape.worlds.optimal.SWEEP_LIMIT", 100)
    treadmill = Table({0: [[(1, 0, -1, False)]]})
    assert optimal_value(treadmill, 1.0, horizon=30) == -30
    with pytest.raises(LimitError, match="did not settle"):
        optimal_value(treadmill, 1.0)


def test_regret_is_what_an_action_gives_up():
    assert solve(enumerate_world(Table({0: [LOSE, WIN]})), 0.9).regrets.tolist() == [1, 0]


def test_an_endless_world_is_refused_at_the_limit():
    class Line(Table):
        def actions(self, state):
            return [0]

        def outcomes(self, state, action):
            return [(1, state + 1, 0, False)]

    with pytest.raises(LimitError, match="more than 1,000 states"):
        optimal_value(Line({}), 0.9, limit=1000)


def test_under_a_time_limit_regrets_add_up_to_the_value_given_up():
    """Two steps of waiting win nothing, where two tries at the gamble win 1 − 0.5²."""
    gamble = Table({0: [[(0.5, "end", 1, True), (0.5, 0, 0, False)], [(1, 0, 0, False)]]})
    best = solve(enumerate_world(gamble), 1.0, horizon=2)
    trying, waiting = best.regrets
    assert (best.start_value, best.settled) == (0.75, False)
    assert 2 * waiting + best.values[0] == 0.75
    assert trying * (1 + 0.5) + 0.25 * best.values[0] == 0


def test_listing_and_solving_stop_at_the_deadline_even_within_one_state():
    class Slow(Table):
        action_count = calls = 1000

        def outcomes(self, state, action):
            self.calls -= 1
            time.sleep(0.01)
            return WIN

    slow = Slow({0: [WIN] * 1000})
    with pytest.raises(LimitError, match="listing"):
        enumerate_world(slow, deadline=Deadline(0.05))
    assert slow.calls > 980
    with pytest.raises(LimitError, match="optimum"):
        solve(enumerate_world(Table({0: [WIN]})), 0.9, deadline=Deadline(1e-9))
