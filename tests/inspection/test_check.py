import re
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import pytest

import planshape


@pytest.fixture
def mine(cli, tmp_path, monkeypatch):
    """Edit a new task, then check it."""
    monkeypatch.chdir(tmp_path)
    cli("new", "mine")

    def check(*edits, options=()):
        for file, old, new in edits:
            text = Path("mine", file).read_text()
            assert old in text
            Path("mine", file).write_text(text.replace(old, new))
        return cli("check", "mine", "--episodes", 20, "--json", *options).json

    return check


def column(report, name):
    return [row[name] for row in report["subgoals"]]


def test_a_right_plan_has_no_findings(mine):
    report = mine()
    assert (report["findings"], report["never_seen"], report["policy_unchanged"]) == ([], [], True)
    assert report["optimal_value"] == pytest.approx(0.99**14)
    reached = column(report, "reached")
    assert 20 >= reached[0] >= reached[1] >= reached[2] == report["successes"] > 0


def test_a_misspelt_atom_is_matched_to_the_one_that_never_appears(mine):
    report = mine(("world.py", '"(holding key)"', '"(holding keys)"'))
    assert column(report, "verdict") == ["only skipped", "reached", "reached"]
    assert (report["never_seen"], report["unknown_atoms"]) == (
        ["(holding key)"],
        ["(holding keys)"],
    )
    assert "(holding keys); did you mean '(holding key)'?" in report["findings"][-1]


def test_steps_in_the_wrong_order_are_named(mine):
    report = mine(
        ("domain.pddl", ":precondition (holding key)", ":precondition (and )"),
        ("domain.pddl", ":precondition (open door)", ":precondition (holding key )"),
        ("domain.pddl", ":precondition (and)", ":precondition (open door)"),
        ("world.py", '"(holding key)": state.has_key', '"(holding key)": state.cell == (4, 1)'),
    )
    assert column(report, "action")[0] == "(open-door)"
    assert column(report, "on_best_route") == [False, True, True]
    assert "probably out of order: 0 (open-door)" in report["findings"][0]


def test_a_world_that_cannot_be_won_is_named_first(mine):
    report = mine(("map.txt", "k", "."))
    assert report["findings"][0].startswith("No episode can succeed")
    assert column(report, "verdict") == ["never reached", "blocked", "blocked"]


def test_shaping_that_does_change_the_policy_is_caught(mine):
    """At γ = 1, idling at the second step keeps more potential than the treasure pays."""
    report = mine(options=["--gamma", 1, "--goal-reward", 10, "--shaping", "linear"])
    assert report["policy_unchanged"] is False
    assert "Use a gamma below 1" in report["findings"][0]


@pytest.mark.parametrize("progress", ["landmarks", "distance"])
def test_other_measures_of_progress_keep_the_policy_too(mine, progress):
    assert mine(options=["--progress", progress, "--slip", 0.1])["policy_unchanged"] is True


def test_a_step_that_the_world_lacks_is_named(cli):
    finished = cli("check", "flags-incorrect", "--episodes", 5)
    assert finished.status == 0
    assert "(take flag-b room-b) cannot be reached: (taken flag-b) never holds" in finished.out
    assert "Atoms that never appeared: (taken flag-b) (taken flag-e)\n" in finished.out
    assert "the optimal policy is unchanged" in finished.out


def test_the_detour_and_the_ambiguous_keys_are_found(cli):
    report = cli("check", "household-overplanned", "--episodes", 5, "--json").json
    assert column(report, "on_best_route") == [False] * 10 + [True] * 7
    assert [row["action"] for row in report["subgoals"] if row["trap"]] == [
        "(take-first-key cell-7-1)",
        "(take-second-key)",
        "(charge)",
    ]


def test_episodes_alone_reach_minecrafts_last_subgoal(cli):
    report = cli("check", "minecraft", "--episodes", 150, "--max-states", 0, "--json").json
    assert (report["states"], report["policy_unchanged"]) == (None, None)
    skipped = [row["id"] for row in report["subgoals"] if row["verdict"] != "reached"]
    assert skipped == [1, 2, 3, 5, 6, 8]  # The second and later pieces of each kind.


def test_an_env_with_continuous_observations_needs_no_state_function(cli, mine):
    Path("cart.py").write_text(
        "def atoms(env, seen, info): return ['(holding key)'] if seen[0] > 0.06 else []"
    )
    report = mine(options=["--env", "CartPole-v1", "--labeller", "cart:atoms"])
    assert column(report, "verdict") == ["reached", "never reached", "blocked"]
    assert "was never reached" in " ".join(report["findings"])


def test_the_same_seed_gives_the_same_report(mine):
    slippery = [mine(options=["--slip", 0.3, "--seed", seed]) for seed in (1, 1, 2)]
    assert slippery[0] == slippery[1] != slippery[2]


def test_an_empty_plan_can_be_checked(cli, mine):
    Path("done.pddl").write_text(
        "(define (problem p) (:domain key-and-door) (:init (open door)) (:goal (open door)))"
    )
    report = cli("check", "mine/domain.pddl", "done.pddl", "--json").json
    assert (report["subgoals"], report["findings"], report["optimal_value"]) == ([], [], 1)


