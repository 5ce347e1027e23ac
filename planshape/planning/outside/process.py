"""Run Fast Downward, Kairos or a unified-planning engine, in a worker that ends with the call."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from planshape import limits
from planshape.errors import InputError, LimitError, PlanshapeError, require
from planshape.files import reporting
from planshape.limits import Allowance, Deadline
from planshape.options import check_choice
from planshape.pddl.model import Model
from planshape.planning.grounding.ground_task import GroundTask
from planshape.planning.grounding.instances import Instances
from planshape.planning.outside import planner_script
from planshape.planning.outside.ground_pddl import GroundPddl
from planshape.planning.outside.plain_pddl import PlainPddl
from planshape.planning.outside.planner_script import Answer
from planshape.planning.search.builtin import PlannerResult

PLANNERS = ["auto", "builtin", "fast-downward", "kairos"]
LARGEST_TOTAL = 2**29 - 1
"""Fast Downward keeps a path's cost in 30 bits, with a sign."""
LARGEST_COST = 10**7
SAFE_COST = LARGEST_TOTAL // (limits.PLAN_STEPS + 1)
"""With costs up to this, no plan within the limit on length overflows."""


def fast_downward_binary() -> Path | None:
    """Locate the binary without importing its package, which would import unified-planning."""
    spec = find_spec("up_fast_downward")
    if spec is None or spec.origin is None:
        return None
    name = "downward.exe" if sys.platform == "win32" else "downward"
    binary = Path(spec.origin).parent / "downward" / "builds" / "release" / "bin" / name
    return binary if binary.is_file() else None


def _job(planner: str) -> Answer:
    """What the worker needs to know to run this planner."""
    if planner == "fast-downward":
        if not (binary := fast_downward_binary()):
            raise InputError(
                "Fast Downward is not installed: 'pip install up-fast-downward' has it for x86-64 "
                "Linux, macOS and Windows; elsewhere use --planner builtin"
            )
        return {"binary": str(binary)}
    if planner == "kairos":
        if not find_spec("kairos"):
            require("kairos", "--planner kairos", "kairos-planner")
        return {}
    if not find_spec("unified_planning"):
        check_choice("planner", planner, PLANNERS)
    if "unified_planning" not in sys.modules:
        return {"class": None}
    # The caller may have added an engine that a fresh process would not know.
    factory = sys.modules["unified_planning"].environment.get_environment().factory
    engine = factory.engine(planner) if planner in factory.engines else None
    return {"class": engine and [engine.__module__, engine.__name__]}


class GaveUpError(LimitError):
    """An incomplete planner found no plan."""


@dataclass
class PlannerProcess:
    planner: str
    source: Model | GroundTask
    pddl: PlainPddl | GroundPddl
    process: "subprocess.Popen[bytes]"
    answer: Path
    deadline: Deadline

    def result(self, task: GroundTask) -> PlannerResult:
        """Wait for the planner's answer. It counts as a proof only if no number was rounded."""
        answer, pddl = self._wait(), self.pddl
        if answer["outcome"] == "unsolvable" and pddl.is_exact:
            return PlannerResult(None, True, self.planner)
        if "plan" not in answer:
            raise self._failure(answer)
        names = [pddl.original(action) for action in answer["plan"]]
        if stray := next((name for name in names if name not in task.by_name), None):
            raise self._failure({"outcome": "failed", "detail": f"{stray} can never apply"})
        costs = [pddl.costs.whole(task.by_name[name].cost) for name in names]
        may_have_overflowed = sum(costs) + LARGEST_COST > LARGEST_TOTAL
        if may_have_overflowed and max(costs) > SAFE_COST and self.planner != "kairos":
            with (
                suppress(LimitError),
                started(self.planner, self.source, self.deadline, largest_cost=SAFE_COST) as again,
            ):
                return again.result(task)
        is_exact = pddl.is_exact and pddl.costs.is_exact and not may_have_overflowed
        return PlannerResult(names, is_exact and answer["outcome"] == "optimal", self.planner)

    def _wait(self) -> Answer:
        while not self.answer.exists():
            if (status := self.process.poll()) is not None:
                return {"outcome": "failed", "detail": f"it ended with status {status}"}
            self.deadline.check("searching")
            time.sleep(planner_script.POLL)
        answer: Answer = json.loads(self.answer.read_text())
        return answer

    def _failure(self, answer: Answer) -> PlanshapeError:
        planner = f"planner '{self.planner}'"
        match answer["outcome"]:
            case "unknown":
                check_choice("planner", self.planner, dict.fromkeys(PLANNERS + answer["engines"]))
            case "time":
                return self.deadline.passed("searching")
            case "memory":
                limit = f"{limits.PLANNER_BYTES >> 30} GB"
                return LimitError(f"{planner} ran out of memory ({limit}); simplify the task")
            case "gave up" | "unsolvable":
                return GaveUpError(f"{planner} gave up without a proof; try --planner auto")
        return InputError(f"{planner} failed: {answer['detail']}; try --planner builtin")


@contextmanager
def started(
    planner: str,
    source: Model | GroundTask,
    deadline: Deadline,
    patience: Deadline | None = None,
    largest_cost: int = LARGEST_COST,
) -> Iterator[PlannerProcess]:
    """Context in which the planner works on a task. Leaving it ends the worker.

    Kairos stops improving a plan once its `patience` has run out.
    """
    pddl: PlainPddl | GroundPddl
    if isinstance(source, Model):
        pddl = PlainPddl(Instances(source, Allowance(deadline)), largest_cost)
    elif planner == "fast-downward" and (source.is_numeric or source.has_extra_costs):
        raise InputError("Fast Downward cannot plan with numbers that change; use --planner auto")
    else:
        pddl = GroundPddl(source, largest_cost)
    end = deadline.share(limits.SEARCH_SHARE)
    job = _job(planner) | {
        "name": planner,
        "path": [str(Path(entry).resolve()) for entry in sys.path],
        "end": time.time() + end.remaining,
        "patience": time.time() + min(end.remaining, (patience or end).remaining),
        "memory": limits.PLANNER_BYTES,
    }
    with reporting("make", "a temporary folder"):
        scratch = TemporaryDirectory(prefix="planshape-", ignore_cleanup_errors=True)
    with scratch as name:
        folder = Path(name)
        with reporting("write", folder):
            (folder / "job.json").write_text(json.dumps(job))
            (folder / "domain.pddl").write_text(pddl.domain)
            (folder / "problem.pddl").write_text(pddl.problem)
        process = subprocess.Popen(
            [sys.executable, "-P", planner_script.__file__],
            cwd=folder,
            # The translator iterates over sets: a fixed hash seed gives the same plan each time.
            env=os.environ | {"PYTHONHASHSEED": "0", "TMPDIR": name},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            yield PlannerProcess(planner, source, pddl, process, folder / "answer.json", deadline)
        finally:
            _stop(process)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """End the worker. It gets a moment to end its own children, so that no zombie is left."""
    try:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=0.5)
    finally:
        if process.returncode is None or sys.platform != "win32":
            planner_script.kill_tree(process.pid)
        process.wait()
