"""Random numeric tasks, with a naive interpreter to judge plans by."""

import operator
import random
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from planning.reference import spell

OPERATORS = {
    "+": operator.add, "-": operator.sub, "*": operator.mul,
    "<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt,
}  # fmt: skip
UPDATES = {
    "increase": operator.add, "decrease": operator.sub, "scale-up": operator.mul,
    "assign": lambda old, new: new,
}  # fmt: skip

CRAFTER = (
    """(define (domain crafter)
  (:predicates (table) (furnace) (wood-pickaxe) (stone-pickaxe) (iron-pickaxe))
  (:functions (wood) (stone) (coal) (iron))
  (:action chop :effect (increase (wood) 1))
  (:action mine-stone :precondition (wood-pickaxe) :effect (increase (stone) 1))
  (:action mine-coal :precondition (wood-pickaxe) :effect (increase (coal) 1))
  (:action mine-iron :precondition (stone-pickaxe) :effect (increase (iron) 1))
  (:action place-table :precondition (>= (wood) 2) :effect (and (table) (decrease (wood) 2)))
  (:action place-furnace :precondition (>= (stone) 4) :effect (and (furnace) (decrease (stone) 4)))
  (:action make-wood-pickaxe :precondition (and (table) (>= (wood) 1))
    :effect (and (wood-pickaxe) (decrease (wood) 1)))
  (:action make-stone-pickaxe :precondition (and (table) (>= (wood) 1) (>= (stone) 1))
    :effect (and (stone-pickaxe) (decrease (wood) 1) (decrease (stone) 1)))
  (:action make-iron-pickaxe
    :precondition (and (table) (furnace) (>= (wood) 1) (>= (coal) 1) (>= (iron) 1))
    :effect (and (iron-pickaxe) (decrease (wood) 1) (decrease (coal) 1) (decrease (iron) 1))))""",
    """(define (problem iron) (:domain crafter)
  (:init (= (wood) 0) (= (stone) 0) (= (coal) 0) (= (iron) 0)) (:goal (iron-pickaxe)))""",
)


def value(tree, state):
    match tree:
        case str():
            return Fraction(tree)
        case (name,) if name != "and":
            return state[name]
        case ("and", *parts):
            return all(value(part, state) for part in parts)
        case ("or", *parts):
            return any(value(part, state) for part in parts)
        case ("not", part):
            return not value(part, state)
    return reduce(OPERATORS[tree[0]], (value(part, state) for part in tree[1:]))


class NumericTask(NamedTuple):
    """A state maps each name to a truth or a number. An action is a condition and effects."""

    start: dict
    actions: dict
    goal: tuple

    def after(self, state, name):
        """None if the action does not apply."""
        precondition, effects = self.actions[name.strip("()")]
        if not value(precondition, state):
            return None
        result = dict(state)
        for effect in effects:
            if effect[0] == "when" and not value(effect[1], state):
                continue
            match effect[2] if effect[0] == "when" else effect:
                case (atom,):
                    result[atom] = True
                case ("not", (atom,)):
                    result[atom] = False
                case (update, (fluent,), amount):
                    result[fluent] = UPDATES[update](result[fluent], value(amount, state))
        return result

    def moves(self, state):
        results = ((f"({name})", self.after(state, name)) for name in self.actions)
        return [(name, after) for name, after in results if after]

    def states_of(self, plan):
        states = [self.start]
        for name in plan:
            states.append(self.after(states[-1], name))
            assert states[-1], f"{name} does not apply in {plan}"
        return states

    def valid_order(self, plan, generator):
        """The plan's actions in a random order that applies, or None if it gets stuck."""
        state, left, order = self.start, list(plan), []
        while options := sorted(name for name in set(left) if self.after(state, name)):
            order.append(generator.choice(options))
            left.remove(order[-1])
            state = self.after(state, order[-1])
        return None if left or not value(self.goal, state) else order

    @property
    def pddl(self):
        atoms = [name for name, each in self.start.items() if isinstance(each, bool)]
        numbers = [name for name in self.start if name not in atoms]
        domain = [
            "define (domain random) (:requirements :adl :numeric-fluents)",
            (":predicates", "(unused)", *zip(atoms)),
            (":functions", *zip(numbers)),
            *(
                (":action", name, ":parameters () :precondition", needs, ":effect", ("and", *made))
                for name, (needs, made) in self.actions.items()
            ),
        ]
        init = [(name,) for name in atoms if self.start[name]]
        init += [("=", (name,), str(self.start[name])) for name in numbers]
        problem = ["define (problem p) (:domain random)", (":init", *init), (":goal", self.goal)]
        return spell(domain), spell(problem)


def label_of(state):
    return {f"({name})": each for name, each in state.items()}


