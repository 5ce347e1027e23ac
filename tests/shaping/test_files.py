"""The compiled plan's file, and the pictures of its graph."""

import json
import random
import re
import subprocess
import sys
from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.image import imread
from planning.long_tasks import corridor, switches
from planning.samples import DOMAIN, PLAN, PROBLEM, edited, tiny

import planshape
from planshape import InputError
from planshape.shaping.display.layout import Box, lay_out
from planshape.shaping.subgoals import Subgoal, implied_sets, shortened

MEASURES = pytest.mark.parametrize("progress", ["plan", "landmarks", "distance"])


@MEASURES
def test_a_saved_plan_loads_equal(progress, tmp_path):
    plan = planshape.compile(DOMAIN, PROBLEM, progress=progress, output=tmp_path / "task.json")
    assert planshape.load(tmp_path / "task.json") == plan


@MEASURES
def test_plans_stored_in_format_1_still_work(progress, request):
    plan = planshape.load(request.config.rootpath / "tests" / "stored" / f"plan-1-{progress}.json")
    assert (plan.plan, plan.progress) == (PLAN, progress)
    assert plan.tracker().reset(["(at shed)", "(holding brass)"]) == 2
    assert plan.subgoals == planshape.compile(DOMAIN, PROBLEM).subgoals


@MEASURES
def test_plans_stored_in_format_2_still_work(progress, request):
    plan = planshape.load(request.config.rootpath / "tests" / "stored" / f"plan-2-{progress}.json")
    assert (plan.size, plan.progress, plan.signature.functions["wood"]) == (17, progress, 0)
    assert plan.tracker().reset({"(table)": True, "(wood)": 1}) == 4


def propositional(actions, goal, init=""):
    """`actions` are (needs, effects) over atoms with no arguments."""
    atoms = set(re.findall(r"\(\w+\)", str(actions)))
    schemas = (
        f"(:action a{number} :precondition (and {needs}) :effect (and {effects}))"
        for number, (needs, effects) in enumerate(actions)
    )
    return (
        f"(define (domain d) (:predicates {' '.join(sorted(atoms))}) {' '.join(schemas)})",
        f"(define (problem p) (:domain d) (:init {init}) (:goal (and {goal})))",
    )


def atoms(name, count):
    return " ".join(f"({name}{number})" for number in range(count))


def shortcuts(n):
    """A chain in which every other subgoal has a way round it, and so is not implied."""
    chain = [(f"(p{k})", f"(p{k + 1})") for k in range(2 * n)]
    detours = [(f"(p{2 * k})", f"(p{2 * k + 2})") for k in range(n)]
    return propositional(chain + detours, f"(p{2 * n})", "(p0)"), range(2 * n)


def hub(n):
    """n subgoals all imply n others, by way of one that they do not imply."""
    actions = [("", f"(p{k})") for k in range(n)] + [(atoms("p", n), "(left)")]
    actions += [("(or (left) (right))", f"(q{k})") for k in range(n)]
    return propositional([*actions, (atoms("p", n), "(right)")], atoms("q", n)), range(2 * n + 1)


def layers(n):
    """Each of n subgoals must come before each of n others."""
    actions = [("(quiet)", f"(p{k})") for k in range(n)]
    actions += [("", f"(q{k}) (not (quiet))") for k in range(n)]
    return propositional(actions, atoms("p", n) + atoms("q", n), "(quiet)"), range(2 * n)


@pytest.mark.parametrize("shape", [corridor, switches, shortcuts, hub, layers])
def test_a_plan_s_file_grows_in_proportion_to_the_plan(shape):
    def size(n):
        if shape is corridor:
            plan = planshape.compile(*corridor(n))
        elif shape is switches:
            plan = planshape.compile(*switches(n), plan=[f"press s{k}" for k in range(n)])
        else:
            texts, numbers = shape(n)
            plan = planshape.compile(*texts, plan=[f"a{number}" for number in numbers])
        data = plan.to_dict()
        assert planshape.CompiledPlan.from_dict(data) == plan
        return len(json.dumps(data["subgoals"]))

    assert size(400) < 8.6 * size(50)  # A little over 8, as ids have more digits.


@given(st.lists(st.integers(0, 2**30), max_size=30))
def test_shortened_sets_of_implied_subgoals_lose_nothing(numbers):
    sets = [number % 2**place for place, number in enumerate(numbers)]
    subgoals = (
        Subgoal(number, "(a)", ("(p)",), (), implies=implies, except_for=except_for)
        for number, (implies, except_for) in enumerate(shortened(sets))
    )
    assert implied_sets(subgoals) == sets


