"""Repairs of a model's actions: by `check`, by `--revise`, from nothing, and from recordings."""

import json
from pathlib import Path

import gymnasium as gym
import pytest
from revision_helpers import CASTLE, Diary, castle, roads, train

import planshape
from planshape.pddl.reader import read_model
from planshape.revision.repair.edits import edits_between

PUMP = Path(__file__).with_name("pump")
DOMAIN, PROBLEM = ((PUMP / f"{name}.pddl").read_text() for name in ("domain", "problem"))
CLOSE = "  (:action close :precondition (has wrench) :effect (closed valve))\n"
GREASE = "  (:action grease :precondition (has oil) :effect (greased))\n"
MISTAKES = {
    "a missing precondition": [("(and (locked-up ?t) (has key))", "(and (locked-up ?t))")],
    "a needless precondition": [
        ("(fixed))\n", "(fixed) (greased))\n" + GREASE),
        ("(and (closed valve)", "(and (greased) (closed valve)"),
    ],
    "an extra effect": [(":effect (closed valve)", ":effect (and (closed valve) (not (has key)))")],
    "a missing effect": [("(and (not (bolts ?n)) (bolts ?m))", "(and (bolts ?m))")],
    "a wrong effect": [("(closed valve)", "(closed key)")],
    "a change that no action explains": [(CLOSE, ""), ("(closed valve)", "(has wrench)")],
    "a wrong fact": [("(needs n3)", "(needs n4)")],
    "a false fact": [("(locked-up wrench)", "(loose wrench)")],
}


def pump(*replacements, **options):
    texts = [DOMAIN, PROBLEM]
    for old, new in replacements:
        assert any(old in text for text in texts)
        texts = [text.replace(old, new) for text in texts]
    return texts, {"env": "pump:Pump", "directory": PUMP, "episode_steps": 500, **options}


def differences(revised, domain=DOMAIN, problem=PROBLEM):
    models = read_model(domain, problem), read_model(revised.domain, revised.problem)
    return [str(each) for each in edits_between(*models)]


@pytest.mark.parametrize("kind", MISTAKES)
def test_check_names_each_kind_of_mistake(kind, cli, tmp_path):
    for file in PUMP.glob("*.*"):
        (tmp_path / file.name).write_text(file.read_text())
    for name, text in zip(("domain", "problem"), pump(*MISTAKES[kind])[0], strict=True):
        (tmp_path / f"{name}.pddl").write_text(text)
    found = {each["kind"]: each for each in cli("check", tmp_path, "--json").json["mistakes"]}
    assert found[kind]["edit"] and found[kind]["evidence"]
    if kind == "a missing precondition":
        assert (Path(found[kind]["file"]).name, found[kind]["line"]) == ("domain.pddl", 5)


@pytest.mark.parametrize("task", [PUMP, "household", "office", "taxi", "doorkey", "mario"], ids=str)
def test_check_finds_no_mistake_in_a_model_that_is_only_rough(task, cli):
    assert not [x for x in cli("check", task, "--json").json["mistakes"] if "domain" in x["file"]]


@pytest.mark.parametrize("kind", MISTAKES)
def test_training_hands_back_the_right_model(kind):
    texts, options = pump(*MISTAKES[kind])
    run = train(planshape.load_task(*texts, **options), steps=60_000)
    assert run["revised"]["domain"] == run.revised.domain and run.success == 1
    if kind == "a change that no action explains":
        plan = planshape.compile(run.revised.domain, run.revised.problem).plan
        assert {"(make-closed)", "(unlock wrench)", "(fix n3)"} < {*plan} and len(plan) == 7
    else:
        assert not differences(run.revised)


def test_a_search_only_delays_a_learner_whose_plan_is_right():
    task = planshape.load_task(PUMP)
    plain, revising = (train(task, "q", revise=each, steps=40_000) for each in (False, True))
    assert revising.revised.search_steps and not revising.revised.lines()
    assert plain.first_goal <= revising.first_goal <= 1.12 * plain.first_goal


