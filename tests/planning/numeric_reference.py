"""Random numeric tasks, and a naive reading of PDDL 2.1 to judge them by."""

import heapq
import operator
import random
from fractions import Fraction
from itertools import count

from planning.reference import spell

FLUENTS, ATOMS = ["x", "y", "z"], ["p", "q"]
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
RELATIONS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge}
RELATIONS[">"] = operator.gt
UPDATES = dict(zip(["increase", "decrease", "scale-up", "scale-down"], "+-*/", strict=True))


def value(expression, state):
    """None is undefined."""
    if isinstance(expression, str):
        return Fraction(expression)
    if len(expression) == 1:
        return state.get(expression[0])
    return combined(expression[0], *(value(each, state) for each in expression[1:]))


def combined(name, left, right):
    is_undefined = left is None or right is None or (name == "/" and right == 0)
    return None if is_undefined else OPERATIONS[name](left, right)


def truth(formula, state):
    """True, False, or None if an undefined value leaves it open."""
    match formula:
        case ("and" | "or" as word, *parts):
            found, decisive = {truth(part, state) for part in parts}, word == "or"
            return decisive if decisive in found else None if None in found else not decisive
        case ("not", part):
            return {True: False, False: True, None: None}[truth(part, state)]
        case (relation, left, right):
            sides = value(left, state), value(right, state)
            return None if None in sides else RELATIONS[relation](*sides)
    return state[formula[0]]


def successor(effects, state):
    """None if an update is undefined, or two clash."""
    fired = [e[2] if e[0] == "when" else e for e in effects if e[0] != "when" or truth(e[1], state)]
    after = state | {each[1][0]: False for each in fired if each[0] == "not"}
    after |= {each[0]: True for each in fired if len(each) == 1}
    for name in FLUENTS:
        own = [each for each in fired if len(each) == 3 and each[1] == (name,)]
        kinds = {"+" if word.endswith("crease") else word[:5] for word, _, _ in own}
        if len(kinds) > 1 or (kinds == {"assig"} and len(set(own)) > 1):
            return None
        for word, _, amount in own:
            new = value(amount, state)
            after[name] = new if word == "assign" else combined(UPDATES[word], after.get(name), new)
            if after[name] is None:
                return None
    return after


class RandomNumericTask:
    """With `counting`, amounts are constants and conditions linear, as in crafting models."""

    def __init__(self, seed, counting):
        self.random, self.counting = random.Random(seed), counting
        self.init = {name: self.random.random() < 0.3 for name in ATOMS}
        self.init |= {name: Fraction(self._number()) for name in FLUENTS}
        if not counting and self.random.random() < 0.3:
            del self.init["z"]
        self.actions = {f"(act{number})": self._action() for number in range(6)}
        states = [self.init]
        for _ in range(8):
            states.append(
                self.random.choice([states[-1], *(s for _, s, _ in self.moves(states[-1]))])
            )
        options = [self._condition() for _ in range(40)]
        changed = [
            each for each in options if truth(each, states[-1]) and not truth(each, self.init)
        ]
        # Reading every fluent keeps all of them in the state, as the reference does.
        reads = ("or", *((">", (name,), "0") for name in FLUENTS), ("and",))
        self.goal = ("and", reads, *changed[:4], *options[: self.random.random() < 0.3])

    def _number(self):
        return self.random.choice(["0", "1", "1", "2", "3", "5", "0.5", "0.1", "-1"])

    def _expression(self, depth=1):
        roll = self.random.random()
        if roll < 0.3 and depth:
            name = self.random.choice("+-" if self.counting else "+-*/")
            return name, (self.random.choice(FLUENTS),), self._expression(depth - 1)
        return (self.random.choice(FLUENTS),) if roll < 0.9 else self._number()

    def _condition(self, depth=1):
        roll = self.random.random()
        if roll < 0.1 and depth:
            return "or", self._condition(0), self._condition(0)
        if roll < 0.2 and depth:
            return "not", self._condition(0)
        if roll < 0.45:
            return (self.random.choice(ATOMS),)
        return self.random.choice([*RELATIONS, ">=", ">="]), self._expression(), self._number()

    def _effect(self, depth=1):
        roll, atom = self.random.random(), (self.random.choice(ATOMS),)
        if roll < 0.15 and depth:
            return "when", self._condition(0), self._effect(0)
        if roll < 0.4:
            return atom if roll < 0.32 else ("not", atom)
        words = ["increase", "increase", "increase", "decrease", "decrease", "assign"]
        word = self.random.choice(words if self.counting else [*words, "scale-up", "scale-down"])
        is_constant = self.counting or word == "assign" or self.random.random() < 0.6
        amount = self._number() if is_constant else self._expression()
        return word, (self.random.choice(FLUENTS),), amount

    def _action(self):
        some = self.random.randint
        effects = [self._effect() for _ in range(some(1, 3))]
        conditions = [self._condition() for _ in range(some(0, 2))]
        conditions += [
            (">=", *each[1:]) for each in effects if each[0] == "decrease" and some(0, 2)
        ]
        return ("and", *conditions), effects, some(1, 3)

    def moves(self, state):
        for name, (precondition, effects, cost) in self.actions.items():
            if truth(precondition, state) and (after := successor(effects, state)):
                yield name, after, cost

    def is_plan(self, names):
        state = self.init
        for name in names:
            state = {each: after for each, after, _ in self.moves(state)}[name]
        return bool(truth(self.goal, state))

    def cheapest(self, states=1500):
        """The best plan's cost, None if there is no plan, or "unknown" past this many states."""
        order, seen = count(), set()
        queue = [(0, next(order), self.init)]
        while queue and len(seen) < states:
            spent, _, state = heapq.heappop(queue)
            if (key := frozenset(state.items())) not in seen:
                seen.add(key)
                if truth(self.goal, state):
                    return spent
                for _, after, cost in self.moves(state):
                    if any(max(map(abs, n.as_integer_ratio())) > 10**50 for n in after.values()):
                        return "unknown"
                    heapq.heappush(queue, (spent + cost, next(order), after))
        return "unknown" if queue else None

    @property
    def pddl(self):
        actions = [
            (":action", name[1:-1], ":precondition", precondition,
             ":effect", ("and", *effects, f"(increase (effort) {cost})"))
            for name, (precondition, effects, cost) in self.actions.items()
        ]  # fmt: skip
        facts = [f"({name})" for name in ATOMS if self.init[name]]
        facts += [f"(= ({name}) {float(self.init[name])})" for name in FLUENTS if name in self.init]
        domain = "define (domain random) (:predicates (p) (q)) (:functions (x) (y) (z) (effort))"
        problem = "define (problem random) (:domain random) (:metric minimize (effort))"
        return spell([domain, *actions]), spell([problem, (":init", *facts), (":goal", self.goal)])
