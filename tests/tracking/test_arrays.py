"""The array tracker gives the plain tracker's answers, in NumPy, PyTorch and JAX."""

import copy
import pickle
import random

import jax
import numpy as np
import pytest
import torch
from planning.samples import DOMAIN, PROBLEM, tiny
from shaping.numeric_tasks import CRAFTER, anything, crafting
from tracking.random_graphs import GOALS, goal_task, random_labels, random_plan

import planshape
from planshape.shaping.arrays.bit_maps import BitMap
from planshape.shaping.arrays.numpy_library import CpuLibrary
from planshape.shaping.success import Judge

LIBRARIES = {"numpy": np.asarray, "torch": torch.asarray, "jax": jax.numpy.asarray}
LAMPS = planshape.compile(
    *tiny(
        "(:predicates (on ?x)) (:action light :parameters (?x) :effect (on ?x))",
        "(and (on a) (on b))",
        objects="a b",
    )
)


def plain_answers(plan, labels, resets):
    """By time and env: the plan step, the subgoals achieved and undone, and the goal."""
    answers = []
    envs = [(plan.tracker(), Judge("goal", plan)) for _ in resets[0]]
    for time, row in enumerate(resets):
        answers.append([])
        for env, (tracker, judge) in enumerate(envs):
            label = {name: values[time, env] for name, values in labels.items()}
            if row[env]:
                step, won = tracker.reset(label), judge.reset(tracker.label)
            else:
                step, won = tracker.update(label), judge.step(tracker.label, 0.0, False)
            answers[-1].append((step, tracker.achieved, tracker.undone, won))
    return answers


def array_answers(plan, labels, resets, library):
    tracker, convert = plan.array_tracker(), LIBRARIES[library]
    labels, resets = {name: convert(each) for name, each in labels.items()}, convert(resets)

    def advance(state, seen):
        label, reset = seen
        state = tracker.update(state, label, reset)
        read = tracker.step(state), tracker.achieved(state), tracker.undone(state, label)
        return state, (*read, tracker.goal_held(state))

    state = tracker.reset({name: each[-1] for name, each in labels.items()})
    if library == "jax":
        rows = zip(*jax.lax.scan(jax.vmap(advance), state, (labels, resets))[1], strict=True)
    else:
        rows = []
        for time, reset in enumerate(resets):
            state, row = advance(state, ({name: x[time] for name, x in labels.items()}, reset))
            rows.append(row)

    def ids(bits):
        return set(np.flatnonzero(bits).tolist())

    return [
        [(step, ids(a), ids(u), won) for step, a, u, won in zip(*map(np.asarray, row), strict=True)]
        for row in rows
    ]


def assert_agree(plan, labels, library, seed=0):
    resets = np.random.default_rng(seed).random(next(iter(labels.values())).shape) < 0.15
    resets[0] = True
    expected = plain_answers(plan, labels, resets)
    assert array_answers(plan, labels, resets, library) == expected
    return {step for row in expected for step, *_ in row}


def walks(task, seed, envs=6, length=14):
    """Random play in a numeric task, as labels by time and env."""
    generator, episodes = random.Random(seed), []
    for _ in range(envs):
        episodes.append([task.start])
        while len(episodes[-1]) < length:
            moves = task.moves(episodes[-1][-1]) or [(None, task.start)]
            episodes[-1].append(generator.choice(moves)[1])
    return {
        f"({name})": np.array([[state[name] for state in each] for each in episodes], kind).T
        for name, first in task.start.items()
        for kind in [bool if isinstance(first, bool) else float]
    }


def cases(numpy, torch, jax):
    counts = {"numpy": numpy, "torch": torch, "jax": jax}
    return [(library, seed) for library, count in counts.items() for seed in range(count)]


@pytest.mark.parametrize(("library", "seed"), [*cases(24, 4, 1), ("jax", 5)])
def test_random_graphs_with_counts_give_the_plain_answers(library, seed):
    plan = random_plan(seed, size=[9, 35, 70][seed % 3], progress=["plan", "landmarks"][seed % 2])
    assert len(assert_agree(plan, random_labels(plan, seed), library, seed)) > 1


@pytest.mark.parametrize("progress", ["plan", "landmarks"])
@pytest.mark.parametrize(("library", "seed"), cases(5, 1, 0))
def test_crafting_gives_the_plain_answers(library, seed, progress):
    task = crafting(seed)
    plan = planshape.compile(*task.pddl, progress=progress)
    assert_agree(plan, walks(task, seed), library)


@pytest.mark.parametrize(("library", "seed"), cases(15, 3, 0))
def test_any_arithmetic_gives_the_plain_answers(library, seed):
    task, actions = anything(seed)
    assert_agree(planshape.compile(*task.pddl, plan=actions), walks(task, seed), library)


@pytest.mark.parametrize(
    ("library", "goal"), [("numpy", each) for each in GOALS] + [("torch", "all"), ("jax", "all")]
)
def test_goals_are_judged_as_the_plain_rule_does(library, goal):
    plan = planshape.compile(*goal_task(goal))
    assert_agree(plan, random_labels(plan, 0, share=0.6), library)


