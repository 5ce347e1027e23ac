from pathlib import Path

import pytest

SOLUTION = "down D 1, up " + "r " * 10 + "down"


@pytest.fixture(autouse=True)
def mine(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("new", "mine").status == 0


def test_tasks_lists_every_bundled_task(cli):
    listed = cli("tasks", "--json").json["tasks"]
    assert len(listed) == 15
    assert [line.split()[0] for line in cli("tasks").out.splitlines()] == [
        t["name"] for t in listed
    ]


def test_new_replaces_nothing(cli):
    Path("draft").mkdir()
    Path("draft/world.py").write_text("my work")
    finished = cli("new", "draft")
    assert (finished.status, "already exists" in finished.err) == (2, True)
    assert [(file.name, file.read_text()) for file in Path("draft").iterdir()] == [
        ("world.py", "my work")
    ]


def test_a_copy_of_a_bundled_task_follows_its_own_map(cli):
    cli("new", "short", "--like", "household")
    Path("short/map.txt").write_text("@gGbBC>.*")
    assert cli("play", "short", "--actions", "r " * 9, "--json").json["success"]


@pytest.mark.parametrize("name", ["flags", "household", "mario", "minecraft-large"])
def test_a_copy_that_version_0_1_wrote_still_loads(cli, name):
    cli("new", "old", "--like", name)
    settings = Path("old/task.toml")
    assert "worlds.bundled." in settings.read_text()
    settings.write_text(settings.read_text().replace("worlds.bundled.", "worlds."))
    assert cli("play", "old", "--actions", "up").status == 0


@pytest.mark.parametrize("like", [[], ["--like", "mario"]])
@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda text: text.encode("utf-16"), "UTF-8"),
        (lambda text: text.replace(".", " ").encode(), "' '"),
        (lambda text: " ".join(text).encode(), "' '"),
    ],
    ids=["in-utf-16", "with-spaces-for-floor", "with-spaces-between-cells"],
)
def test_a_map_that_could_be_misread_is_refused(cli, like, save, message):
    cli("new", "draft", *like)
    file = Path("draft/map.txt")
    file.write_bytes(save(file.read_text()))
    finished = cli("play", "draft", "--actions", "up")
    assert (finished.status, message in finished.err) == (2, True)


def test_an_indented_map_with_blank_lines_is_the_same_map(cli):
    file = Path("mine/map.txt")
    file.write_text("\n  " + file.read_text().replace("\n", " \n\n  "))
    assert cli("play", "mine", "--actions", SOLUTION, "--json").json["success"]
