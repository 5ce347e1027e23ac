"""The subgoal graph of a numeric plan, and what a tracker counts on it."""

import random
from collections import Counter

import numpy as np
import pytest
from planning.reference import linearisation
from planning.samples import written
from shaping.numeric_tasks import CRAFTER, anything, crafting, label_of, trading, value

import planshape
from planshape.shaping.labels import LabelReader
from planshape.shaping.potential import potentials, shaping_term

MEASURES = ["plan", "landmarks", "distance"]


def plan_steps(plan, labels):
    tracker = plan.tracker()
    return [tracker.reset(labels[0]), *map(tracker.update, labels[1:])]


def compiled(actions, init, goal, **options):
    """A task whose numbers are those that `init` gives, and whose atoms are (p) and (q)."""
    functions = " ".join(f"({name})" for name in init)
    values = " ".join(f"(= ({name}) {each})" for name, each in init.items() if each is not None)
    schemas = (f"(:action {name} {text})" for name, text in actions.items())
    return planshape.compile(
        f"(define (domain d) (:predicates (p) (q)) (:functions {functions}) {' '.join(schemas)})",
        f"(define (problem p) (:domain d) (:init {values}) (:goal {goal}))",
        **options,
    )


@pytest.mark.parametrize("progress", MEASURES)
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([{}, {"(wood)": 1}, {"(wood)": 2}, {"(table)": True}], [0, 1, 2, 3]),
        ([{}, {"(wood)": 9}], [0, 5]),
    ],
    ids=["two wood, then a table", "nine wood"],
)
def test_every_measure_counts_wood_up_to_five(progress, labels, expected):
    plan = planshape.compile(*CRAFTER, progress=progress)
    assert (plan.size, plan_steps(plan, labels)) == (17, expected)


@pytest.mark.parametrize("progress", ["plan", "landmarks"])
def test_lost_wood_is_not_paid_twice_and_a_tool_implies_what_it_cost(progress):
    plan = planshape.compile(*CRAFTER, progress=progress)
    assert plan_steps(plan, [{}, {"(wood)": 2}, {}, {"(wood)": 2}]) == [0, 2, 2, 2]
    assert plan_steps(plan, [{"(stone-pickaxe)": True}]) == [8]


@pytest.mark.parametrize("first", ["(furnace)", "(stone-pickaxe)"])
def test_rivals_for_stone_may_come_in_either_order(first):
    tools = {"(table)": True, "(wood-pickaxe)": True}
    cost = 4 if first == "(furnace)" else 1
    labels = [tools | {"(wood)": 1, "(stone)": stone} for stone in range(cost + 1)]
    labels.append(tools | {first: True, "(wood)": int(first == "(furnace)")})
    assert plan_steps(planshape.compile(*CRAFTER), labels) == list(range(6, 8 + cost))


BAKERY = {
    "mill": ":effect (increase (flour) 3)",
    "knead": ":precondition (>= (flour) 2) :effect (and (decrease (flour) 2) (increase (dough) 1))",
    "bake": ":precondition (> (dough) 0) :effect (and (decrease (dough) 1) (increase (loaves) 1))",
}


@pytest.mark.parametrize("progress", ["plan", "landmarks"])
def test_a_product_stands_for_all_that_went_into_it(progress):
    init = {"flour": 0, "dough": 0, "loaves": 0}
    plan = compiled(BAKERY, init, "(>= (loaves) 2)", progress=progress)
    nodes = plan.landmarks or plan.subgoals
    assert [each.name for each in nodes if "flour" in each.name] == [
        "flour, 3 in all",
        "flour, 4 in all",  # The second sack is needed only in part.
    ]
    assert plan_steps(plan, [{}, {"(loaves)": 1, "(flour)": 1}, {"(loaves)": 2}]) == [0, 3, 6]