@pytest.mark.parametrize("library", LIBRARIES)
def test_distance_is_tabulated_with_the_facts_that_are_never_reported(library):
    plan = planshape.compile(DOMAIN, PROBLEM, progress="distance")
    names = "(at hall)", "(at shed)", "(at vault)", "(holding brass)", "(open vault)"
    labels = dict(zip(names, np.random.default_rng(0).random((5, 12, 8)) < 0.35, strict=True))
    assert len(assert_agree(plan, labels, library)) > 3


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_distance_is_tabulated_for_bounded_numbers(library):
    task = crafting(3, items=4, capacity=4)
    plan = planshape.compile(*task.pddl, progress="distance")
    assert len(assert_agree(plan, walks(task, 0), library)) > 1


def test_distance_is_refused_where_the_states_have_no_end():
    with pytest.raises(planshape.LimitError, match=r"too many states.*with_progress"):
        planshape.compile(*CRAFTER, progress="distance").array_tracker()


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_meet_exact_decimals(library, dtype):
    body = "(:functions (fuel)) (:action fill :effect (increase (fuel) 0.1))"
    tracker = planshape.compile(*tiny(body, "(>= (fuel) 1)", "(= (fuel) 0)")).array_tracker()
    fuel = np.cumsum(np.full(10, 0.1, dtype))
    assert fuel[-1] != 1
    state = tracker.reset({"(fuel)": LIBRARIES[library](np.stack([fuel, fuel - 0.001]))})
    assert tracker.step(state).tolist() == [list(range(1, 11)), list(range(10))]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("shape", [(), (0,), (2, 3)])
def test_any_shape_serves_and_one_value_may_stand_for_all(library, shape):
    tracker, on = LAMPS.array_tracker(), LIBRARIES[library](np.ones(shape, np.int32))
    state = tracker.update(tracker.reset({("on", "A"): on}), {"(on b)": True})
    assert tracker.step(state).tolist() == np.full(shape, 2).tolist()
    assert tracker.achieved(state).shape == (*shape, 2)
    assert type(tracker.achieved(state) & True) is type(on[..., None] > 0)
    assert tracker.potential(state, (0.0, 0.5, 4.0)).tolist() == np.full(shape, 4.0).tolist()


def test_labels_that_were_read_keep_their_values():
    tracker, on = LAMPS.array_tracker(), np.ones(2, bool)
    labels = tracker.read({"(on a)": on})
    on[0] = False
    assert tracker.step(tracker.reset(labels)).tolist() == [1, 1]


def test_labels_for_another_batch_are_refused():
    tracker = LAMPS.array_tracker()
    state = tracker.reset({"(on a)": np.ones(2)})
    with pytest.raises(planshape.InputError, match=r"shape \(2,\), and the labels \(3,\)"):
        tracker.update(state, {"(on a)": np.ones(3)})
    with pytest.raises(planshape.InputError, match=r"and reset \(2, 1\)"):
        tracker.update(state, {}, reset=np.ones((2, 1)))


@pytest.mark.filterwarnings("error")
def test_a_column_of_a_tensor_with_gradients_serves_as_a_label():
    tracker = planshape.compile(*CRAFTER).array_tracker()
    seen = torch.tensor([[1.0, 0.0], [9.0, 0.0]], requires_grad=True)
    assert tracker.step(tracker.reset({"(wood)": seen[:, 0]})).tolist() == [1, 5]


def test_results_stay_on_the_labels_device():
    tracker = LAMPS.array_tracker()
    state = tracker.reset({"(on a)": torch.ones(3, device="meta"), "(on b)": False})
    assert {each.device.type for each in (*state, tracker.achieved(state))} == {"meta"}


@pytest.mark.parametrize("run", [lambda function: function, jax.jit])
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"(onn a)": np.ones(2)}, "did you mean 'on'"),
        ({"(on)": np.ones(2)}, "takes 1 argument"),
        ({"(on aa)": np.ones(2)}, "no object 'aa'; did you mean 'a'"),
        ({"(on a)": np.ones(2), "(ON a)": np.ones(2)}, "twice"),
        ({"(on a)": np.ones(2), "(on b)": np.ones((2, 1))}, r"\(on b\) has the shape \(2, 1\)"),
        ([np.ones(2)], "takes a mapping"),
    ],
)
def test_wrong_labels_are_an_error_at_once(run, labels, message):
    with pytest.raises(planshape.InputError, match=message):
        run(LAMPS.array_tracker().reset)(labels)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_tracker_can_be_copied_after_use(clone):
    tracker = LAMPS.array_tracker()
    state = tracker.reset({"(on a)": torch.ones(1)})
    assert tracker.step(clone(tracker).update(state, {"(on b)": torch.ones(1)})).item() == 2


