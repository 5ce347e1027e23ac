"""Tasks of any size, as (domain, problem)."""


def _task(predicates, actions, objects, init, goal):
    return (
        f"(define (domain long) (:predicates {predicates}) {actions})",
        f"(define (problem long) (:domain long) (:objects {' '.join(objects)})"
        f" (:init {' '.join(init)}) (:goal (and {' '.join(goal)})))",
    )


def corridor(steps, leaving="(not (at ?a))"):
    """One way, of `steps` steps. With no effect of `leaving`, every old step applies again."""
    return _task(
        "(at ?a) (next ?a ?b)",
        "(:action walk :parameters (?a ?b) :precondition (and (at ?a) (next ?a ?b))"
        f" :effect (and {leaving} (at ?b)))",
        [f"c{n}" for n in range(steps + 1)],
        ["(at c0)", *(f"(next c{n} c{n + 1})" for n in range(steps))],
        [f"(at c{steps})"],
    )


def switches(count):
    """`count` steps, in any order."""
    names = [f"s{n}" for n in range(count)]
    action = "(:action press :parameters (?s) :effect (on ?s))"
    return _task("(on ?s)", action, names, [], [f"(on {name})" for name in names])


def hanoi(discs, pegs=3):
    """With three pegs, 2**discs - 1 steps, which meet the same few conditions again and again."""
    tower, rods = [f"d{n}" for n in range(discs)], [f"p{n}" for n in range(pegs)]
    stacked = [f"(on d{n} d{n + 1})" for n in range(discs - 1)]
    smaller = [f"(smaller {a} {b})" for n, a in enumerate(tower) for b in tower[n + 1 :] + rods]
    return _task(
        "(on ?a ?b) (clear ?a) (smaller ?a ?b)",
        "(:action move :parameters (?d ?from ?to)"
        " :precondition (and (on ?d ?from) (clear ?d) (clear ?to) (smaller ?d ?to))"
        " :effect (and (on ?d ?to) (clear ?from) (not (on ?d ?from)) (not (clear ?to))))",
        tower + rods,
        [*stacked, *smaller, f"(on {tower[-1]} p0)", *(f"(clear {x})" for x in ["d0", *rods[1:]])],
        [*stacked, f"(on {tower[-1]} {rods[-1]})"],
    )


def gripper(balls):
    """Any plan is easy to find, and symmetry makes the best one hard to prove."""
    names = [f"b{n}" for n in range(balls)]
    return _task(
        "(here ?r) (room ?r) (at ?b ?r) (free ?h) (holds ?h ?b)",
        "(:action go :parameters (?a ?b) :precondition (and (here ?a) (room ?b))"
        " :effect (and (not (here ?a)) (here ?b)))"
        "(:action pick :parameters (?b ?r ?h) :precondition (and (here ?r) (at ?b ?r) (free ?h))"
        " :effect (and (holds ?h ?b) (not (at ?b ?r)) (not (free ?h))))"
        "(:action drop :parameters (?b ?r ?h) :precondition (and (here ?r) (holds ?h ?b))"
        " :effect (and (not (holds ?h ?b)) (at ?b ?r) (free ?h)))",
        [*names, "east", "west", "left", "right"],
        ["(here east) (room east) (room west) (free left) (free right)"]
        + [f"(at {name} east)" for name in names],
        [f"(at {name} west)" for name in names],
    )