def test_a_capacity_orders_the_plan_and_leaves_the_resource_counted():
    actions = {
        "chop": ":precondition (< (wood) 2) :effect (increase (wood) 1)",
        "build": ":precondition (>= (wood) 2) :effect (and (p) (decrease (wood) 2))",
    }
    plan = compiled(actions, {"wood": 0}, "(and (p) (>= (wood) 1))")
    assert [(each.name, each.after) for each in plan.subgoals[2:]] == [
        ("(build)", (1,)),
        ("wood, 3 in all", (2,)),
    ]
    assert plan_steps(plan, [{}, {"(wood)": 3}]) == [0, 3]


def test_an_exact_amount_in_the_goal_leaves_the_resource_counted():
    init = {"flour": 0, "dough": 0, "loaves": 0}
    plan = compiled(BAKERY, init, "(and (= (loaves) 2) (= (flour) 2))")
    assert all(each.gathers for each in plan.subgoals)
    assert plan_steps(plan, [{}, {"(flour)": 3}, {"(flour)": 1, "(dough)": 1}]) == [0, 1, 2]


def test_the_picture_draws_an_ingredient_that_the_plan_fetches_late(tmp_path):
    actions = ["knead", "mill", "knead"]
    init = {"flour": 2, "dough": 0, "loaves": 0}
    compiled(BAKERY, init, "(>= (dough) 2)", plan=actions, graph=tmp_path / "graph.dot")
    text = (tmp_path / "graph.dot").read_text()
    assert text.index("(mill)") < text.index("(knead) x 2") < text.index("0 -> 1")


def test_the_picture_links_a_find_that_is_known_by_its_own_atom(tmp_path):
    actions = {
        "dig": ":effect (and (p) (increase (gold) 1))",
        "buy": ":precondition (>= (gold) 1) :effect (and (q) (decrease (gold) 1))",
    }
    compiled(actions, {"gold": 0}, "(and (p) (q))", graph=tmp_path / "graph.dot")
    assert "0 -> 1" in (tmp_path / "graph.dot").read_text()


def test_a_move_back_is_known_by_where_it_leads_and_not_by_the_charge_that_it_uses():
    actions = {
        "west": ":precondition (> (charge) 0) :effect (and (decrease (x) 1) (decrease (charge) 1))",
        "plug": ":effect (assign (charge) 2)",
    }
    plan = compiled(actions, {"x": 2, "charge": 0}, "(<= (x) 0)")
    assert plan.subgoals[-1].condition == ("(<= (x) 0)",)


def test_refuelling_waits_only_for_the_fuel_that_is_needed():
    actions = {
        "refuel": ":effect (assign (fuel) 100)",
        "out": ":precondition (>= (fuel) 20) :effect (and (p) (decrease (fuel) 20))",
        "on": ":precondition (and (p) (>= (fuel) 10)) :effect (and (q) (decrease (fuel) 10))",
    }
    plan = compiled(actions, {"fuel": 0}, "(q)")
    assert [each.condition for each in plan.subgoals] == [("(>= (fuel) 30)",), ("(p)",), ("(q)",)]
    assert plan_steps(plan, [{}, {"(fuel)": 29.5}, {"(fuel)": 31.5}]) == [0, 0, 1]


def test_a_position_is_followed_there_and_back():
    actions = {
        "east": ":effect (increase (x) 3)",
        "west": ":effect (decrease (x) 3)",
        "take": ":precondition (>= (x) 5) :effect (p)",
    }
    plan = compiled(actions, {"x": 0}, "(and (p) (<= (x) 1))")
    assert [" ".join(each.condition) for each in plan.subgoals] == [
        "(>= (x) 2)",
        "(>= (x) 5)",
        "(p)",
        "(<= (x) 4)",
        "(<= (x) 1)",
    ]
    labels = [{}, {"(x)": 5}, {"(x)": 0}, {"(x)": 5, "(p)": True}, {"(x)": 1, "(p)": True}]
    assert plan_steps(plan, labels) == [0, 2, 2, 3, 5]


