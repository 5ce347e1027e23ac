"""Tabulate the stored runs of crafting.py, and draw their curves for the manual.

python benchmarks/crafting.py --arm plan --seed 0 --json >> benchmarks/crafting-runs.jsonl
python benchmarks/crafting_report.py
"""

import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

RUNS = Path(__file__).with_name("crafting-runs.jsonl")
PICTURE = Path(__file__).parents[1] / "docs/craftax-curves.png"
ARMS = {
    ("plan", "craftax-survival"): ("Head start and stalls", "#0072B2"),
    ("plan", "craftax"): ("The same, recipes alone", "#56B4E9"),
    ("potential", "craftax-survival"): ("Plain potential", "#E69F00"),
    ("native", "craftax-survival"): ("The game's own reward", "#555555"),
}
MEASURES = {"score": "Crafter score", "iron_pickaxe": "Iron pickaxe, %", "diamond": "Diamond, %"}


def median_and_range(values):
    spread = f" ({min(values):.1f}–{max(values):.1f})" if len(values) > 1 else ""
    return f"{np.median(values):.1f}{spread}"


def main():
    stored = [*map(json.loads, RUNS.read_text().splitlines())]
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    panels = dict(zip(MEASURES, figure.subplots(1, len(MEASURES)), strict=True))
    print("| Arm | Seeds | Score at 2M |", " | ".join(MEASURES.values()), "|")
    print("|---" + "|--:" * (2 + len(MEASURES)) + "|")
    for arm, (name, colour) in ARMS.items():
        if not (runs := [run for run in stored if (run["arm"], run["model"]) == arm]):
            continue
        cells = [median_and_range([run[key] for run in runs]) for key in ("score_at_2m", *MEASURES)]
        print(f"| {name} | {len(runs)} |", " | ".join(cells), "|")
        millions = [point["steps"] / 1e6 for point in runs[0]["curve"]]
        for measure, panel in panels.items():
            curves = np.array([[point[measure] for point in run["curve"]] for run in runs])
            panel.plot(millions, np.median(curves, axis=0), color=colour, label=name)
            panel.fill_between(
                millions, curves.min(0), curves.max(0), color=colour, alpha=0.2, lw=0
            )
    for measure, panel in panels.items():
        panel.set(title=MEASURES[measure], xlabel="Million steps", xlim=(0, None))
        panel.spines[["top", "right"]].set_visible(False)
    legend = panels["score"].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=len(ARMS), frameon=False)
    figure.savefig(PICTURE, dpi=110)


if __name__ == "__main__":
    main()
