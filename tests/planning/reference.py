"""Random tasks that use the whole language, and a naive reading of PDDL to judge them by."""

import heapq
import random
from itertools import count, product

TYPES = {"small": ["a", "b"], "large": ["c"], "thing": ["a", "b", "c"], "absent": []}
ARITIES = {"p": 0, "q": 0, "r": 0, "s": 1, "t": 1, "u": 1, "edge": 2}
CHANGEABLE = ["p", "q", "r", "s", "t", "u"]
DERIVED = {"d": 1, "e": 0}


def spell(tree):
    return tree if isinstance(tree, str) else f"({' '.join(map(spell, tree))})"


def objects_of(kind):
    return TYPES[kind] if isinstance(kind, str) else [o for k in kind[1:] for o in TYPES[k]]


def bindings(typed, outer):
    for row in product(*map(objects_of, typed[2::3])):
        yield outer | dict(zip(typed[::3], row, strict=True))


def ground(atom, binding):
    return spell([binding.get(word, word) for word in atom])


def holds(formula, state, binding):
    match formula:
        case ("and", *parts):
            return all(holds(part, state, binding) for part in parts)
        case ("or", *parts):
            return any(holds(part, state, binding) for part in parts)
        case ("not", part):
            return not holds(part, state, binding)
        case ("imply", premise, conclusion):
            return not holds(premise, state, binding) or holds(conclusion, state, binding)
        case ("exists" | "forall" as word, typed, body):
            cases = (holds(body, state, inner) for inner in bindings(typed, binding))
            return any(cases) if word == "exists" else all(cases)
        case ("=", left, right):
            return binding.get(left, left) == binding.get(right, right)
    return ground(formula, binding) in state


def changes(effect, state, binding):
    match effect:
        case ("and", *parts):
            return [change for part in parts for change in changes(part, state, binding)]
        case ("when", condition, body):
            return changes(body, state, binding) if holds(condition, state, binding) else []
        case ("forall", typed, body):
            return [c for inner in bindings(typed, binding) for c in changes(body, state, inner)]
        case ("not", atom):
            return [(False, ground(atom, binding))]
    return [(True, ground(effect, binding))]