def test_a_number_with_no_value_at_first_must_be_set():
    actions = {"open": ":effect (assign (x) 1)", "double": ":effect (scale-up (x) 2)"}
    plan = compiled(actions, {"x": None}, "(>= (x) 4)")
    assert plan_steps(plan, [{}, {"(x)": 1}, {"(x)": 2}, {"(x)": 4}]) == [0, 1, 2, 3]


def test_an_action_that_only_lowers_a_price_stays_in_the_plan():
    plan = planshape.compile(
        """(define (domain d) (:predicates (bought)) (:functions (price) (spent))
          (:action haggle :precondition (> (price) 5) :effect (decrease (price) 5))
          (:action buy :effect (and (bought) (increase (spent) (price)))))""",
        """(define (problem p) (:domain d) (:init (= (price) 9) (= (spent) 0))
          (:goal (bought)) (:metric minimize (spent)))""",
    )
    assert (plan.plan, plan.cost) == (("(haggle)", "(buy)"), 4)


def test_a_surplus_is_left_out_and_a_shortfall_still_counts():
    bakery = BAKERY, {"flour": 0, "dough": 0, "loaves": 0}, "(>= (loaves) 1)"
    assert compiled(*bakery, plan=["mill", "mill", "knead", "bake", "mill"]).size == 3
    short = compiled(*bakery, plan=["mill", "knead", "knead", "bake"])
    assert short.flaw
    assert plan_steps(short, [{}, {"(flour)": 3}, {"(dough)": 1}, {"(dough)": 2}]) == [0, 1, 2, 3]


def test_a_long_detour_through_conversions_still_counts_up():
    actions = {
        "pack": ":precondition (> (x) 0) :effect (and (decrease (x) 1) (increase (y) 1))",
        "unpack": ":precondition (> (y) 0) :effect (and (decrease (y) 1) (increase (x) 1))",
        "finish": ":effect (p)",
    }
    plan = compiled(actions, {"x": 1, "y": 0}, "(p)", plan=["pack", "unpack"] * 500 + ["finish"])
    labels = [{"(y)" if time % 2 else "(x)": 1} for time in range(plan.size)]
    assert plan.size > 900
    assert plan_steps(plan, labels) == list(range(plan.size))


@pytest.mark.parametrize("seed", range(40))
def test_every_valid_order_of_a_crafting_plan_counts_up(seed):
    task, generator = crafting(seed, capacity=6 if seed % 4 == 0 else None), random.Random(seed)
    plan = planshape.compile(*task.pddl)
    orders = [linearisation(plan.subgoals, generator) for _ in range(4)]
    orders += filter(None, (task.valid_order(plan.plan, generator) for _ in range(8)))
    for order in orders:
        states = task.states_of(order)
        assert value(task.goal, states[-1])
        assert plan_steps(plan, [*map(label_of, states)]) == list(range(len(plan.plan) + 1))


MARKET = {
    "chop": ":effect (increase (wood) 1)",
    "mine": ":effect (increase (ore) 1)",
    "sell-wood": ":precondition (> (wood) 0) :effect (and (decrease (wood) 1) (increase (cash) 2))",
    "sell-ore": ":precondition (> (ore) 0) :effect (and (decrease (ore) 1) (increase (cash) 2))",
    "loot": ":precondition (not (p)) :effect (and (p) (increase (cash) 3))",
}


