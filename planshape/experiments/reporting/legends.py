"""Names for variants in legends and tables, made of just the settings in which they differ."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from planshape.experiments.storage.study import StoredVariant, merged
from planshape.text import printable

T = TypeVar("T")
_BARE = ("task", "agent", "shaping")
_DIGESTS = ("world", "plan", "code", "key")


@dataclass(frozen=True)
class Line:
    """A variant, as one line in one panel."""

    panel: str
    label: str
    variant: StoredVariant


def grouped(things: Iterable[T], key: Callable[[T], Hashable]) -> dict[Any, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups


def lines_of(entries: Sequence[StoredVariant]) -> list[Line]:
    """A panel for each world, and in it a line for each way of learning."""
    variants = merged(entries)
    panels = _panels(variants)
    groups = grouped(variants, lambda each: (panels[each], each.label and _own_label(each)))
    names = dict.fromkeys(name for group in groups.values() for name in _differing(group))
    lines = []
    for group in groups.values():
        own = _differing(group) if group[0].label else ["agent", "shaping", *names]
        labels = _distinct_names(group, list(dict.fromkeys(own)), _own_label)
        lines += [Line(panels[each], labels[each], each) for each in group]
    order = {panel: place for place, panel in enumerate(dict.fromkeys(panels.values()))}
    return sorted(lines, key=lambda line: order[line.panel])


def _panels(variants: Sequence[StoredVariant]) -> dict[StoredVariant, str]:
    """Each variant's panel title: its task, and whatever tells that task's worlds apart."""
    titles: dict[StoredVariant, str] = {}
    for namesakes in grouped(variants, lambda each: each.panel or each.settings["task"]).values():
        worlds = grouped(namesakes, lambda each: (each.settings["world"], each.settings["slip"]))
        firsts = [group[0] for group in worlds.values()]
        names = [n for n in _differing(firsts) if n == "slip" or n.startswith("parameters.")]
        found = _distinct_names(firsts, names, lambda each: each.settings["task"])
        for group in worlds.values():
            titles |= {each: printable(each.panel or found[group[0]]) for each in group}
    return {each: titles[each] for each in variants}


def _differing(variants: Sequence[StoredVariant]) -> list[str]:
    """The names of the settings that differ. One that a variant lacks, such as a base, does not."""
    values = defaultdict(set)
    for variant in variants:
        for name, value in variant.settings.items():
            if value is not None and name not in _DIGESTS:
                # Each learner has its own defaults for these, so they are compared within it.
                own = name == "base" or name.startswith("set.")
                values[name, own and variant.settings["agent"]].add(value)
    return list(dict.fromkeys(name for (name, _), seen in values.items() if len(seen) > 1))


def _distinct_names(
    variants: Sequence[StoredVariant], names: list[str], head: Callable[[StoredVariant], str]
) -> dict[StoredVariant, str]:
    """For each variant: `head`, its values of `names`, and a digest if two are still alike."""
    labels = {each: [head(each), *(_phrase(each, name) for name in names)] for each in variants}
    for name in _DIGESTS:
        for twins in grouped(variants, lambda each: tuple(labels[each])).values():
            if len({each.settings[name] for each in twins}) > 1:
                for each in twins:
                    labels[each].append(f"{name} {each.settings[name][:6]}")
    return {each: printable(", ".join(filter(None, parts))) for each, parts in labels.items()}


def _phrase(variant: StoredVariant, name: str) -> str:
    value = variant.settings.get(name)
    if value is None or (name == "shaping" and variant.settings["agent"] == "asgrl"):
        return ""
    if name == "shaping" and value == "none":
        return "no shaping"
    if name == "revise":
        return "revising" if value else ""
    if name == "success_rule":
        return f"judged by {value}"
    short = name.partition(".")[2] or name.removeprefix("budget_")
    return str(value) if name in _BARE else f"{short} = {_written(value)}"


def _written(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _own_label(variant: StoredVariant) -> str:
    """The user's label, with each `{setting}` replaced by its value."""
    known = {name.rpartition(".")[2]: value for name, value in variant.settings.items()}
    known |= variant.settings
    return re.sub(r"{([\w.]+)}", lambda m: _written(known.get(m[1], m[0])), variant.label or "")