class RandomTask:
    """With `exotic` false, it keeps to what unified-planning reads."""

    def __init__(self, seed, exotic=True):
        self.random = random.Random(seed)
        self.kinds = ["small", "thing", "thing"]
        self.kinds += ["absent", ("either", "large", "small")] * exotic
        self.rules = self._rules() if exotic and self.random.random() < 0.5 else []
        self.readable = [*ARITIES, *(DERIVED if self.rules else ())]
        self.costly = self.random.random() < 0.4
        self.schemas = {f"act{number}": self._schema() for number in range(7)}
        atoms = [(name, *row) for name, n in ARITIES.items() for row in product("abc", repeat=n)]
        self.init = frozenset(spell(atom) for atom in atoms if self.random.random() < 0.3)
        self.goal = self._goal()

    def _atom(self, names, scope):
        name = self.random.choice(names)
        return (name, *self.random.choices([*scope * 3, *"abc"], k=(ARITIES | DERIVED)[name]))

    def _literal(self, names, scope):
        atom = self._atom(names, scope)
        return atom if self.random.random() < 0.7 else ("not", atom)

    def _formula(self, names, scope, depth=2):
        roll = self.random.random() if depth else 1
        if roll < 0.2:
            word = self.random.choice(["and", "or", "or", "imply"])
            return (word, *(self._formula(names, scope, depth - 1) for _ in range(2)))
        if roll < 0.3:
            variable = self.random.choice(["?y", "?z"])
            body = self._formula(names, [*scope, variable], depth - 1)
            typed = (variable, "-", self.random.choice(self.kinds))
            return (self.random.choice(["exists", "forall"]), typed, body)
        if roll < 0.35:
            return ("not", self._formula(names, scope, depth - 1))
        if roll < 0.38 and scope:
            return ("not", ("=", scope[0], "a"))
        return self._literal(names, scope)

    def _effect(self, scope):
        roll = self.random.random()
        if roll < 0.15:
            return ("when", self._formula(self.readable, scope), self._literal(CHANGEABLE, scope))
        if roll < 0.22 and "?w" not in scope:
            typed = ("?w", "-", self.random.choice(self.kinds))
            return ("forall", typed, self._effect([*scope, "?w"]))
        return self._literal(CHANGEABLE, scope)

    def _schema(self):
        typed = ("?x", "-", self.random.choice(self.kinds)) if self.random.random() < 0.7 else ()
        scope, some = list(typed[:1]), self.random.randint
        precondition = ("and", *(self._formula(self.readable, scope) for _ in range(some(0, 2))))
        return (
            typed,
            precondition,
            ("and", *(self._effect(scope) for _ in range(some(1, 2)))),
            some(0, 3),
        )

    def _rules(self):
        """`d` is recursive, and `e` may negate it."""
        typed = ("?x", "-", "thing")
        step = ("and", ("edge", "?x", "?y"), ("d", "?y"), self._formula(CHANGEABLE, ["?y"], 1))
        return [
            ("d", typed, self._formula(CHANGEABLE, ["?x"])),
            ("d", typed, ("exists", ("?y", "-", "thing"), step)),
            ("e", (), self._formula(["d", "d", "p", "s"], [])),
        ]

    def _goal(self):
        """Mostly conditions that hold at the end of a random walk, so most tasks have plans."""
        state = self.init
        for _ in range(12):
            state = self.random.choice([state, *(after for _, after, _ in self.moves(state))])
        last, first = self.closed(state), self.closed(self.init)
        options = [self._formula(self.readable, []) for _ in range(60)]
        changed = [each for each in options if holds(each, last, {}) and not holds(each, first, {})]
        return ("and", *changed[:6], *options[: self.random.random() < 0.3])

    def closed(self, state):
        state = set(state)
        for name, typed, body in [rule for _ in "abc" for rule in self.rules[:2]] + self.rules[2:]:
            for binding in bindings(typed, {}):
                if holds(body, state, binding):
                    state.add(ground((name, *typed[::3]), binding))
        return state

    def is_goal(self, state):
        return holds(self.goal, self.closed(state), {})

    def moves(self, state):
        closed = self.closed(state)
        for name, (typed, precondition, effect, cost) in self.schemas.items():
            for binding in bindings(typed, {}):
                if holds(precondition, closed, binding):
                    made = changes(effect, closed, binding)
                    after = state - {a for add, a in made if not add} | {
                        a for add, a in made if add
                    }
                    yield ground((name, *typed[::3]), binding), after, cost if self.costly else 1

    def states_of(self, plan):
        """Raises KeyError at a step that does not apply."""
        states = [self.init]
        for step in plan:
            states.append({name: after for name, after, _ in self.moves(states[-1])}[step])
        return states

    def cheapest(self, start=None, unit=False, allowed=lambda state: True):
        """The cost of the cheapest way to the goal through allowed states, or None."""
        order = count()
        queue, seen = [(0, 0, self.init if start is None else start)], set()
        while queue:
            spent, _, state = heapq.heappop(queue)
            if state not in seen and allowed(state):
                seen.add(state)
                if self.is_goal(state):
                    return spent
                for _, after, cost in self.moves(state):
                    heapq.heappush(queue, (spent + (1 if unit else cost), next(order), after))
        return None

    @property
    def pddl(self):
        arities = ARITIES | (DERIVED if self.rules else {})
        declared = [
            (name, *["?a", "?b"][:n], *["-", "thing"][: 2 * n]) for name, n in arities.items()
        ]
        actions = [
            (":action", name, ":parameters", typed, ":precondition", precondition, ":effect",
             (*effect, *[("increase (total-cost)", str(cost))] * self.costly))
            for name, (typed, precondition, effect, cost) in self.schemas.items()
        ]  # fmt: skip
        domain = [
            "define (domain random) (:requirements :adl :action-costs)",
            "(:types small large absent - thing thing) (:constants a b - small c - large)",
            (":predicates", *declared),
            "(:functions (total-cost))" * self.costly,
            *((":derived", (name, *typed), body) for name, typed, body in self.rules),
            *actions,
        ]
        problem = [
            "define (problem random) (:domain random)",
            (":init", *sorted(self.init), "(= (total-cost) 0)" * self.costly),
            (":goal", self.goal),
            "(:metric minimize (total-cost))" * self.costly,
        ]
        return spell(domain), spell(problem)


def linearisation(subgoals, generator):
    """The actions, in a random order that the graph allows."""
    done = {}
    while len(done) < len(subgoals):
        ready = [s for s in subgoals if s.id not in done and all(n in done for n in s.after)]
        chosen = generator.choice(ready)
        done[chosen.id] = chosen.action
    return list(done.values())