def test_loading_and_tracking_import_no_planner_and_no_numpy(tmp_path):
    planshape.compile(DOMAIN, PROBLEM, output=tmp_path / "task.json")
    code = "import sys, planshape; planshape.load('task.json').tracker().reset([])"
    code += "; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"numpy", "numba", "planshape.planning.solve"} & set(loaded)


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda text: text[:200], "not whole JSON"),
        (lambda text: "", "not whole JSON"),
        (lambda text: DOMAIN, "not a compiled plan"),
        (lambda text: "[" * 100_000, "not a compiled plan"),
        (lambda text: "[]", "no 'format'"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "upgrade planshape"),
        (lambda text: text.replace('"after": [0]', '"after": [3]'), "'after' of subgoal 1"),
        (lambda text: text.replace('"cost": 5', '"cost": NaN'), "'cost' of the file"),
        (lambda text: text.replace('["(at shed)"]', '["at shed"]'), "'condition' of subgoal 0"),
    ],
)
def test_a_damaged_file_is_named(damage, expected, tmp_path):
    path = tmp_path / "task.json"
    planshape.compile(DOMAIN, PROBLEM, output=path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=expected) as caught:
        planshape.load(path)
    assert caught.value.file == str(path)


SMITHY = (
    """(define (domain smithy) (:predicates (sword)) (:functions (ore) (heat))
      (:action mine :effect (increase (ore) 0.5)) (:action stoke :effect (assign (heat) 9))
      (:action forge :precondition (and (>= (ore) 1) (> (heat) 5))
        :effect (and (sword) (decrease (ore) 1))))""",
    "(define (problem p) (:domain smithy) (:init (= (ore) 0) (= (heat) 0)) (:goal (sword)))",
)


def places(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


@pytest.mark.parametrize("texts", [(DOMAIN, PROBLEM), SMITHY], ids=["classical", "numeric"])
@MEASURES
def test_any_damaged_field_is_refused_or_leaves_a_working_plan(progress, texts):
    text = json.dumps(planshape.compile(*texts, progress=progress).to_dict())
    label = ["(= (ore) 1)"] if texts is SMITHY else ["(at vault)", "(holding brass)"]
    refused = accepted = 0
    for number in range(len(list(places(json.loads(text))))):
        for junk in (None, -1, 99, 1.5, True, "", "(x)", "(> (x)", "1/0", [], [[]], {}, "delete"):
            data = json.loads(text)
            holder, key = list(places(data))[number]
            holder[key] = junk
            if junk == "delete":
                del holder[key]
            try:
                tracker = planshape.CompiledPlan.from_dict(data).tracker()
                assert 0 <= tracker.reset(label) <= tracker.size
                assert tracker.explain()
                accepted += 1
            except InputError:
                refused += 1
    assert refused > 3 * accepted > 0


ODD_NAME = 'a<b>&"$x^$\\n'


def test_names_stay_text_in_svg(tmp_path):
    planshape.compile(*edited(("brass", ODD_NAME)), graph=tmp_path / "graph.SVG")
    texts = [each.text for each in ElementTree.parse(tmp_path / "graph.SVG").iter() if each.text]
    assert f"1 \xa0(take {ODD_NAME} shed)" in texts


def test_names_stay_text_in_dot(tmp_path):
    planshape.compile(*edited(("brass", ODD_NAME)), graph=tmp_path / "graph.dot")
    text = (tmp_path / "graph.dot").read_text()
    assert '1  (take a<b>&amp;\\"$x^$\\\\n shed)\\l' in text
    assert [f"{n} -> {n + 1};" in text for n in range(5)] == [True] * 4 + [False]


@pytest.mark.parametrize("texts", [(DOMAIN, PROBLEM), tiny("", "(and)")], ids=["plan", "empty"])
def test_png_is_a_picture_with_ink_on_it(texts, tmp_path):
    planshape.compile(*texts, graph=tmp_path / "graph.png")
    assert imread(tmp_path / "graph.png")[..., :3].min() < 0.3


@pytest.mark.parametrize("seed", range(30))
def test_no_box_overlaps_another_or_an_edge(seed):
    generator = random.Random(seed)
    boxes = [Box(generator.uniform(80, 250), generator.choice([38, 51, 90])) for _ in range(40)]
    parents = [[]]
    for number in range(1, len(boxes)):
        count = generator.choice([0, *[1] * 9, 2])
        parents.append(sorted(set(generator.choices(range(number)[-1 - seed % 6 :], k=count))))
    edges = lay_out(boxes, parents)

    def overlaps(box, xs, ys):
        across = min(xs) < box.x + box.width / 2 - 0.01 and max(xs) > box.x - box.width / 2 + 0.01
        return across and min(ys) < box.top + box.height - 0.01 and max(ys) > box.top + 0.01

    assert len(edges) == sum(map(len, parents))
    for a, b in combinations(boxes, 2):
        assert not overlaps(a, (b.x - b.width / 2, b.x + b.width / 2), (b.top, b.top + b.height))
    for start, end in (piece for edge in edges for piece in pairwise(edge)):
        assert not any(overlaps(box, *zip(start, end, strict=True)) for box in boxes)