def test_a_learner_keeps_its_policy_across_a_new_plan():
    task = planshape.load_task("taxi")
    plain, revising = (train(task, "q", revise=each, steps=70_000) for each in (False, True))
    assert len(revising.revised.plan) == 5 and revising.solved_at <= 1.2 * plain.solved_at


@pytest.mark.parametrize("seed", [12, 13])
def test_a_search_finds_its_way_to_a_far_label_that_only_the_learner_has_seen(seed):
    texts, options = pump(("(needs n3)", "(needs n2)"))
    run = train(planshape.load_task(*texts, **options), "q", seed=seed, steps=150_000)
    assert not differences(run.revised)


def test_a_late_repair_does_not_undo_a_learners_success():
    task = planshape.load_task("doorkey")
    plain, revising = (train(task, "q", revise=x, seed=105, steps=120_000) for x in (False, True))
    assert revising.revised.changes and revising.solved_at <= 1.2 * plain.solved_at


def test_a_stuck_learner_gets_a_repair_sooner_than_a_tenth_of_its_steps_would_allow():
    run = train(planshape.load_task("flags-incorrect"), "q", steps=60_000)
    assert len(run.revisions) == 2 and run.revisions[-1].step < 5 * run.revised.search_steps


GRIPPER = """(define (domain gripper) (:types room ball hand)
  (:predicates (robot ?r - room) (door ?a ?b - room) (at ?b - ball ?r - room) (free ?h - hand)
    (carry ?b - ball ?h - hand) (lit ?r - room) (switch ?s ?r - room))
  ACTIONS)"""
ACTIONS = """(:action move :parameters (?a ?b - room)
    :precondition (and (robot ?a) (door ?a ?b)) :effect (and (robot ?b) (not (robot ?a))))
  (:action light :parameters (?s ?r - room)
    :precondition (and (robot ?s) (switch ?s ?r)) :effect (lit ?r))
  (:action pick :parameters (?b - ball ?r - room ?h - hand)
    :precondition (and (robot ?r) (lit ?r) (at ?b ?r) (free ?h))
    :effect (and (carry ?b ?h) (not (at ?b ?r)) (not (free ?h))))
  (:action drop :parameters (?b - ball ?r - room ?h - hand)
    :precondition (and (robot ?r) (carry ?b ?h))
    :effect (and (at ?b ?r) (free ?h) (not (carry ?b ?h))))"""
ROOMS = """(define (problem p) (:domain gripper) (:objects a b c - room x y - ball h - hand)
  (:init (robot a) (free h) (at x a) (at y b) (door a b) (door b c) (door c a) (door b a)
    (switch a b) (switch c a) (switch b c)) (:goal (and (at x c) (at y c))))"""


def test_one_command_writes_a_domain_from_no_actions(cli, tmp_path):
    true = GRIPPER.replace("ACTIONS", ACTIONS)
    texts = {"empty": GRIPPER.replace("ACTIONS", "; none yet\n"), "true": true, "rooms": ROOMS}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    empty, world, rooms = map(tmp_path.joinpath, texts)
    assert cli("revise", empty, rooms, "--world", world, rooms, "--out", tmp_path / "o").status == 0
    learned = (tmp_path / "o" / "domain.pddl").read_text()
    other = ROOMS.replace("(switch c a)", "(switch a a)").replace("(at y c)", "(at y a)")
    assert learned.count("(:action") == 4 and "; none yet" in learned
    for problem in ROOMS, other:
        assert planshape.compile(learned, problem).cost == planshape.compile(true, problem).cost


def test_with_no_facts_either_it_still_writes_a_domain_that_plans():
    domain = DOMAIN.partition("  (:action")[0] + ")"
    problem = "(define (problem p) (:domain pump) (:objects n0 n1 n2 n3) (:goal (fixed)))"
    revised = planshape.revise(domain, problem, **pump()[1], steps=60_000)
    assert len(planshape.compile(revised.domain, revised.problem).plan) == 7


def test_the_command_does_not_write_over_a_model(cli, tmp_path):
    assert cli("new", tmp_path / "task").status == 0
    before = (tmp_path / "task" / "domain.pddl").read_text()
    assert cli("revise", tmp_path / "task", "--out", tmp_path / "task").status == 2
    assert (tmp_path / "task" / "domain.pddl").read_text() == before


