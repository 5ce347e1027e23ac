"""Whole runs that revise."""

import gymnasium as gym
import numpy as np
import pytest
from revision_helpers import CASTLE, castle, changes, roads, train

import planshape
from planshape.learning.engine.table import TableCache

MAIN = ["explorer", "q", "sarsa"]
MAP = roads("ab", "bc", "cd", "af") + " (gate d e k)"
OBJECTS = "a b c d e f - room k - key"
TRUE = f"{MAP} (road b d) (key-at k f)"
MISTAKES = {
    "none": (TRUE, set()),
    "false road": (f"{TRUE} (road f d)", {("contract", "(road f d)")}),
    "missing road": (f"{MAP} (key-at k f)", {("expand", "(road b d)")}),
    "key elsewhere": (
        f"{MAP} (road b d) (key-at k b)",
        {("contract", "(key-at k b)"), ("expand", "(key-at k f)")},
    ),
    "locked door": (
        TRUE.replace("(gate d e k)", "(road d e)"),
        {("contract", "(road d e)"), ("expand", "(gate d e k)")},
    ),
    "false and missing": (
        f"{MAP} (road f d) (key-at k f)",
        {("contract", "(road f d)"), ("expand", "(road b d)")},
    ),
}


def task_for(believed, true=TRUE, **options):
    model, world = (castle(init, objects=OBJECTS) for init in (believed, true))
    return planshape.load_task(CASTLE, model, world=(CASTLE, world), episode_steps=100, **options)


@pytest.mark.parametrize("slip", [0.0, 0.2])
@pytest.mark.parametrize("agent", MAIN)
@pytest.mark.parametrize("mistake", MISTAKES)
def test_exactly_the_mistakes_are_revised(mistake, agent, slip):
    believed, cure = MISTAKES[mistake]
    run = train(task_for(believed, slip=slip), agent, shaping="linear", steps=10_000)
    assert changes(run.revised) == cure and run.success > 0.9
    assert run.revised.plan[-3:] == ("(walk a b)", "(walk b d)", "(pass d e k)")


@pytest.mark.parametrize(
    "options", [{"agent": a} for a in [*MAIN, "paper"]] + [{"shaping": "none"}]
)
def test_every_learner_can_change_plan_or_lose_it(options):
    run = train(task_for(MISTAKES["false road"][0]), steps=6000, **options)
    assert [each.atom for each in run.revisions] == ["(road f d)"]
    lost = train(task_for(TRUE, true=TRUE.replace("(gate d e k)", "")), steps=6000, **options)
    assert lost.revised.plan is None and lost.steps >= 6000
    assert "training goes on with the last one" in lost.revised.notes[-1].text


def test_a_model_with_no_plan_can_start_from_an_empty_one():
    model, world = (
        castle(init, objects=OBJECTS) for init in (TRUE.replace("(road a f)", ""), TRUE)
    )
    task = planshape.load_task(planshape.compile(CASTLE, model, plan=[]), world=(CASTLE, world))
    revised = train(task, steps=3000).revised
    assert changes(revised) == {("expand", "(road a f)")} and len(revised.plan) == 6


def test_asgrl_is_refused_as_it_cannot_do_without_a_plan():
    with pytest.raises(planshape.PlanshapeError, match="asgrl cannot revise"):
        train(task_for(TRUE), "asgrl")


@pytest.mark.parametrize("progress", ["landmarks", "distance"])
def test_other_measures_of_progress_are_revised_too(progress):
    believed, cure = MISTAKES["false and missing"]
    run = train(task_for(believed, progress=progress), "q", steps=10_000)
    assert changes(run.revised) == cure and run.length == 6


@pytest.mark.parametrize("agent", MAIN)
@pytest.mark.parametrize(("name", "flags"), [("flags-incorrect", 4), ("flags-incomplete", 6)])
def test_the_flag_tasks_are_revised_within_a_thousand_episodes(name, flags, agent):
    run = train(planshape.load_task(name), agent, shaping="linear", episodes=1000)
    assert run.revised.problem.count("(flag-in ") == run.revised.problem.count("(taken ") == flags
    assert len(run.revisions) == 2 and run.episodes == 1000
    if agent == "sarsa":
        assert run.training_return >= 95 * flags


def test_subgoals_keep_their_dates_across_a_new_plan():
    run = train(task_for(MISTAKES["false road"][0]), steps=6000)
    dates = {name.partition(" ")[2]: step for name, step in run.first_reached.items()}
    assert dates["(pick k f)"] < run.revisions[0].step and "(walk f d)" not in dates


def test_a_run_does_not_depend_on_what_the_table_already_holds():
    task, tables = planshape.load_task("flags-incorrect", slip=0.1), TableCache()
    runs = [train(task, "q", seed, tables, steps=200_000) for seed in (0, 1)]
    alone = train(task, "q", 1, steps=200_000)
    assert alone.revisions and alone.revised == runs[1].revised != runs[0].revised
    assert np.array_equal(alone.history, runs[1].history)


WALK = "(and (at ?b) (not (at ?a)))"
SWEEPING = CASTLE.partition("(:action pass")[0].replace(
    WALK, f"(and {WALK} (forall (?g - gem) (when (gem-in ?g ?b) (has ?g)))))"
)
"""Entering a room takes its gems."""


