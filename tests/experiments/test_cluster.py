"""A real Dask scheduler and two worker processes, on loopback only."""

import json
import logging
import socket
import subprocess
import sys
import threading

import pytest
from experiment_helpers import contents, corridor, experiment, logged, stored, wait_for

import planshape

pytest.importorskip("distributed")

NODE = """
import asyncio, sys
from distributed import Scheduler, Worker

async def main():
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    if sys.argv[1:]:
        node = Worker(sys.argv[1], nthreads=1, local_directory=".", **local)
    else:
        node = Scheduler(port=0, **local)
    async with node:
        print(node.address, flush=True)
        await node.finished()

asyncio.run(main())
"""


@pytest.fixture
def node(tmp_path):
    started = []

    def launch(*arguments):
        home = tmp_path / f"node-{len(started)}"
        home.mkdir()
        command = [sys.executable, "-c", NODE, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        started.append(subprocess.Popen(command, cwd=home, **pipes))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.communicate()


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(node, cli, tmp_path):
    home, log, out = tmp_path / "client", tmp_path / "log", tmp_path / "out"
    task = corridor(home)
    parameters = {"pause": 0.01, "log": str(log)}
    options = {"agent": "q", "slip": 0.1, "seed": 1, "seeds": 60}
    planshape.train(task, **options, parameters=parameters, jobs=1, out=tmp_path / "local")
    log.unlink()
    lines = [f"{name} = {json.dumps(value)}" for name, value in options.items()]
    lines += [f"parameters.{name} = {json.dumps(value)}" for name, value in parameters.items()]
    file = experiment(home, "\n".join(['task = "corridor"', *lines]))

    address = node().stdout.readline().strip()
    workers = [node(address), node(address)]
    assert all(worker.stdout.readline().startswith("tcp://127.0.0.1") for worker in workers)
    stored_at_kill = []

    def sabotage():
        wait_for(lambda: (out / "planshape-index").exists())
        task.rename(home / "hidden")  # Whatever a worker knows of the task was sent to it.
        victim = wait_for(lambda: len(logged(log)) > 4 and logged(log)[-1][1])
        next(worker for worker in workers if worker.pid == victim).kill()
        stored_at_kill.append(len(stored(out)))

    (saboteur := threading.Thread(target=sabotage)).start()
    done = cli("run", file, "--out", out, "--cluster", address, "--json")
    saboteur.join()
    assert (done.status, done.json["finished"]) == (0, 60) and stored_at_kill[0] < 60
    assert {process for _, process in logged(log)} == {worker.pid for worker in workers}
    assert contents(out) == contents(tmp_path / "local")


def test_a_scheduler_that_does_not_answer_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("planshape.experiments.execution.cluster.SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        done = cli("run", experiment(tmp_path, 'task = "mario"'), "--cluster", address)
    assert done.status == 2 and f"cannot reach a Dask scheduler at {address}" in done.err


def test_without_dask_the_package_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    done = cli("run", experiment(tmp_path, 'task = "mario"'), "--cluster", "tcp://127.0.0.1:1")
    assert done.status == 2 and "pip install distributed" in done.err


def test_losing_the_scheduler_is_a_plain_error(node, cli, tmp_path):
    scheduler = node()
    address = scheduler.stdout.readline().strip()

    class Saboteur(logging.Handler):
        def emit(self, record):  # Told that the experiment is waiting for workers.
            threading.Timer(0.2, scheduler.kill).start()

    logger = logging.getLogger("planshape.experiments.execution.cluster")
    logger.addHandler(saboteur := Saboteur())
    try:
        done = cli("run", experiment(tmp_path, 'task = "mario"'), "--cluster", address)
    finally:
        logger.removeHandler(saboteur)
    assert done.status == 2 and "run again to resume" in done.err
