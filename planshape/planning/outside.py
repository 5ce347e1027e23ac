"""Run Fast Downward, or a unified-planning engine, in a worker that cannot outlive the call."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from planshape.errors import InputError
from planshape.files import reporting
from planshape.planning import limits, worker
from planshape.planning.limits import Deadline
from planshape.planning.worker import Answer
from planshape.planning.writer import PlainPddl

FAST_DOWNWARD = "fast-downward"


def fast_downward_binary() -> Path | None:
    """Found without importing its package, which would import unified-planning."""
    spec = find_spec("up_fast_downward")
    if spec is None or spec.origin is None:
        return None
    name = "downward.exe" if sys.platform == "win32" else "downward"
    binary = Path(spec.origin).parent / "downward" / "builds" / "release" / "bin" / name
    return binary if binary.is_file() else None


def _job(planner: str, deadline: Deadline) -> Answer:
    if planner == FAST_DOWNWARD:
        if not (binary := fast_downward_binary()):
            raise InputError(
                "Fast Downward is not installed: 'pip install up-fast-downward' has it for x86-64 "
                "Linux, macOS and Windows; elsewhere use --planner builtin"
            )
        end = time.time() + deadline.remaining
        return {"binary": str(binary), "end": end, "memory": limits.PLANNER_BYTES}
    if "unified_planning" not in sys.modules:
        return {"engine": planner, "class": None}
    # The caller may have added an engine that a fresh process would not know.
    factory = sys.modules["unified_planning"].environment.get_environment().factory
    engine = factory.engine(planner) if planner in factory.engines else None
    return {"engine": planner, "class": engine and [engine.__module__, engine.__name__]}


@contextmanager
def started(planner: str, pddl: PlainPddl, deadline: Deadline) -> Iterator[Callable[[], Answer]]:
    """Start the planner, and give a function that waits for its answer."""
    path = [str(Path(entry).resolve()) for entry in sys.path]
    job = _job(planner, deadline.share(limits.SEARCH_SHARE)) | {"path": path}
    with reporting("use", "a temporary folder"):
        scratch = TemporaryDirectory(prefix="planshape-", ignore_cleanup_errors=True)
    with scratch as name:
        folder = Path(name)
        with reporting("write", folder):
            (folder / "job.json").write_text(json.dumps(job))
            (folder / "domain.pddl").write_text(pddl.domain)
            (folder / "problem.pddl").write_text(pddl.problem)
        process = subprocess.Popen(
            [sys.executable, "-P", worker.__file__],
            cwd=folder,
            # The translator iterates over sets: a fixed hash seed gives the same plan each time.
            env=os.environ | {"PYTHONHASHSEED": "0", "TMPDIR": name},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            yield lambda: _wait(process, folder / "answer.json", deadline)
        finally:
            _stop(process)


def _wait(process: "subprocess.Popen[bytes]", answer: Path, deadline: Deadline) -> Answer:
    while not answer.exists():
        if process.poll() is not None:
            return {"outcome": "failed", "detail": f"it ended with status {process.returncode}"}
        if not deadline.remaining:
            return {"outcome": "time"}
        time.sleep(worker.POLL)
    found: Answer = json.loads(answer.read_text())
    return found


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Let the worker collect its own children first, so that none is left even as a zombie."""
    try:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=0.5)
    finally:
        if process.returncode is None or sys.platform != "win32":
            worker.kill_tree(process.pid)
        process.wait()
