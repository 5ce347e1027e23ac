"""Random tech trees, as (domain, problem), with the options that users' models have."""

import random


def tech_tree(seed, items=30, wanted=3, choices=0, cap=None, places=0, better_tools=0, energy=None):
    """Items share ingredients, come in batches, and may need a tool that is made of earlier items.

    `choices` items have a second recipe, and `better_tools` tools speed a raw item's gathering.
    """
    dice, raw = random.Random(seed), max(2, items // 5)
    tools, actions = [], []

    def action(name, uses, makes, needs=()):
        conditions = [f"(>= ({item}) {n})" for item, n in uses.items()] + [*needs]
        effects = [f"(decrease ({item}) {n})" for item, n in uses.items()] + [makes]
        if energy:
            conditions.append("(> (energy) 0)")
            effects.append("(decrease (energy) 1)")
        if places:
            conditions.append(f"(at p{dice.randrange(places)})")
        actions.append(
            f"(:action {name} :precondition (and {' '.join(conditions)})"
            f" :effect (and {' '.join(effects)}))"
        )

    def ingredients(before):
        nearby = range(max(0, before - 12), before)
        chosen = dice.sample(nearby, min(len(nearby), dice.choice([1, 2, 2, 3])))
        return {f"i{number}": dice.choice([1, 1, 2, 3]) for number in chosen}

    def recipe(name, number, batch, needs):
        room = [f"(<= (+ (i{number}) {batch}) {cap})"] if cap else []
        uses = ingredients(number) if number >= raw else {}
        action(name, uses, f"(increase (i{number}) {batch})", needs + room)

    def tool(before):
        tools.append(f"(t{len(tools)})")
        action(f"build-t{len(tools) - 1}", ingredients(before), tools[-1])
        return tools[-1]

    for number in range(items):
        needs = [dice.choice(tools)] if tools and dice.random() < 0.4 else []
        recipe(f"make-i{number}", number, dice.choice([1, 1, 2, 4]), needs)
        if number >= raw - 1 and dice.random() < 0.2:
            tool(number + 1)
    for number in dice.sample(range(raw, items), choices):
        recipe(f"also-i{number}", number, dice.choice([1, 2, 3]), [])
    for count in range(better_tools):
        recipe(f"fast-{count}", dice.randrange(raw), 5, [tool(raw + 3)])
    if energy:
        actions.append(f"(:action rest :effect (assign (energy) {energy}))")
    actions.append(
        "(:action go :parameters (?a ?b) :precondition (at ?a) :effect (and (not (at ?a)) (at ?b)))"
    )
    names = [f"(i{number})" for number in range(items)]
    return (
        f"(define (domain tree) (:constants {' '.join(f'p{n}' for n in range(places))})"
        f" (:predicates (at ?p) {' '.join(tools)}) (:functions (energy) {' '.join(names)})"
        f" {' '.join(actions)})",
        f"(define (problem tree) (:domain tree) (:init {'(at p0)' if places else ''}"
        f" (= (energy) {energy or 0}) {' '.join(f'(= {name} 0)' for name in names)})"
        f" (:goal (and (>= {names[-1]} {wanted}) (>= {names[-2]} 1))))",
    )
