import pytest
from experiment_helpers import DOMAIN, PROBLEM, experiment

from planshape.experiments.specification.experiment import read_experiment


def described(folder, text, *names):
    variants = read_experiment(experiment(folder, text)).variants
    return list(dict.fromkeys(tuple(str(v.description[n]) for n in names) for v in variants))


def test_lists_are_axes_and_irrelevant_combinations_collapse(tmp_path):
    text = """task = "mario"
        agent = ["q", "asgrl"]
        shaping = ["linear", "exponential"]
        base = [2, 4]"""
    variants = read_experiment(experiment(tmp_path, text)).variants
    assert len({variant.folder for variant in variants}) == 4
    assert described(tmp_path, text, "agent", "shaping", "base") == [
        *(("q", "linear", "None"), ("q", "exponential", "2.0"), ("q", "exponential", "4.0")),
        ("asgrl", "none", "None"),
    ]


def test_a_parameter_varies_only_for_the_learners_that_have_it(tmp_path):
    text = 'task = "mario"\nagent = ["q", "paper"]\n[set]\nepsilon = [0.1, 0.3]'
    variants = read_experiment(experiment(tmp_path, text)).variants
    found = [(each.settings.agent, dict(each.settings.parameters)) for each in variants]
    assert found == [("q", {"epsilon": 0.1}), ("q", {"epsilon": 0.3}), ("paper", {})]


def test_grids_inherit_and_may_change_the_kind_of_budget(tmp_path):
    text = 'task = "mario"\nsteps = 1e3\n[[grid]]\n[[grid]]\nepisodes = 7\nslip = [0.1, 0.2]'
    assert described(tmp_path, text, "budget_steps", "budget_episodes", "slip") == [
        *(("1000", "None", "0.0"), ("None", "7", "0.1"), ("None", "7", "0.2"))
    ]


def test_tasks_are_found_from_the_file_however_they_are_written(tmp_path):
    (tmp_path / "d.pddl").write_text(DOMAIN)
    (tmp_path / "p.pddl").write_text(PROBLEM)
    assert described(tmp_path, 'task = ["d.pddl", "p.pddl"]', "task") == [("p",)]
    text = """
        [[task]]
        name = "Mine"
        domain = "d.pddl"
        problem = "p.pddl"
        world = ["d.pddl", "p.pddl"]
        [[task]]
        name = "minecraft-large"
        parameters = { size = [17, 21] }"""
    assert described(tmp_path, text, "task", "parameters") == [
        ("Mine", "{}"),
        ("minecraft-large", "{'size': 17, 'map_seed': 0}"),
        ("minecraft-large", "{'size': 21, 'map_seed': 0}"),
    ]


def test_a_file_as_people_save_it_means_the_same(tmp_path):
    clean = described(tmp_path, 'task = "mario"\nagent = "q"\nepisode_steps = 50', "key")
    odd = '\ufeffTasks\t= ["Mario"]\r\nAGENTS = "Q"  # why not\r\nepisode-steps = 50\r\n'
    assert described(tmp_path, odd, "key") == clean


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('task = "mario"\nagnet = "q"', 2, "did you mean 'agent'"),
        ('task = "mario"\n\nagents = ["q", "qq"]', 3, "unknown agent 'qq'"),
        ('seeds = 2\ntask = ["mario", "housold"]', 2, "did you mean 'household'"),
        ('task = "mario"\nseeds = 0', 2, "seeds must be"),
        ('task = "mario"\nseeds = [1, "two"]', 2, "a seed must be"),
        ('task = "mario"\nsteps = "many"', 2, "steps must be"),
        ('task = "mario"\nagent = []', 2, "lists nothing"),
        ('task = "mario"\ngamma = [0.9, 1.5]', 2, "gamma must be"),
        ('task = "mario"\nbase = 0.5', 2, "greater than 1"),
        ('task = "mario"\nrevise = "yes"', 2, "true or false"),
        ('task = "mario"\nprogress = "plam"', 2, "plam"),
        ('task = "mario"\nagent = "q"\n[set]\nepsilon = 2', 4, "epsilon must be"),
        ('task = "mario"\nagent = "q"\n[set]\nskills = 2', 4, "parameter 'skills'"),
        ('task = "mario"\nset = 3', 2, "must be a table"),
        ('task = "mario"\n[[grid]]\nagent = "q"\n[[grid]]\nagent = "z"', 5, "unknown agent"),
        ('task = "mario"\n[[grid]]\nfigure = "x"', 3, "unknown figure"),
        ('task = "mario"\n[figure.a]\ny = "return"\n[figure.b]\ny = "sucess"', 5, "'success'"),
        ('task = "mario"\n[figure."../a"]', 2, "also its file's"),
        ('task = "mario"\nclaims = "os"', 2, "unknown paper"),
        ('task = "mario"\nagent = = 1', 2, "Invalid value"),
        ('task = "mario"\ntasks = "mario"', 1, "set twice"),
        ("task = 3", 1, "name one task"),
        ('task = "mario"\ngrid = 3', None, "expected a table"),
        ("seeds = 2", None, "no task is named"),
        ('task = "mario"\nseeds = 900_000\nagent = ["q", "sarsa"]', 2, "the most is"),
        (
            f'task = "mario"\nbase = {[*range(2, 999)]}\nsteps = {[*range(1, 999)]}',
            None,
            "the most",
        ),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_is_placed_before_anything_runs(cli, tmp_path, text, line, words):
    done = cli("run", file := experiment(tmp_path, text), "--out", tmp_path / "out", "--json")
    error = done.json["error"]
    assert (done.status, error["file"], error["line"]) == (2, str(file), line)
    assert words in error["message"] and not (tmp_path / "out").exists()


def test_a_mistake_in_pddl_is_placed_in_the_pddl(cli, tmp_path):
    (tmp_path / "d.pddl").write_text(DOMAIN.replace(":effect (there)", ":effect (their)"))
    (tmp_path / "p.pddl").write_text(PROBLEM)
    error = cli("run", experiment(tmp_path, 'task = ["d.pddl", "p.pddl"]'), "--json").json["error"]
    assert (error["file"], error["line"]) == (str(tmp_path / "d.pddl"), 3)
