"""Real processes: workers, signals and kills."""

import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from unittest import mock

import psutil
import pytest
from experiment_helpers import (
    contents,
    corridor,
    experiment,
    is_gone,
    logged,
    start,
    stored,
    wait_for,
    workers_of,
)

import planshape
from planshape.experiments.execution.jobs import Request, perform_batch
from planshape.learning.settings import Settings
from planshape.worlds.bundled.mario import Mario


@pytest.fixture
def begin():
    started = []
    yield lambda *arguments: started.append(start(*arguments)) or started[-1]
    for process in started:
        if process.poll() is None:
            process.kill()
        process.communicate()


def in_toml(path):
    return json.dumps(str(path))


def test_workers_give_the_runs_that_one_process_gives(tmp_path):
    log, task = tmp_path / "log", corridor(tmp_path)
    options = {"agent": "q", "slip": 0.2, "seed": 1, "seeds": 120, "steps": 20}
    alone = planshape.train(task, jobs=1, **options)
    # The caller dawdles over its runs until a worker has had one.
    world = task / "corridor_world.py"
    dawdle = f"""
        if seed and os.getpid() == {os.getpid()} and not os.path.exists(log + ".worker"):
            time.sleep(0.5)
        if os.getpid() != {os.getpid()}:
            open(log + ".worker", "w").close()
        if chatty:"""
    world.write_text(world.read_text().replace("\n        if chatty:", dawdle))
    shared = planshape.train(task, jobs=2, parameters={"log": str(log)}, **options)
    assert len({process for _, process in logged(log)}) == 2
    assert not workers_of(psutil.Process())
    for one, other in zip(alone, shared, strict=True):
        assert one.curve == other.curve and one.history.tolist() == other.history.tolist()


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_no_worker_outlives_the_command(begin, tmp_path, how):
    log, task = tmp_path / "log", corridor(tmp_path)
    options = f"--seed 1 --seeds 4 --jobs 2 --steps {10**13} --parameter length=10000".split()
    command = begin("train", task, "--agent", "paper", *options, "--parameter", f"log={log}")
    wait_for(lambda: len(logged(log)) == 2)
    children = command.children(recursive=True)
    assert len(workers_of(command)) == 1
    # A terminal sends Ctrl-C to the workers too.
    (os.killpg if how == "SIGINT" else os.kill)(command.pid, getattr(signal, how))
    _, err = command.communicate(timeout=60)
    wait_for(lambda: all(map(is_gone, children)), 60)
    assert "Traceback" not in err and "Warning" not in err
    assert command.returncode == {"SIGINT": 130, "SIGKILL": -9}[how]


def test_after_a_kill_no_run_is_lost_or_repeated(begin, cli, tmp_path):
    log, out = tmp_path / "log", tmp_path / "out"
    corridor(tmp_path)
    file = experiment(
        tmp_path,
        f'task = "corridor"\nagent = "q"\nslip = 0.1\nseed = 1\nseeds = 30\n'
        f"parameters = {{ pause = 0.01, log = {in_toml(log)} }}",
    )
    command = begin("run", file, "--out", out, "--jobs", 2)
    wait_for(lambda: len(stored(out)) >= 3)
    workers = command.children()
    command.kill()
    wait_for(lambda: all(map(is_gone, [command, *workers])))
    kept = {json.loads(record.read_text())["seed"] for record in stored(out)}
    log.unlink()

    resumed = cli("run", file, "--out", out, "--jobs", 1, "--json").json
    assert (resumed["reused"], resumed["finished"]) == (len(kept), 30)
    assert sorted(seed for seed, _ in logged(log)) == sorted(set(range(1, 31)) - kept)
    parameters = {"pause": 0.01, "log": str(log)}
    options = {"agent": "q", "slip": 0.1, "seed": 1, "seeds": 30, "parameters": parameters}
    planshape.train(tmp_path / "corridor", **options, jobs=1, out=tmp_path / "unbroken")
    assert contents(out) == contents(tmp_path / "unbroken")


def test_runs_that_raise_or_crash_are_recorded_and_the_others_go_on(cli, tmp_path):
    corridor(tmp_path)
    # The runs are short, so the one that crashes shares its batch with others.
    parameters = "parameters = { raises = 1, crashes = 33, chatty = true }"
    text = f'task = "corridor"\nagent = "q"\nseeds = 60\nsteps = 20\n{parameters}'
    done = cli("run", experiment(tmp_path, text), "--out", tmp_path / "out", "--jobs", 1, "--json")
    assert (done.status, done.json["finished"], done.json["failed"]) == (2, 58, 2)
    rows = planshape.load_results(tmp_path / "out").rows()
    failed = {row["seed"]: row["message"] for row in rows if row["status"] == "failed"}
    assert "this seed is unlucky" in failed[1] and "status 7" in failed[33]
    assert "this seed is unlucky" in done.err and "warning: seed 59 is wary" in done.err


def test_a_worker_opens_a_world_once_for_all_its_batches():
    task = planshape.load_task("mario")
    request = Request(Settings(steps=20, regret=False), 0, None)
    with mock.patch.object(Mario, "__init__", autospec=True, side_effect=Mario.__init__) as opened:
        batches = [perform_batch(pickle.dumps(task), [request]) for _ in range(3)]
    assert all(batch.results[0].summary for batch in batches) and opened.call_count == 1


def test_a_process_that_may_have_no_children_trains_alone(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    with pytest.warns(UserWarning, match="a worker did not start"):
        assert len(planshape.train("mario", seeds=2, jobs=2, steps=20)) == 2


DEAF = """
import signal, time
from planshape.cli.long_commands import prompt_interrupts

signal.signal(signal.SIGINT, signal.default_int_handler)
with prompt_interrupts():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        time.sleep(60)
"""


def test_ctrl_c_ends_a_command_that_swallows_it():
    assert subprocess.run([sys.executable, "-c", DEAF], timeout=50).returncode == 130


DIES_WHILE_SENDING = """
        if seed == 1:
            from multiprocessing.connection import Connection
            send = Connection._send

            def half(self, content):
                send(self, content[:500])
                if len(content) > 500:
                    os._exit(7)

            Connection._send = half
        if chatty:"""


@pytest.mark.skipif(os.name == "nt", reason="its pipes carry whole messages")
def test_a_worker_that_dies_halfway_through_sending_fails_one_run(begin, tmp_path):
    world = corridor(tmp_path) / "corridor_world.py"
    world.write_text(world.read_text().replace("\n        if chatty:", DIES_WHILE_SENDING))
    file = experiment(tmp_path, 'task = "corridor"\nagent = "q"\nseeds = [1, 2]\nsteps = 20')
    out, err = begin("run", file, "--jobs", 1, "--json").communicate(timeout=120)
    assert (json.loads(out)["finished"], json.loads(out)["failed"]) == (1, 1) and "status 7" in err
