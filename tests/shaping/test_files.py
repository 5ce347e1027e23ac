"""The compiled plan's file, and the pictures of its graph."""

import json
import random
import subprocess
import sys
from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread
from planning.samples import DOMAIN, PLAN, PROBLEM, edited, tiny

import planshape
from planshape import InputError
from planshape.shaping.graph_layout import Box, lay_out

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
        (lambda text: text.replace('"format": 1', '"format": 2'), "upgrade planshape"),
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


def places(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


@MEASURES
def test_any_damaged_field_is_refused_or_leaves_a_working_plan(progress):
    text = json.dumps(planshape.compile(DOMAIN, PROBLEM, progress=progress).to_dict())
    refused = accepted = 0
    for number in range(len(list(places(json.loads(text))))):
        for junk in (None, -1, 99, 1.5, True, "", "(x)", [], [[]], {}, "delete"):
            data = json.loads(text)
            holder, key = list(places(data))[number]
            holder[key] = junk
            if junk == "delete":
                del holder[key]
            try:
                tracker = planshape.CompiledPlan.from_dict(data).tracker()
                assert 0 <= tracker.reset(["(at vault)", "(holding brass)"]) <= tracker.size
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
