"""The script that runs outside planners, in a process and a folder of its own.

Fast Downward's translator keeps global state, prints and exits, and is GPL-licensed: only this
process imports it. The job is in `job.json`, and the answer goes to `answer.json`. When standard
input closes, the caller has finished or died, and this process ends along with all it started.
"""

import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

Answer = dict[str, Any]

POLL = 0.005
"""Seconds between looks at a running process."""
# The first is far quicker on long, easy plans. The second, LAMA's first search, solves more.
_GREEDY = (
    "let(hff, eval_modify_costs(ff(), cost_type=one),"
    "lazy_greedy([hff], preferred=[hff], cost_type=one, max_time={seconds:.3f}))"
)
_LAMA_FIRST = (
    "let(hlm, eval_modify_costs(landmark_sum(lm_reasonable_orders_hps(lm_rhw())), cost_type=one),"
    "let(hff, eval_modify_costs(ff(), cost_type=one),"
    "lazy_greedy([hff, hlm], preferred=[hff, hlm], cost_type=one)))"
)
# unified-planning finds these in any table of costs, though ours hold only whole numbers.
_HARMLESS = {"REAL_NUMBERS_IN_ACTIONS_COST", "UNDEFINED_INITIAL_NUMERIC"}
_UNSOLVABLE, _EXHAUSTED = 11, 12
_OUT_OF_MEMORY = (22, -9)
_LONGEST_TIMEOUT = 1e7
"""Seconds that stand for no time limit."""