def test_the_traced_program_does_not_grow_with_a_count():
    def operations(wood):
        body = "(:functions (wood)) (:action chop :effect (increase (wood) 1))"
        plan = planshape.compile(*tiny(body, f"(>= (wood) {wood})", "(= (wood) 0)"))
        return str(jax.make_jaxpr(plan.array_tracker().reset)({"(wood)": np.ones(4)})).count(" = ")

    assert operations(400) <= 1.1 * operations(100)


def chain(size):
    atoms = [f"(p{number})" for number in range(size)]
    actions = (
        f"(:action a{n} :precondition (and {atoms[n - 1] if n else ''}) :effect {atom})"
        for n, atom in enumerate(atoms)
    )
    body = f"(:predicates {' '.join(atoms)}) {' '.join(actions)}"
    return planshape.compile(*tiny(body, atoms[-1]), plan=[f"(a{n})" for n in range(size)])


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_long_chain_is_skipped_along(library):
    tracker = chain(130).array_tracker()
    labels = {f"(p{n})": LIBRARIES[library](np.array([n == 30, n == 129])) for n in range(130)}
    assert tracker.step(tracker.reset(labels)).tolist() == [31, 130]


@pytest.mark.parametrize("size", [5, 40])
def test_a_plan_of_single_atoms_gives_the_plain_answers(size):
    plan = chain(size)
    assert len(assert_agree(plan, random_labels(plan, 0), "numpy")) > 3


@pytest.mark.parametrize(
    "causes",
    [
        lambda n, size: range(n, size),
        lambda n, size: range(n % 4, n, 4),
        lambda n, size: range(n, min(n + size // 3, size), 4),
        lambda n, size: range(0, n, 2) if n % 2 else [n + 1],
    ],
    ids=["chain", "four chains", "windows", "debts between single parents"],
)
def test_a_map_takes_work_in_proportion_to_its_outputs(causes):
    assert len(BitMap(causes(n, 600) for n in range(600)).entries) < 4 * 600


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("value", ["no", np.array(["no", "no"]), np.array([None, 1]), None, 1j])
def test_labels_that_are_no_numbers_are_refused(library, value):
    tracker = LAMPS.array_tracker()
    for others in {}, {"(on b)": LIBRARIES[library](np.ones(2))}:
        with pytest.raises(planshape.InputError, match=r"for \(on a\), not booleans or numbers"):
            tracker.reset({"(on a)": value, **others})


@pytest.mark.parametrize("library", LIBRARIES)
def test_distance_is_exact_at_labels_that_the_model_cannot_reach(library):
    plan = chain(14).with_progress("distance")
    assert len(assert_agree(plan, random_labels(plan, 0), library)) > 3
    plan = planshape.compile(*crafting(3, items=4, capacity=4).pddl, progress="distance")
    assert len(assert_agree(plan, random_labels(plan, 0, shape=(4, 3)), library)) > 1


@pytest.mark.parametrize("progress", ["plan", "landmarks", "distance"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_an_empty_plan_is_at_its_end_from_the_start(library, progress):
    texts = tiny("(:predicates (p)) (:action a :effect (p))", "(p)", "(p)")
    tracker = planshape.compile(*texts, progress=progress).array_tracker()
    state = tracker.update(tracker.reset({"(p)": LIBRARIES[library](np.ones(2))}), {})
    assert (tracker.step(state).tolist(), tracker.achieved(state).shape) == ([0, 0], (2, 0))
    assert tracker.undone(state, {}).shape == (2, 0)
    assert tracker.goal_held(state).all() and tracker.step(tracker.reset({})) == 0


@pytest.mark.parametrize("x64", [False, True])
def test_jax_can_scan_from_python_values_map_twice_and_differentiate_through_it(x64):
    tracker = planshape.compile(*CRAFTER).array_tracker()

    def gain(woods):
        def step(state, wood):
            return tracker.update(state, {"(wood)": wood, "(table)": False}), None

        state, _ = jax.lax.scan(step, tracker.reset({"(wood)": 0, "(table)": False}), woods)
        return tracker.step(state) * woods[0]

    with jax.enable_x64(x64):
        woods = jax.numpy.array([[[0.0, 1.0], [9.0, 0.0]]])
        assert jax.vmap(jax.vmap(jax.grad(gain)))(woods)[..., 0].tolist() == [[1, 5]]


@pytest.mark.parametrize("seed", range(3))
def test_the_code_for_other_devices_gives_the_plain_answers(seed, monkeypatch):
    monkeypatch.delattr(CpuLibrary, "apply")
    plan = random_plan(seed, size=[9, 35, 70][seed], progress="plan")
    assert len(assert_agree(plan, random_labels(plan, seed), "torch", seed)) > 1


@pytest.mark.parametrize("progress", ["plan", "distance"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_states_are_chosen_env_by_env(library, progress):
    tracker, on = LAMPS.with_progress(progress).array_tracker(), LIBRARIES[library](np.ones(2))
    won, fresh = tracker.reset({"(on a)": on, "(on b)": on}), tracker.reset({"(on a)": on})
    state = tracker.where([True, False], fresh, won)
    assert (state.step.tolist(), tracker.goal_held(state).tolist()) == ([1, 2], [False, True])
