"""Walking deterministic worlds, for the tests of worlds and tasks."""

MOVES = "UDLR"


def walk(world, moves):
    """Each (state, reward, terminated) along `moves`, written as U, D, L and R."""
    (state,) = world.starts()
    steps = []
    for move in moves:
        ((_, state, reward, terminated),) = world.outcomes(state, MOVES.index(move))
        steps.append((state, reward, terminated))
    return steps


def shortest(world, wanted=lambda state, reward: reward > 0):
    """The fewest moves to a step that is `wanted`, by breadth-first search."""
    routes = dict.fromkeys(world.starts(), "")
    queue = list(routes)
    for state in queue:
        for action, move in enumerate(MOVES):
            ((_, after, reward, terminated),) = world.outcomes(state, action)
            if wanted(after, reward):
                return routes[state] + move
            if not terminated and after not in routes:
                routes[after] = routes[state] + move
                queue.append(after)
    return None


def tracked_steps(task, moves):
    """The plan's step at reset and after each move."""
    world, tracker = task.open(0), task.plan.tracker()
    first = tracker.reset(world.atoms(*world.starts()))
    return [first] + [tracker.update(world.atoms(state)) for state, _, _ in walk(world, moves)]
