"""Lay out domains of AMLGym (MIT licence) for revision_ipc.py.

pip install --no-deps amlgym==1.0.14
python benchmarks/amlgym_domains.py FOLDER

Each gets its second and third learning problem.
"""

import json
import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path

import planshape

DOMAINS = ("blocksworld", "ferry", "goldminer", "matchingbw", "npuzzle", "satellite", "visitall")
"""Half of those that are not among the competition's. The other half served to find faults."""


def main():
    source, folder = distribution("amlgym").locate_file("amlgym/benchmarks"), Path(sys.argv[1])
    index = []
    for name in DOMAINS:
        (folder / name).mkdir(parents=True, exist_ok=True)
        domain = f"{name}/domain.pddl"
        shutil.copy(source / f"domains/{name}.pddl", folder / domain)
        for number, file in enumerate(sorted(source.glob(f"problems/learning/{name}/*"))[1:3], 1):
            shutil.copy(file, folder / (problem := f"{name}/p{number}.pddl"))
            plan = planshape.compile(folder / domain, folder / problem)
            assert plan.optimal
            index.append({"domain": domain, "problem": problem, "optimal_cost": int(plan.cost)})
    (folder / "index.json").write_text(json.dumps(index))


if __name__ == "__main__":
    main()