def test_money_from_three_sources_is_credited_to_the_right_one():
    actions = ["chop", "sell-wood", "mine", "sell-ore", "loot"]
    init = {"wood": 0, "ore": 0, "cash": 0}
    tracker = compiled(MARKET, init, "(and (p) (>= (cash) 7))", plan=actions).tracker()
    tracker.reset({})
    assert tracker.update({"(p)": True, "(cash)": 3}) == 1
    assert "cash, 4 in all: waits for 4 more cash" in tracker.explain()
    assert tracker.update({"(p)": True, "(cash)": 3, "(wood)": 1, "(ore)": 1}) == 3
    assert tracker.update({"(p)": True, "(cash)": 5, "(wood)": 1}) == 4
    assert (tracker.achieved, tracker.undone) == ({0, 2, 3, 4}, set())
    assert tracker.update({"(p)": True, "(cash)": 4, "(wood)": 1}) == 4
    assert tracker.undone == {2, 3}
    assert tracker.reset({"(cash)": 99}) == 4


def test_check_sees_each_source_reached(cli, tmp_path):
    plan = compiled(MARKET, {"wood": 1, "ore": 0, "cash": 0}, "(>= (cash) 5)")
    assert any(each.raises for each in plan.subgoals)
    out = cli("check", *written(tmp_path, (plan.domain, plan.problem)), "--max-states", 100).out
    assert "cash, 5 in all" in out
    assert "only skipped" not in out


@pytest.mark.parametrize("seed", range(30))
def test_every_valid_order_counts_up_where_goods_have_several_sources(seed):
    (task, actions), generator = trading(seed), random.Random(seed)
    plan = planshape.compile(*task.pddl, plan=actions)
    assert planshape.CompiledPlan.from_dict(plan.to_dict()) == plan
    orders = [linearisation(plan.subgoals, generator)]
    orders += filter(None, (task.valid_order(orders[0], generator) for _ in range(6)))
    for order in orders:
        labels = [*map(label_of, task.states_of(order))]
        assert plan_steps(plan, labels) == list(range(plan.size + 1))


@pytest.mark.parametrize("seed", range(8))
def test_both_trackers_keep_the_same_books(seed):
    (task, actions), generator = trading(seed), random.Random(seed)
    plan = planshape.compile(*task.pddl, plan=actions)
    tracker, arrays = plan.tracker(), plan.array_tracker()
    tracker.reset({})
    state = arrays.reset({"(wood)": np.zeros(())})
    for time in range(20):
        label = {
            name: generator.random() < 0.2
            if type(start) is bool
            else generator.randint(0, time) / 4
            for name, start in label_of(task.start).items()
        }
        tracker.update(label)
        state = arrays.update(state, label)
        assert {*np.flatnonzero(arrays.achieved(state))} == tracker.achieved
        assert {*np.flatnonzero(arrays.undone(state, label))} == tracker.undone


@pytest.mark.parametrize("seed", range(80))
def test_any_numeric_plan_gives_a_sound_graph(seed):
    (task, actions), generator = anything(seed), random.Random(seed)
    plan = planshape.compile(*task.pddl, plan=actions)
    assert planshape.CompiledPlan.from_dict(plan.to_dict()) == plan
    for _ in range(4):
        states = task.states_of(linearisation(plan.subgoals, generator))
        assert value(task.goal, states[-1])
        assert plan_steps(plan, [*map(label_of, states)]) == list(range(plan.size + 1))
    landmarks = plan.with_progress("landmarks")
    counts = plan_steps(landmarks, [*map(label_of, task.states_of(actions))])
    assert (counts[0], counts[-1]) == (0, landmarks.size)


@pytest.mark.parametrize("progress", ["plan", "landmarks"])
@pytest.mark.parametrize("seed", range(15))
def test_nothing_is_paid_twice_however_much_is_lost(seed, progress):
    task, generator = crafting(seed), random.Random(seed)
    plan = planshape.compile(*task.pddl, progress=progress)
    needed = Counter(plan.plan)
    whole_goal = {each.id for each in plan.landmarks if len(each.options[0]) > 1}
    tracker, state, done = plan.tracker(), task.start, Counter()
    tracker.reset(label_of(state))
    for _ in range(60):
        before = tracker.step
        name, state = generator.choice(task.moves(state))
        done[name] += 1
        assert before <= tracker.update(label_of(state))
        assert len(tracker.achieved - whole_goal) <= (done & needed).total()
        held, lost = tracker.step, state | {generator.choice([*state]): 0}
        assert [tracker.update(label_of(each)) for each in (lost, state)] == [held, held]
        state = lost if generator.random() < 0.2 else state