def test_a_long_plan_is_followed_to_its_end_in_the_first_episode(cli, tmp_path):
    """Each action stays on offer, so exploring alone would not get there."""
    atoms = [f"(p{number})" for number in range(301)]
    actions = (f"(:action a{a[1:-1]} :precondition {a} :effect {b})" for a, b in pairwise(atoms))
    domain, problem = tmp_path / "d.pddl", tmp_path / "p.pddl"
    domain.write_text(f"(define (domain d) (:predicates {''.join(atoms)}) {''.join(actions)})")
    problem.write_text("(define (problem p) (:domain d) (:init (p0)) (:goal (p300)))")
    report = cli("check", domain, problem, "--episodes", 1, "--max-states", 0, "--json").json
    assert (report["steps"], report["successes"], report["findings"]) == (300, 1, [])


def test_a_time_limit_is_too_short_exactly_when_success_takes_longer(mine):
    """The key takes 3 steps, the door 9 and the treasure 15."""
    assert mine(options=["--episode-steps", 15])["findings"] == []
    report = mine(options=["--episode-steps", 8])
    assert column(report, "verdict") == ["reached", "too late", "too late"]
    assert "limit of 8 steps is too short: success takes at least 15." in report["findings"][0]
    assert "1 (open-door) takes 9, 2 (take-treasure) takes 15." in report["findings"][1]
    assert report["optimal_value"] == 0


def test_a_time_limit_is_suspected_where_states_cannot_be_listed(mine):
    report = mine(options=["--episode-steps", 8, "--max-states", 0])
    assert re.search(r"time limit, which cut off \d+ of them, may be too", report["findings"][0])


@pytest.fixture
def reaching(cli, tmp_path, monkeypatch):
    """Run a command on a toy-text env, with a model whose goal is to be in one cell."""
    monkeypatch.chdir(tmp_path)
    Path("d.pddl").write_text("(define (domain d) (:predicates (out)) (:action go :effect (out)))")
    Path("p.pddl").write_text("(define (problem p) (:domain d) (:goal (out)))")

    def run(command, env, cell, *options):
        text = f"def atoms(env, cell, info): return {{'(out)': cell == {cell}}}"
        Path(f"cell{cell}.py").write_text(text)
        task = "d.pddl", "p.pddl", "--env", env, "--labeller", f"cell{cell}:atoms"
        return cli(command, *task, *options)

    return run


def test_a_goal_that_pays_minus_one_succeeds_and_the_disagreement_is_told(reaching):
    report = reaching("check", "CliffWalking-v1", 47, "--episodes", 20, "--json").json
    assert (report["success_rule"], report["findings"]) == ("goal", [])
    assert report["successes"] and "without terminating on a positive" in report["disagreement"]
    route = "0 " + "1 " * 11 + "2"
    played = reaching("play", "CliffWalking-v1", 47, "--actions", route).out
    assert "success: when the problem's goal has held" in played
    assert "success after 13 steps, with a return of -13\ngoal and reward disagree" in played
    by_reward = reaching("check", "CliffWalking-v1", 47, "--success", "reward", "--json").json
    assert by_reward["findings"][0].startswith("No episode can succeed")


def test_a_reward_that_needs_no_goal_is_a_finding(reaching):
    """Cell 3 is a corner that the best way across the lake avoids."""
    options = "--parameter", "is_slippery=false", "--episodes", 1, "--json"
    report = reaching("check", "FrozenLake-v1", 3, *options).json
    assert report["findings"][0].startswith("No optimal policy succeeds")
    assert "positive reward without the goal" in report["findings"][1]
    assert report["disagreement"]


def test_a_time_limit_that_halves_the_chance_of_success_is_too_short(reaching):
    assert reaching("check", "FrozenLake-v1", 15, "--json").json["findings"] == []
    report = reaching("check", "FrozenLake-v1", 15, "--episode-steps", 20, "--json").json
    assert "the best chance of success is 20%, and 82%" in report["findings"][0]


CRAFT = """(define (domain c) (:predicates (table)) (:functions (wood))
  (:action chop :precondition (< (wood) 9) :effect (increase (wood) 1))
  (:action build :precondition (>= (wood) 5) :effect (and (table) (decrease (wood) 5))))"""


@pytest.fixture
def craft(cli, tmp_path, monkeypatch):
    """Run a command on the model above, in a world that differs from it by an edit."""
    monkeypatch.chdir(tmp_path)
    Path("d.pddl").write_text(CRAFT)
    Path("p.pddl").write_text(
        "(define (problem p) (:domain c) (:init (= (wood) 0)) (:goal (table)))"
    )

    def run(command, old, new, *options):
        Path("w.pddl").write_text(CRAFT.replace(old, new))
        Path("q.pddl").write_text(Path("p.pddl").read_text().replace(f"({old})", f"({new})"))
        return cli(command, "d.pddl", "p.pddl", "--world", "w.pddl", "q.pddl", *options)

    return run