@pytest.mark.parametrize("agent", MAIN)
def test_facts_behind_conditional_effects_are_revised(agent):
    model, world = (
        castle(f"{roads('ab', 'ac', 'ad', 'de')} (gem-in ruby {room})", "(and (has ruby) (at e))")
        for room in "bc"
    )
    task = planshape.load_task(SWEEPING, model, world=(SWEEPING, world), episode_steps=50)
    revised = train(task, agent, steps=10_000).revised
    assert changes(revised) == {("contract", "(gem-in ruby b)"), ("expand", "(gem-in ruby c)")}


def test_a_conditional_effect_may_take_a_step_of_its_own_in_the_world():
    model = castle(f"{roads('ab', 'be')} (gem-in ruby b)", "(and (has ruby) (at e))")
    revised = train(planshape.load_task(SWEEPING, model, world=(CASTLE, model)), steps=4000).revised
    assert revised.plan == ("(walk a b)", "(walk b e)") and not revised.notes
    assert {each.kind for each in revised.changes} <= {"expand"}


class Mine(gym.Env):
    """Rooms a to e in a row. Digging yields the ruby where it is; reaching e pays for it."""

    action_space, observation_space = gym.spaces.Discrete(3), gym.spaces.Discrete(5)

    def __init__(self, schedule, luck=1.0):
        self.schedule, self.luck, self.steps = schedule, luck, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room, self.ruby = 0, False
        return self.room, self.info()

    def step(self, action):
        self.steps += 1
        place = self.schedule[min(self.steps // 12_000, len(self.schedule) - 1)]
        if action == 2:
            self.ruby |= "abcde"[self.room] == place and self.np_random.random() < self.luck
        else:
            self.room = max(0, self.room + (1 if action else -1))
        done = self.room == 4
        return self.room, done * (1.0 + self.ruby), done, False, self.info()

    def info(self):
        return {"atoms": {f"(at {'abcde'[self.room]})": True, "(has ruby)": self.ruby}}


def mine(*schedule, luck=1.0):
    problem = castle(f"{roads('ab', 'bc', 'cd', 'de')} (gem-in ruby b)", "(and (has ruby) (at e))")
    return planshape.load_task(CASTLE, problem, env=lambda: Mine(schedule, luck), episode_steps=50)


@pytest.mark.parametrize("agent", MAIN)
def test_a_belief_follows_a_black_box_world_that_changes(agent):
    run = train(mine("b", None, "b", "d"), agent, shaping="linear", steps=52_000)
    made = [(each.step // 12_000, each.kind, each.atom) for each in run.revisions]
    assert made[:2] == [(1, "contract", "(gem-in ruby b)"), (2, "expand", "(gem-in ruby b)")]
    assert sorted(made[2:]) == [
        (3, "contract", "(gem-in ruby b)"),
        (3, "expand", "(gem-in ruby d)"),
    ]
    assert "(mine ruby d)" in run.revised.plan


@pytest.mark.parametrize("seed", range(5))
def test_an_action_that_often_fails_is_not_taken_for_impossible(seed):
    assert not train(mine("b", luck=0.3), "q", seed, steps=4000).revised.lines()


def test_more_confidence_takes_more_evidence():
    task = task_for(MISTAKES["false road"][0], slip=0.2)
    runs = (train(task, "q", steps=10_000, confidence=level) for level in (0.9, 0.999999))
    tries = [int(run.revisions[0].evidence.split("done in ")[1].split()[0]) for run in runs]
    # The world has under 30 choices, which share the risk, and a try fails one time in five.
    assert 2 <= tries[0] < 9 <= tries[1]


def test_the_command_returns_the_problem_and_leaves_the_users_file_alone(cli, tmp_path):
    model = "; mine\n" + castle(MISTAKES["false road"][0], objects=OBJECTS)
    texts = {"d.pddl": CASTLE, "p.pddl": model, "w.pddl": castle(TRUE, objects=OBJECTS)}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    domain, problem, world = map(tmp_path.joinpath, texts)
    options = "--revise", "--steps", 5000, "--json", "--jobs", 1, "--out", tmp_path / "out"
    (run,) = cli("train", domain, problem, "--world", domain, world, *options).json["runs"]
    assert [(each["kind"], each["atom"]) for each in run["revisions"]] == [
        ("contract", "(road f d)")
    ]
    (revised,) = (tmp_path / "out").rglob("seed-0/problem.pddl")
    assert revised.read_text() == model.replace(" (road f d)", "") and problem.read_text() == model
    assert "(walk f d)" in revised.with_name("evidence.txt").read_text()
    assert cli("compile", domain, revised).status == 0


def test_the_papers_experiment_finds_the_flaws(cli, tmp_path):
    options = "--seeds", 1, "--episodes", 500, "--jobs", 1, "--out", tmp_path, "--json"
    claims = cli("reproduce", "revision", *options).json["claims"]
    verdicts = {claim["claim"]: claim["holds"] for claim in claims}
    assert verdicts["Revision identifies the flaws of incorrect knowledge"]
    assert verdicts["Revision identifies the flaws of incomplete knowledge"]
    assert sum(holds is None for holds in verdicts.values()) == 2  # Those about 1,000 episodes.