def crafting(seed, items=6, capacity=None, everything=False):
    """A tech tree. Items are gathered or made from earlier ones, and some are lasting tools."""
    generator = random.Random(seed)
    start, actions, tools, goods = {}, {}, [], []
    for number in range(items):
        name = f"item{number}"
        inputs = generator.sample(goods, min(len(goods), generator.choice([0, 1, 1, 2, 2])))
        needs, effects = [], []
        for each in inputs:
            amount, spare = generator.randint(1, 3), generator.choice([0, 0, 0, 1])
            needs.append((">=", (each,), str(amount + spare)))
            effects.append(("decrease", (each,), str(amount)))
        needs += generator.sample(tools, bool(tools) and generator.random() < 0.6)
        roll = generator.random() if inputs else 1
        if roll < 0.3:
            start[name] = False
            tools.append(effects.append((name,)) or (name,))
        else:
            start[name] = generator.choice([0, 0, 0, 1]) if roll > 0.4 else 0
            effects.append(("increase", (name,), str(generator.choice([1, 1, 2, 4]))))
            needs += [("<", (name,), str(capacity))] if capacity else []
            goods.append(name) if roll > 0.4 else tools.append((">=", (name,), "1"))
        actions[f"make-{name}"] = ("and", *needs), effects
    wanted = goods[-1:] if everything else generator.sample(goods, min(len(goods), 2))
    goal = [(">=", (name,), str(generator.randint(1, 3))) for name in wanted]
    return NumericTask(start, actions, ("and", *(tools if everything else tools[-2:]), *goal))


def trading(seed):
    """A crafting task with by-products, second recipes and chests, and a plan with no waste.

    Each good has a limited supply from every source, so that the plan must use several.
    """
    generator = random.Random(seed)
    choice, some = generator.choice, generator.randint
    goods = ["wood", "ore", "plank", "money"]
    start, actions = {name: choice([0, 0, 1]) for name in goods}, {}
    for number, product in enumerate([*goods, *generator.choices(goods, k=4)]):
        cheaper = goods[: goods.index(product)]
        inputs = generator.sample(cheaper, some(0, min(2, len(cheaper))))
        costs = [(name, str(some(1, 2))) for name in inputs] + [(f"supply{number}", "1")]
        start[f"supply{number}"] = some(1, 4)
        needs = [(">=", (name,), amount) for name, amount in costs]
        effects = [("decrease", (name,), amount) for name, amount in costs]
        products = {product, choice([product, product, *goods])} - {*inputs}
        effects += [
            ("increase", (name,), choice(["1", "1", "2", "3", "1.5"])) for name in sorted(products)
        ]
        if generator.random() < 0.2:
            start[f"opened{number}"] = False
            needs.append(("not", (f"opened{number}",)))
            effects.append((f"opened{number}",))
        actions[f"act{number}"] = ("and", *needs), effects
    task, state, plan = NumericTask(start, actions, ("and",)), start, []
    while len(plan) < 12 and (moves := task.moves(state)):
        name, state = choice(moves)
        plan.append(name)
    goal = [(">=", (name,), str(float(state[name]))) for name in goods]
    goal += [(name,) for name, each in state.items() if each is True]
    return task._replace(goal=("and", *goal)), plan


def anything(seed):
    """A task that uses all of the numeric language, and a wandering plan for it."""
    generator = random.Random(seed)
    choice, some = generator.choice, generator.randint
    wild = choice([0, 0.1, 0.4])
    start = {name: some(0, 3) for name in "wxyz"} | {name: choice([True, False]) for name in "pqr"}

    def number():
        return choice(["1", "1", "2", "3", "0.5"])

    def literal():
        atom = (choice("pqr"),)
        return choice([atom, atom, ("not", atom)])

    def comparison():
        x, y = (choice("wxyz"),), (choice("wxyz"),)
        if generator.random() < wild:
            left = (choice("+-*"), x, y) if some(0, 1) else x
            test = choice(["<", "<=", "=", ">=", ">"]), left, number()
            return choice([test, test, ("not", test), ("or", test, literal())])
        return choice([">=", ">=", ">"]), x, number()

    def action():
        needs = [choice([comparison, comparison, literal])() for _ in range(some(0, 2))]
        effects = [literal()] if some(0, 1) else []
        for name in generator.sample("wxyz", some(0, 2)):
            update = choice(["increase", "increase", "decrease"]), (name,), number()
            if update[0] == "increase" and not some(0, 3):
                needs.append(("<=", choice([(name,), ("+", ("w",), (name,))]), str(some(3, 6))))
            if generator.random() < wild:
                other = choice([*UPDATES]), (name,), choice([number(), (choice("wxyz"),)])
                update = choice([other, ("when", comparison(), update)])
            effects.append(update)
        return ("and", *needs), effects

    task = NumericTask(start, {f"act{each}": action() for each in range(8)}, ("and",))
    state, plan = start, []
    while len(plan) < 14 and (moves := task.moves(state)):
        name, state = choice(moves)
        plan.append(name)
    tests = [choice([comparison, comparison, literal])() for _ in range(30)]
    tests += [(">=", (name,), str(state[name] // 1)) for name in generator.sample("wxyz", 2)]
    goal = [each for each in tests if value(each, state) and not value(each, start)][-4:]
    return task._replace(
        goal=("and", *goal, *[each for each in tests if value(each, state)][:1])
    ), plan