CRAFT = """(define (domain craft) (:predicates (table)) (:functions (wood))
  (:action chop :precondition (< (wood) 6) :effect (increase (wood) 1))
  (:action build :precondition (>= (wood) 3) :effect (and (table) (decrease (wood) 3))))"""
TABLE = (
    "(define (problem p) (:domain craft) (:init (= (wood) 0)) (:goal (and (table) (> (wood) 4))))"
)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("(>= (wood) 3)", "(>= (wood) 2)"),
        ("(>= (wood) 3)", "(>= (wood) 5)"),
        ("(decrease (wood) 3)", "(decrease (wood) 1)"),
        ("(increase (wood) 1)", "(increase (wood) 2)"),
        (" (decrease (wood) 3)", ""),
    ],
)
def test_a_wrong_count_in_an_action_is_written_over(right, wrong):
    task = planshape.load_task(CRAFT.replace(right, wrong), TABLE, world=(CRAFT, TABLE))
    assert train(task, steps=10_000).revised.domain == CRAFT


def demonstration():
    labels, held = [["(bolts n0)"]], []
    for atom in "(has key)", "(has wrench)", "(closed valve)":
        held.append(atom)
        labels += [[*held, "(bolts n0)"]] * 2
    labels += [[*held, f"(bolts n{count})"] for count in (1, 2, 3)]
    return [*labels, [*labels[-1], "(fixed)"]]


@pytest.mark.parametrize("kind", ["an extra effect", "a missing effect", "a needless precondition"])
def test_one_demonstration_corrects_what_it_contradicts(kind):
    revised = planshape.revise(*pump(*MISTAKES[kind])[0], recorded=[demonstration()])
    assert [each for each in differences(revised) if "action grease" not in each] == []


def test_a_recording_never_shows_that_something_cannot_happen(cli, tmp_path):
    (file := tmp_path / "run.jsonl").write_text(f"{json.dumps(demonstration())}\n\n" * 50)
    assert "Nothing was revised" in cli("revise", PUMP, "--recorded", file).out


@pytest.mark.parametrize("line", ["[[", '{"a": 1}', '["(has key)"]', "3"])
def test_a_bad_recording_is_refused_by_its_line(line, tmp_path):
    (file := tmp_path / "run.jsonl").write_text(f"[[]]\n{line}\n")
    with pytest.raises(planshape.InputError, match=r"run\.jsonl:2: "):
        planshape.revise(PUMP, recorded=file)


def test_an_object_that_a_precondition_names_becomes_a_constant():
    domain = CASTLE.replace(" (holding ?k)) :effect (and (at ?b)", ") :effect (and (at ?b)")
    domain = domain.replace("(gate ?a ?b ?k)", "(gate ?a ?b)").replace(" ?k - key)\n", ")\n", 2)
    problem = castle(f"{roads('ab')} (gate b e) (key-at k a) (key-at j a)", objects=OBJECTS)
    diary = Diary(domain, problem)
    start = "(key-at k a) (key-at j a)"
    for held in start, "(holding j) (key-at k a)", "(holding k) (key-at j a)":
        diary.live(f"(at a) {start}", f"(at a) {held}", f"(at b) {held}", f"(at a) {held}")
    diary.live(f"(at a) {start}", f"(at a) {held}", f"(at b) {held}", f"(at e) {held}")
    revised = diary.search(f"(at b) {start}", "(at b) (holding j) (key-at k a)").revised
    assert "(:constants k - key)" in revised.domain and "j - key" in revised.problem
    assert "(pick k a)" in planshape.compile(revised.domain, revised.problem).plan


OBJECTS = "a b e - room j k - key"


def test_a_count_that_is_too_low_is_mended_in_the_facts_and_not_in_the_action():
    texts, options = pump(("(needs n3)", "(needs n2)"))
    (finding,) = planshape.check(*texts, **options).to_dict()["mistakes"]
    assert finding["edit"] == "remove (needs n2), and add (needs n3)"