def test_a_count_is_one_row_of_the_report(craft):
    out = craft("check", "", "", "--episodes", 3).out
    assert out.count("in all") == out.count("wood, 5 in all") == 1 and "Nothing looks wrong" in out


def test_a_count_that_is_never_reached_is_named_with_the_most_gathered(craft):
    report = craft("check", "9", "3", "--episodes", 1, "--json").json
    assert column(report, "verdict")[:4] == ["reached"] * 3 + ["never reached"]
    assert "(wood, 4 in all) cannot be reached: the most wood" in report["findings"][1]
    assert "in an episode is 3." in report["findings"][1]


def test_a_count_that_the_world_does_not_need_is_not_on_the_best_route(craft):
    report = craft("check", "5", "3", "--episodes", 1, "--json").json
    assert column(report, "on_best_route") == [True] * 3 + [False] * 2 + [True]


def test_play_shows_exact_numbers_and_what_is_left_to_gather(craft):
    assert "waits for 3 more wood" in craft("play", "", "", "--actions", "chop chop").out
    history = craft("play", "", "", "--actions", "chop " * 7, "--json").json["history"]
    assert (history[-1]["atoms"], history[-1]["step"]) == (["(= (wood) 7)"], 5)


def test_a_misspelt_resource_is_not_said_to_have_been_gathered(craft):
    report = craft("check", "wood", "wod", "--episodes", 1, "--json").json
    assert (report["never_seen"], report["unknown_atoms"]) == (["(wood)"], ["(wod)"])
    assert report["findings"][0].startswith("Always skipped, as their atoms never appear: 0 (wood")


def test_an_atom_that_is_lacking_is_named_once(mine):
    report = mine(
        ("map.txt", "k", "."),
        ("domain.pddl", ":effect (open door)", ":effect (and (open door) (holding key))"),
    )
    assert sum("(holding key) never holds" in each for each in report["findings"]) == 1


def test_play_names_the_same_success_rule_as_check_before_any_step(craft):
    played = craft("play", "", "", "--actions", "", "--json").json
    checked = craft("check", "", "", "--episodes", 1, "--json").json
    assert played["success_rule"] == checked["success_rule"] == "flag"


HOPELESS = """import planshape
class Cells(planshape.World):
    action_count = 1
    def starts(self): return list(range(1000))
    def outcomes(self, state, action): return [(1.0, state, 0.0, False)]
    def atoms(self, state): return [f"(cell c{state})"]
"""


def test_many_starts_are_tried_while_no_subgoal_is_reached(mine):
    Path("mine/hopeless.py").write_text(HOPELESS)
    Path("mine/task.toml").write_text('world = "hopeless:Cells"\nepisode_steps = 2')
    report = mine(options=("--episodes", 100, "--max-states", 0))
    assert len(report["unknown_atoms"]) > 35


@pytest.mark.parametrize("name", ["Gusts", "Diver", "Kiln"])
def test_a_right_model_of_a_hazardous_world_has_no_finding(name, monkeypatch, request):
    """Pits, air that runs out, and a consolation prize for giving up."""
    monkeypatch.syspath_prepend(request.config.rootpath / "benchmarks")
    world = getattr(import_module("hazard_worlds"), name)()
    errands = [f"s{number + 1}" for number in range(world.subgoals)]
    needs = ["(and)", *(f"(done {each})" for each in errands)]
    actions = map("(:action do-{0} :precondition {1} :effect (done {0}))".format, errands, needs)
    domain = f"(define (domain d) (:constants {' '.join(errands)}) (:predicates (done ?s))"
    model = f"{domain} {''.join(actions)})", f"(define (problem p) (:domain d) (:goal {needs[-1]}))"
    assert planshape.check(*model, world=world, episode_steps=200, episodes=9).findings == []


@pytest.mark.parametrize("options", [[], ["--max-states", 0], ["--env", "mine/env.py:Env"]])
def test_a_missing_precondition_is_found_in_a_listed_world_a_larger_one_and_an_env(mine, options):
    Path("mine/env.py").write_text(ENV)
    edit = "domain.pddl", ":precondition (holding key)", ":precondition (and)"
    (mistake,) = mine(edit, options=options)["mistakes"]
    assert (mistake["kind"], mistake["line"]) == ("a missing precondition", 15)
    assert "(holding key) to open-door" in mistake["edit"]


ENV = """import gymnasium as gym, world
class Env(gym.Env):
    action_space, observation_space = gym.spaces.Discrete(4), gym.spaces.Discrete(1)
    world = world.KeyAndDoor("k.@.D*")
    def reset(self, seed=None, options=None):
        return self.at(self.world.starts()[0])
    def step(self, action):
        ((_, state, reward, ends),) = self.world.outcomes(self.state, action)
        return state, reward, ends, False, self.at(state)[1]
    def at(self, state):
        self.state = state
        return state, {"atoms": self.world.atoms(state)}
"""


def test_the_warehouses_battery_and_forklift_are_no_fault_of_its_model():
    assert planshape.check("warehouse").findings == []
