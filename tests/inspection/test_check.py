from pathlib import Path

import pytest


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
    assert "Use a γ below 1" in report["findings"][0]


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