@pytest.mark.parametrize("progress", MEASURES)
@pytest.mark.parametrize("seed", range(5))
def test_shaping_leaves_the_optimal_actions_of_a_crafting_world_alone(seed, progress):
    task, gamma = crafting(seed, items=3, capacity=4), 0.9
    plan = planshape.compile(*task.pddl, progress=progress)
    to_label = LabelReader(None)
    measure, levels = plan.measure, potentials("linear", plan.size)
    nodes = [((*task.start.items(),), measure.start(to_label(label_of(task.start))))]
    moves = {nodes[0]: []}
    for node in nodes:
        for _, after in task.moves(dict(node[0])):
            following = (*after.items(),), measure.advance(node[1], to_label(label_of(after)))
            ends = value(task.goal, after)
            here, there = (levels[measure.step(each[1])] for each in (node, following))
            moves[node].append((following, ends, shaping_term(here, 0 if ends else there, gamma)))
            if not ends and following not in moves:
                nodes.append(following)
                moves[following] = []

    def best_actions(weight):
        """A state with no action is one in which the agent can only wait."""
        values = {node: -weight * levels[measure.step(node[1])] for node in nodes}
        for _ in range(len(plan.plan) + 60):
            worth = {
                node: [weight * term + (ends or gamma * values[to]) for to, ends, term in own]
                for node, own in moves.items()
                if own
            }
            values |= {node: max(each) for node, each in worth.items()}
        return [[each > values[node] - 1e-9 for each in own] for node, own in worth.items()]

    assert best_actions(weight=1) == best_actions(weight=0)


@pytest.mark.parametrize("seed", range(6))
def test_distance_is_the_length_of_a_shortest_plan_from_any_state(seed):
    task, generator = crafting(seed, items=4, capacity=seed % 2 * 6), random.Random(seed)
    plan, states = planshape.compile(*task.pddl, progress="distance"), [task.start]
    while len(states) < 6 and (moves := task.moves(states[-1])):
        states.append(generator.choice(moves)[1])

    def distance(state):
        layer, left = [state], 0
        while not any(value(task.goal, each) for each in layer):
            following = {(*new.items(),) for each in layer for _, new in task.moves(each)}
            layer, left = [*map(dict, following)], left + 1
        return left

    expected = [max(0, plan.size - distance(state)) for state in states]
    assert plan_steps(plan, [*map(label_of, states)]) == expected


DOMAINS = "counters delivery expedition farmland fo-counters mprime rover sailing tpp zenotravel"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("problem", ["pfile1.pddl", "pfile2.pddl"])
@pytest.mark.parametrize("name", DOMAINS.split())
def test_unified_planning_validates_the_competition_tasks_linearisations(name, problem, shared):
    from unified_planning.engines import SequentialPlanValidator, ValidationResultStatus
    from unified_planning.io import PDDLReader

    texts = [
        (shared / "ipc-numeric" / name / each).read_text() for each in ("domain.pddl", problem)
    ]
    plan, generator = planshape.compile(*texts, time_limit=10), random.Random(0)
    # It reads no `total-time`, and wants a value for every number, even a cost that is never read.
    task = PDDLReader().parse_problem_string(texts[0], texts[1].replace("(total-time)", "0"))
    for fluent in task.fluents:
        task.fluents_defaults.setdefault(fluent, task.environment.expression_manager.Int(0))
    validator = SequentialPlanValidator()
    for order in {tuple(linearisation(plan.subgoals, generator)) for _ in range(3)}:
        actions = PDDLReader().parse_plan_string(task, "\n".join(order))
        assert validator.validate(task, actions).status == ValidationResultStatus.VALID