def test_a_two_way_door_is_learned_in_the_direction_of_the_move():
    both_ways = ROOMS.replace("(door b a)", "(door b a) (door c b)").replace(" (door c a)", "")
    world = GRIPPER.replace("ACTIONS", ACTIONS), both_ways
    learned = planshape.revise(GRIPPER.replace("ACTIONS", ""), both_ways, world=world).domain
    assert planshape.compile(learned, ROOMS).cost == planshape.compile(world[0], ROOMS).cost
    one_way = ROOMS.replace("(door b a)", "")
    assert planshape.compile(learned, one_way).cost == planshape.compile(world[0], one_way).cost


HILLS = """(define (domain hills) (:predicates (swung-back) (on-top) (fuelled))
  (:action fuel :effect (fuelled))
  (:action swing-back :precondition (and (fuelled)) :effect (swung-back))
  (:action climb :effect (on-top)))"""
TOP = "(define (problem p) (:domain hills) (:goal (and (swung-back) (on-top))))"


def car_labeller(env, observation, info):
    return {"(swung-back)": observation[0] < -0.6}


@pytest.mark.parametrize("options", [{}, {"restore": True}, {"agent": "ppo"}], ids=str)
def test_a_learner_that_steps_envs_is_watched_and_runs_as_it_would_unwatched(options):
    task = planshape.load_task(HILLS, TOP, env="MountainCar-v0", labeller=car_labeller)
    plain, watched = (train(task, revise=each, steps=3000, **options) for each in (False, True))
    assert watched.history.tolist() == plain.history.tolist()
    assert differences(watched.revised, HILLS, TOP) == [
        "remove the precondition (fuelled) from swing-back"
    ]


def test_the_command_explores_a_continuous_env():
    revised = planshape.revise(HILLS, TOP, env="MountainCar-v0", labeller=car_labeller, steps=3000)
    assert "(fuel)" not in revised.plan


def test_a_coarse_state_goes_to_the_archive_though_the_run_revises():
    task = planshape.load_task(
        HILLS, TOP, env="MountainCar-v0", labeller=car_labeller, state=lambda x: round(10 * x[0])
    )
    run = train(task, steps=6000)
    assert run.took_over["agent"] == "archive" and "(fuel)" not in run.revised.plan


def test_a_new_action_is_priced_by_the_function_that_no_other_uses():
    domain = """(define (domain d) (:predicates (at ?a) (road ?a ?b))
      (:functions (total-cost) (length ?a ?b)) ACTION)"""
    drive = """(:action drive :parameters (?a ?b) :precondition (and (at ?a) (road ?a ?b))
      :effect (and (at ?b) (not (at ?a)) (increase (total-cost) (length ?a ?b))))"""
    problem = """(define (problem p) (:domain d) (:objects a b c)
      (:init (at a) (road a b) (road b c) (road a c) (= (total-cost) 0)
        (= (length a b) 2) (= (length b c) 3) (= (length a c) 9))
      (:goal (at c)) (:metric minimize (total-cost)))"""
    world = domain.replace("ACTION", drive), problem
    learned = planshape.revise(domain.replace("ACTION", ""), problem, world=world).domain
    assert planshape.compile(learned, problem).cost == 2 + 3


class House(gym.Env):
    """The vault in the cellar needs the key from the study."""

    observation_space, action_space = gym.spaces.Discrete(6), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.room, self.has_key = 1, False
        return 1, {"atoms": ["(at r1)"]}

    def step(self, action):
        self.room = min(2, max(0, self.room + (-1, 1, 0)[action]))
        self.has_key |= action == 2 and self.room == 0
        opened = action == 2 and self.room == 2 and self.has_key
        atoms = {f"(at r{self.room})": True, "(has-key)": self.has_key, "(opened)": opened}
        return self.room + 3 * self.has_key, float(opened), opened, False, {"atoms": atoms}


