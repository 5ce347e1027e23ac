"""Choosing a planner, running it in a worker, and taking other people's tasks and plans."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from planning.long_tasks import corridor, gripper, hanoi, switches
from planning.reference import linearisation
from planning.samples import DOMAIN, PLAN, PROBLEM, edited, tiny, written

import planshape
from planshape import InputError, LimitError
from planshape.pddl.reader import read_model
from planshape.planning.grounding.grounder import ground
from planshape.planning.outside import process as outside
from planshape.planning.search.space import StateSpace

HARD_TO_PROVE = gripper(30)
HARD_TO_SOLVE = hanoi(30)


def searches():
    return [each for each in psutil.Process().children(recursive=True) if "downward" in each.name()]


def test_competition_tasks_compile_at_their_optimal_cost_to_sound_graphs(shared):
    generator = random.Random(0)
    for entry in json.loads((shared / "ipc" / "index.json").read_text()):
        files = shared / "ipc" / entry["domain"], shared / "ipc" / entry["problem"]
        plan = planshape.compile(*files)
        assert (plan.cost, plan.optimal) == (entry["optimal_cost"], True), entry["problem"]
        space = StateSpace(ground(read_model(*files)))
        by_plan, by_landmarks = plan.tracker(), plan.with_progress("landmarks").tracker()
        for _ in range(5):
            state = space.initial
            assert by_plan.reset(space.atoms(state)) == by_landmarks.reset(space.atoms(state)) == 0
            for count, name in enumerate(linearisation(plan.subgoals, generator), 1):
                assert space.index[name] in space.applicable(state)
                state = space.apply(state, space.index[name])
                assert by_plan.update(space.atoms(state)) == count, entry["problem"]
                by_landmarks.update(space.atoms(state))
            assert space.is_goal(state)
            assert by_landmarks.step == by_landmarks.size


@pytest.mark.parametrize(
    ("texts", "steps", "edges"),
    [
        (corridor(1000), 1000, 999),
        (corridor(1000, leaving=""), 1000, 999),
        (hanoi(10), 1023, 1022),
        (switches(1000), 1000, 0),
    ],
    ids=["corridor", "trail", "hanoi", "switches"],
)
def test_a_thousand_step_plan_works_by_default(texts, steps, edges):
    plan = planshape.compile(*texts)
    assert (len(plan.subgoals), plan.optimal) == (steps, True)
    assert sum(len(subgoal.after) for subgoal in plan.subgoals) == edges
    space, tracker = StateSpace(ground(read_model(*texts))), plan.tracker()
    state = space.initial
    assert tracker.reset(space.atoms(state)) == 0
    for count, name in enumerate(plan.plan, 1):
        state = space.apply(state, space.index[name])
        assert tracker.update(space.atoms(state)) == count


@pytest.mark.parametrize("planner", ["builtin", "fast-downward"])
def test_a_plan_that_cannot_be_proven_in_time_is_marked(planner):
    plan = planshape.compile(*HARD_TO_PROVE, planner=planner, time_limit=3)
    assert (plan.optimal, plan.planner, plan.flaw) == (False, planner, None)


def test_no_process_or_file_outlives_a_timeout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(LimitError, match="time limit of 1 s"):
        planshape.compile(*HARD_TO_SOLVE, planner="fast-downward", time_limit=1)
    assert searches() == []
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("planner", "ending"),
    [("fast-downward", "SIGINT"), ("fast-downward", "SIGKILL"), ("fast-downward-opt", "SIGINT")],
)
def test_no_process_outlives_the_command(planner, ending, tmp_path):
    files = written(tmp_path, hanoi(16))
    command = [sys.executable, "-m", "planshape", "compile", *files, "--planner", planner]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with psutil.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        while not searches():
            assert process.poll() is None
            time.sleep(0.05)
        family = process.children(recursive=True)
        process.send_signal(getattr(signal, ending))
        assert "Traceback" not in process.communicate()[1]
    _, alive = psutil.wait_procs(family, timeout=0.5)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    assert sorted(tmp_path.iterdir()) == sorted(files)


def test_concurrent_compiles_keep_apart():
    def cost(steps):
        return planshape.compile(*corridor(steps), planner="fast-downward").cost

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(cost, [3, 4, 5, 6])) == [3, 4, 5, 6]


def test_without_fast_downward_the_built_in_search_takes_over(monkeypatch):
    monkeypatch.setattr(outside, "fast_downward_binary", lambda: None)
    plan = planshape.compile(*switches(30))
    assert (plan.cost, plan.optimal, plan.planner) == (30, True, "builtin")
    with pytest.raises(InputError, match="not installed"):
        planshape.compile(DOMAIN, PROBLEM, planner="fast-downward")


def test_a_unified_planning_engine_plans_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = planshape.compile(*edited(("brass", "key")), planner="fast-downward-opt")
    assert (plan.plan[1], plan.cost, plan.optimal) == ("(take key shed)", 5, True)
    assert list(tmp_path.iterdir()) == []


def test_an_unknown_planner_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'fast-downward'"):
        planshape.compile(DOMAIN, PROBLEM, planner="fastdownward")


def test_a_unified_planning_problem_keeps_its_own_names():
    from unified_planning import shortcuts as up

    room = up.UserType("Room")
    start, problem = up.Fluent("at", where=room), up.Problem("walk")
    move = up.InstantaneousAction("go.to", a=room, b=room)
    move.add_precondition(start(move.a))
    move.add_effect(start(move.a), False)
    move.add_effect(start(move.b), True)
    hall, loft = up.Object("Start", room), up.Object("2nd_floor", room)
    problem.add_fluent(start, default_initial_value=False)
    problem.add_action(move)
    problem.add_objects([hall, loft])
    problem.set_initial_value(start(hall), True)
    problem.add_goal(start(loft))
    plan = planshape.compile(problem)
    assert plan.plan == ("(go.to start 2nd_floor)",)
    assert plan.subgoals[0].condition == ("(at 2nd_floor)",)

    from unified_planning.plans import SequentialPlan

    assert planshape.compile(problem, plan=SequentialPlan([move(hall, loft)])).plan == plan.plan


def test_pddl_objects_are_accepted_even_with_either_and_an_empty_precondition(tmp_path):
    import pddl

    either = ("(?from ?to - room)", "(?from - (either room key) ?to - room)")
    texts = edited(("(and (at ?r) (lies ?k ?r))", "()"), either)
    domain, problem = written(tmp_path, texts)
    assert planshape.compile(pddl.parse_domain(domain), pddl.parse_problem(problem)).cost == 3


@pytest.mark.parametrize(
    "spell",
    [
        lambda n, step: step.upper(),
        lambda n, step: f"{n}.000: {step} [1.000] ; cost 1",
        lambda n, step: f"step {n}: {step[1:-1]}",
        lambda n, step: f"{n}. {step}\r",
        lambda n, step: "{}({}, {})".format(*step[1:-1].split()),
    ],
)
def test_a_supplied_plan_may_be_in_any_planner_s_style(spell, tmp_path):
    (tmp_path / "plan").write_text("\n".join(spell(n, step) for n, step in enumerate(PLAN)))
    plan = planshape.compile(DOMAIN, PROBLEM, plan=tmp_path / "plan")
    assert (plan.plan, plan.optimal, plan.flaw) == (PLAN, False, None)
    assert plan.subgoals == planshape.compile(DOMAIN, PROBLEM).subgoals


def test_a_goal_for_all_of_many_objects_is_proven_optimal():
    domain = "(:predicates (seen ?x)) (:action visit :parameters (?x) :effect (seen ?x))"
    objects = " ".join(f"o{number}" for number in range(60))
    plan = planshape.compile(*tiny(domain, "(forall (?x) (seen ?x))", "", objects))
    assert (plan.cost, plan.optimal, plan.planner) == (60, True, "fast-downward")


def test_a_step_that_supplies_nothing_is_no_subgoal():
    texts = edited(("(door hall vault)", "(door hall vault) (door vault hall)"))
    plan = planshape.compile(*texts, plan=[*PLAN, ("walk", "vault", "hall")])
    assert (len(plan.plan), [each.action for each in plan.subgoals]) == (6, list(PLAN))


def test_an_invalid_plan_keeps_its_order_and_says_where_it_fails():
    steps = ["(take brass shed)", "(walk shed vault)", "(unlock brass vault)"]
    plan = planshape.compile(DOMAIN, PROBLEM, plan=steps)
    assert plan.flaw == "step 1, (take brass shed), needs (at shed)"
    assert [(each.condition, each.after) for each in plan.subgoals] == [
        (("(holding brass)",), ()),
        (("(at vault)",), (0,)),
        (("(open vault)",), (1,)),
    ]


def test_a_plan_that_stops_short_still_has_its_last_step():
    plan = planshape.compile(DOMAIN, PROBLEM, plan=PLAN[:2])
    assert plan.flaw == "it ends without (open vault)"
    assert plan.subgoals[-1].condition == ("(holding brass)",)


def test_a_typo_in_a_supplied_plan_is_an_error():
    with pytest.raises(InputError, match=r"<plan>:2:2: unknown action 'tak'; did you mean 'take'"):
        planshape.compile(DOMAIN, PROBLEM, plan="(walk hall shed)\n(tak brass shed)")


def test_costs_whose_total_would_overflow_in_fast_downward_still_give_a_good_plan():
    cells, buttons = 440, [f"s{number}" for number in range(2)]
    moves = [
        f"(:action {name} :parameters (?a ?b) :precondition (and (at ?a) ({name}s ?a ?b))"
        f" :effect (and (not (at ?a)) (at ?b) (increase (total-cost) {cost})))"
        for name, cost in [("walk", 0.1), ("ride", 0.9999999)]
    ]
    body = f"""(:types switch) (:predicates (at ?a) (walks ?a ?b) (rides ?a ?b) (on ?s))
        (:action flip :parameters (?s - switch) :effect (and (on ?s) (increase (total-cost) 0.1)))
        {" ".join(moves)}"""
    links = [f"(walks c{n} c{n + 1}) (rides c{n} c{min(n + 2, cells)})" for n in range(cells)]
    goal = f"(and (at c{cells}) (forall (?s - switch) (on ?s)))"
    objects = f"{' '.join(buttons)} - switch {' '.join(f'c{n}' for n in range(cells + 1))}"
    texts = tiny(
        body, goal, f"(at c0) {' '.join(links)}", objects, "(:metric minimize (total-cost))"
    )
    plan = planshape.compile(*texts, planner="fast-downward")
    assert (plan.cost, plan.optimal) == (44.2, False)


def test_the_worker_waits_for_its_input_to_close_without_reading_it():
    """A pending read deadlocks NumPy's import on Windows."""
    script = "import os; from planshape.planning.outside import planner_script as worker\n"
    script += "os.read = None; worker._wait_for_end_of_input(); print(input())"
    done = subprocess.run([sys.executable, "-c", script], input=b"kept", capture_output=True)
    assert done.stdout.strip() == b"kept"
