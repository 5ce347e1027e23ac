"""Choose the actions that a tracker recognises by a resource's total, and what they wait for."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from operator import or_

from planshape.bitsets import close_and_reduce
from planshape.pddl.numeric import Fluent, Number
from planshape.planning.deordering.bounds import Amounts, Rises, Signed
from planshape.planning.deordering.resources import Resources
from planshape.planning.deordering.trace import TracedAction


class Gathering:
    """The gatherers: the actions that supply a resource, less those with `other_evidence`.

    Actions with the same effect on the gathered resources are of one kind. A tracker cannot tell
    them apart, so it credits them in the plan's order.
    """

    def __init__(
        self, actions: Sequence[TracedAction], resources: Resources, other_evidence: Container[int]
    ) -> None:
        ranks = _ranks(actions, resources)
        self.totals: dict[int, tuple[Fluent, Number]] = {
            number: min(totals.items(), key=lambda pair: ranks[pair[0]])
            for number, totals in sorted(resources.targets.items())
            if number not in other_evidence
        }
        """The total that shows each gatherer to be done."""
        gathered = sorted({fluent for fluent, _ in self.totals.values()})
        self._stocks = {fluent: resources.stocks[Signed(fluent)] for fluent in gathered}
        self._gatherers = dict.fromkeys(gathered, 0)
        self.alike: dict[int, int] = {}
        """For each gatherer, the earlier ones of its kind."""
        kinds: dict[int, object] = {}
        members: defaultdict[object, int] = defaultdict(int)
        for number, (fluent, _) in self.totals.items():
            changes = actions[number].changes.items()
            kinds[number] = kind = frozenset(each for each in changes if each[0] in self._stocks)
            self.alike[number] = members[kind]
            members[kind] |= 1 << number
            self._gatherers[fluent] |= 1 << number
        self.mixed = {
            fluent
            for fluent, stock in self._stocks.items()
            if len({*map(kinds.get, stock.producers)}) > 1
        }
        """The resources that come from several kinds of action, as money may."""

    def consumes(self) -> dict[int, Amounts]:
        amounts: dict[int, Amounts] = {}
        for fluent, stock in self._stocks.items():
            for number, use in stock.uses.items():
                amounts[number] = (*amounts.get(number, ()), (fluent, use))
        return amounts

    def raises(self) -> dict[int, Rises]:
        """What each action adds to the totals. A tracker needs this only if some are `mixed`."""
        rises: dict[int, Rises] = {}
        for fluent, stock in self._stocks.items() if self.mixed else ():
            for place, number in enumerate(stock.producers):
                rise = fluent, stock.totals[place], stock.totals[place + 1]
                rises[number] = (*rises.get(number, ()), rise)
        return rises

    def for_tracker(
        self, awaited: Sequence[int], implied: Sequence[int]
    ) -> tuple[list[tuple[int, ...]], list[int]]:
        """Add resources to the predecessors that are `awaited` by a tracker, and to those implied.

        An action waits only for the amount that it and its own predecessors need, not for what
        its rivals do, and for no one source of a mixed resource. A gatherer waits only for what it
        implies: a total counts however it was reached.
        """
        single = [each for each in self._stocks.items() if each[0] not in self.mixed]
        ancestors: list[int] = []
        spent: list[int] = []  # For each action, the gathering that it has certainly used up.
        for number, before in enumerate(awaited):
            before = self.alike.get(number, before) | implied[number]
            gone, earlier = self.alike.get(number, 0), 0
            stocks = [each for each in single if number in each[1].needs]
            while True:  # More predecessors consume more, which may take more gathering.
                while rest := before & ~earlier:
                    latest = rest.bit_length() - 1
                    earlier |= ancestors[latest] | 1 << latest
                    gone |= spent[latest]
                for fluent, stock in stocks:
                    serving = stock.serving(number, earlier) & self._gatherers[fluent]
                    before |= serving
                    gone |= serving if number in stock.uses else 0
                if not before & ~earlier:
                    break
            ancestors.append(earlier)
            spent.append(gone)
        return close_and_reduce(ancestors)[1], list(map(or_, implied, spent))


def _ranks(
    actions: Sequence[TracedAction], resources: Resources
) -> dict[Fluent, tuple[int, int, Fluent]]:
    """Which of several products names an action: the one with the fewest sources, as a by-product
    does not say which of them ran, and then the one that is needed most often."""
    needed = Counter(fluent for totals in resources.targets.values() for fluent in totals)
    ranks = {}
    for fluent, times in needed.items():
        producers = (actions[each] for each in resources.stocks[Signed(fluent)].producers)
        ranks[fluent] = len({(*each.changes.items(),) for each in producers}), -times, fluent
    return ranks
