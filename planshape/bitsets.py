"""Sets of small numbers, held in Python's integers."""

from collections.abc import Iterable, Iterator, Sequence


def mask_of(numbers: Iterable[int]) -> int:
    mask = 0
    for number in numbers:
        mask |= 1 << number
    return mask


def members(mask: int) -> Iterator[int]:
    """The numbers in the set, from the highest down."""
    while mask:
        number = mask.bit_length() - 1
        yield number
        mask ^= 1 << number


def close_and_reduce(before: Sequence[int]) -> tuple[list[int], list[tuple[int, ...]]]:
    """Each node's ancestors and its immediate predecessors, in a topologically numbered graph."""
    ancestors: list[int] = []
    parents = []
    for remaining in before:
        covered, direct = 0, []
        while remaining:
            latest = remaining.bit_length() - 1
            direct.append(latest)
            covered |= ancestors[latest] | 1 << latest
            remaining &= ~covered
        ancestors.append(covered)
        parents.append(tuple(reversed(direct)))
    return ancestors, parents