def kill_tree(leader: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


class _Child(subprocess.Popen[Any]):
    """A `Popen` that keeps the child in our process group, so that it cannot outlive us."""

    started: list["_Child"] = []  # noqa: RUF012

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["start_new_session"] = False
        options.setdefault("stdin", subprocess.DEVNULL)
        super().__init__(*arguments, **options)
        self.started.append(self)


def _wait_for_end_of_input() -> None:
    """Wait without reading: on Windows, loading NumPy deadlocks while a read is pending."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        with suppress(OSError):
            while True:
                _winapi.PeekNamedPipe(msvcrt.get_osfhandle(sys.stdin.fileno()))
                time.sleep(POLL)
    else:
        select.select([sys.stdin], [], [])


def _end_with_caller() -> None:
    _wait_for_end_of_input()
    # On Windows, the tree can be found only while its middle is alive.
    for child in _Child.started if sys.platform != "win32" else ():
        child.kill()
        child.wait()
    shutil.rmtree(Path.cwd(), ignore_errors=True)
    kill_tree(os.getpid())


class _Search:
    def __init__(self, binary: str, name: str, configuration: str) -> None:
        self.name = name
        self._plan, self.log = Path(f"{name}.plan"), Path(f"{name}.log")
        command = [binary, "--search", configuration, "--internal-plan-file", str(self._plan)]
        with Path("task.sas").open("rb") as task, self.log.open("wb") as log:
            self.process = _Child(command, stdin=task, stdout=log, stderr=log)
        self._reader = self.log.open(errors="replace")
        self._bound = 0

    def lower_bound(self) -> int:
        """A cost that no plan beats: the highest f-value in A*'s log."""
        layers = re.findall(r"\] f = (\d+),", self._reader.read())
        self._bound = max([self._bound, *map(int, layers)])
        return self._bound

    def result(self) -> tuple[int, list[list[str]]] | None:
        """The cost and the actions, once it has found a plan."""
        if self.process.poll() != 0:
            return None
        *steps, summary = self._plan.read_text().splitlines()
        return int(summary.split()[3]), [step.strip("()").split() for step in steps]


def _translate() -> bool:
    """Write `task.sas`. Returns whether LM-cut can handle it."""
    from fast_downward.translate import main, normalize, options, pddl_parser

    options.set_options(["domain.pddl", "problem.pddl"])
    task = pddl_parser.open()
    normalize.normalize(task)
    sas = main.pddl_to_sas(task)
    with Path("task.sas").open("w") as file:
        sas.output(file)
    return not sas.axioms and not any(each[3] for op in sas.operators for each in op.pre_post)


def _fast_downward(job: Answer) -> Answer:
    """Race A* and a greedy search. The greedy plan is taken whenever it is as cheap."""
    _limit_memory(job["memory"])
    heuristic = "lmcut()" if _translate() else "blind()"
    end = job["end"]
    patience = min(max(0, end - time.time()) / 10, 10)
    exact = _Search(job["binary"], "optimal", f"astar({heuristic})")
    quick = _Search(job["binary"], "greedy", _GREEDY.format(seconds=patience))
    best = rough = None
    while time.time() < end:
        statuses = exact.process.poll(), quick.process.poll()
        if _UNSOLVABLE in statuses or statuses[0] == _EXHAUSTED:
            return {"outcome": "unsolvable"}
        if not best and (best := exact.result()):
            # Wait a moment for the other, so that the plan does not depend on which ends first.
            end = min(end, time.time() + 0.5)
        rough = rough or quick.result()
        if rough and rough[0] <= (best[0] if best else exact.lower_bound()):
            return {"outcome": "optimal", "plan": rough[1]}
        if statuses[1] and not best and quick.name == "greedy":
            quick = _Search(job["binary"], "lama", _LAMA_FIRST)
        elif None not in statuses:
            break
        time.sleep(POLL)
    if found := best or rough:
        return {"outcome": "optimal" if best else "satisficing", "plan": found[1]}
    if quick.process.poll() is None:
        return {"outcome": "time"}
    if quick.process.returncode in _OUT_OF_MEMORY:
        return {"outcome": "memory"}
    return {"outcome": "failed", "detail": quick.log.read_text(errors="replace")[-300:]}


def _kairos(job: Answer) -> Answer:
    """Find a plan, and improve it until it is proven optimal or the job's patience ends."""
    kairos = import_module("kairos")
    problem = kairos.load_problem("problem.pddl", kairos.load_domain("domain.pddl"))
    seconds = min(max(job["end"] - time.time(), POLL), _LONGEST_TIMEOUT)
    megabytes = job["memory"] >> 20
    search = kairos.Planner().start(problem, timeout=seconds, threads=1, memory_limit_mb=megabytes)
    while search.running() and not (search.best() and time.time() > job["patience"]):
        time.sleep(POLL)
    search.stop()
    result = search.wait()
    if result.plan is None:
        outcomes = {"UNSOLVABLE": "unsolvable", "TIMEOUT": "time", "OUT_OF_MEMORY": "memory"}
        outcomes["NO_PLAN_FOUND"] = "gave up"
        return {"outcome": outcomes.get(result.status.name, "failed"), "detail": result.status.name}
    is_proven = result.stop_reason == kairos.StopReason.PROVEN_OPTIMAL
    plan = [[step.name, *step.args] for step in result.plan.steps]
    return {"outcome": "optimal" if is_proven else "satisficing", "plan": plan}


def _engine(job: Answer) -> Answer:
    from unified_planning.engines import OptimalityGuarantee
    from unified_planning.environment import get_environment
    from unified_planning.io import PDDLReader

    factory, name = get_environment().factory, job["name"]
    if job["class"] and name not in factory.engines:
        factory.add_engine(name, *job["class"])
    planners = [each for each in factory.engines if factory.engine(each).is_oneshot_planner()]
    if name not in planners:
        return {"outcome": "unknown", "engines": [each for each in planners if "[" not in each]}
    problem = PDDLReader().parse_problem("domain.pddl", "problem.pddl")
    with factory.OneshotPlanner(name=name) as engine:
        if lacking := problem.kind.features - engine.supported_kind().features - _HARMLESS:
            names = ", ".join(sorted(lacking)).lower().replace("_", " ")
            return {"outcome": "failed", "detail": f"it does not support {names}"}
        result = engine.solve(problem)
        optimal = engine.satisfies(OptimalityGuarantee.SOLVED_OPTIMALLY)
    if result.plan is None:
        outcomes = {"UNSOLVABLE_PROVEN": "unsolvable", "TIMEOUT": "time", "MEMOUT": "memory"}
        outcomes["UNSOLVABLE_INCOMPLETELY"] = "gave up"
        return {"outcome": outcomes.get(result.status.name, "failed"), "detail": result.status.name}
    steps = [[each.action.name, *map(str, each.actual_parameters)] for each in result.plan.actions]
    # Without a metric, an optimal engine reports its shortest plan as satisficing.
    optimal = result.status.name == "SOLVED_OPTIMALLY" or (optimal and not problem.quality_metrics)
    return {"outcome": "optimal" if optimal else "satisficing", "plan": steps}


def _limit_memory(size: int) -> None:
    if sys.platform == "linux":
        import resource

        limit = resource.getrlimit(resource.RLIMIT_AS)
        sizes = [each for each in (size, limit[0]) if each != resource.RLIM_INFINITY]
        resource.setrlimit(resource.RLIMIT_AS, (min(sizes), limit[1]))


def _work() -> None:
    job = json.loads(Path("job.json").read_text())
    sys.path[:] = job["path"]
    sys.setrecursionlimit(5000)
    subprocess.Popen = _Child  # type: ignore[misc]
    watchdog = threading.Thread(target=_end_with_caller)
    watchdog.start()
    try:
        answer = {"fast-downward": _fast_downward, "kairos": _kairos}.get(job["name"], _engine)(job)
    except MemoryError:
        answer = {"outcome": "memory"}
    except (Exception, SystemExit) as error:
        answer = {"outcome": "failed", "detail": f"{type(error).__name__}: {error}"[:300]}
    Path("answer.part").write_text(json.dumps(answer))
    Path("answer.part").replace("answer.json")
    watchdog.join()


if __name__ == "__main__":
    _work()