def test_actions_learned_from_an_env_are_tested_and_serve_another_problem():
    domain = """(define (domain d)
      (:predicates (at ?r) (door ?a ?b) (key-in ?r) (has-key) (vault-in ?r) (opened)))"""
    problem = """(define (problem p) (:domain d) (:objects r0 r1 r2) (:init (at r1) (key-in r0)
      (vault-in r2) (door r0 r1) (door r1 r0) (door r1 r2) (door r2 r1)) (:goal (opened)))"""
    revised = planshape.revise(domain, problem, env=House)
    assert (len(revised.plan), len(revised.changes)) == (5, 3)
    beside_the_vault = problem.replace("(key-in r0)", "(key-in r2)")
    assert len(planshape.compile(revised.domain, beside_the_vault).plan) == 3


PAINTERS = """(define (domain painters) (:types robot tile)
  (:predicates (at ?r - robot ?t - tile) (next ?a ?b - tile) (painted ?t - tile)) ACTIONS)"""
PAINTING = """
  (:action move :parameters (?r - robot ?a ?b - tile) :precondition (and (at ?r ?a) (next ?a ?b))
    :effect (and (at ?r ?b) (not (at ?r ?a))))
  (:action ahead :parameters (?r - robot ?a ?b - tile) :precondition (and (at ?r ?a) (next ?a ?b))
    :effect (painted ?b))
  (:action behind :parameters (?r - robot ?a ?b - tile) :precondition (and (at ?r ?a) (next ?b ?a))
    :effect (painted ?b))"""


def ring(size):
    """Tiles named for the size, so that no condition about one serves another ring."""
    tiles = [f"t{size}-{n}" for n in range(size)]
    ways = " ".join(f"(next {tiles[n - 1]} {tile})" for n, tile in enumerate(tiles))
    return f"""(define (problem p) (:domain painters)
      (:objects r s - robot {" ".join(tiles)} - tile)
      (:init (at r {tiles[0]}) (at s {tiles[1]}) {ways})
      (:goal (forall (?t - tile) (painted ?t))))"""


def test_two_actions_with_one_effect_are_told_apart_by_objects_that_it_does_not_name():
    empty, true = (PAINTERS.replace("ACTIONS", each) for each in ("", PAINTING))
    learned = planshape.revise(empty, ring(7), world=(true, ring(7))).domain
    assert learned.count("(:action") == 3 and "t7" not in learned
    assert planshape.compile(learned, ring(5)).cost == planshape.compile(true, ring(5)).cost


def test_a_constant_tells_actions_apart_before_a_fact_that_fits_less_well():
    empty = """(define (domain line) (:types parcel stop) (:constants a b c d e - stop)
      (:predicates (at ?p - parcel ?s - stop) (near ?s ?t - stop)))"""
    belt = """(:action {0}-{1} :parameters (?p - parcel) :precondition (at ?p {0})
      :effect (and (at ?p {1}) (not (at ?p {0}))))"""
    true = empty[:-1] + "".join(belt.format(*way) for way in ("ab", "bc", "cd", "de")) + ")"
    near = "(near c d) (near b a) (near d a) (near a c)"
    problem = f"""(define (problem p) (:domain line) (:objects x y - parcel)
      (:init (at x a) (at y b) {near}) (:goal (and (at x e) (at y e))))"""
    learned = planshape.revise(empty, problem, world=(true, problem)).domain
    assert planshape.compile(learned, problem.replace(near, "")).cost == 7


def test_a_model_that_takes_too_long_to_plan_can_still_be_revised(monkeypatch):
    def hurried(*model, **options):
        return planshape.compile(*model, **options, time_limit=60 if "plan" in options else 1e-9)

    monkeypatch.setattr("planshape.tasks.loading.compile", hurried)
    texts, options = pump(*MISTAKES["a missing precondition"])
    assert not differences(planshape.revise(*texts, **options))


def test_an_action_stays_though_the_state_that_allows_it_was_never_found():
    """The learner holds the wrong key at the blue door, and labels do not say which key it is."""
    run = train(
        planshape.load_task("household-overplanned"), agent="sarsa", seed=102, steps=100_000
    )
    assert run.revised.plan and "(:action unlock-blue" in run.revised.domain
