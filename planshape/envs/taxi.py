"""Ready-made labellers for Gymnasium's Taxi, whose model is in domains/taxi.

They read Taxi's own observation, so wrappers that change it go outside `PlanShaping`.
"""

from typing import Any

STANDS = ("red", "green", "yellow", "blue")
_ABOARD = len(STANDS)


def labeller(env: Any, observation: int, info: dict[str, Any]) -> list[str]:
    """Atoms for the bundled problem, where the stands are called `origin` and `destination`."""
    *_, passenger, destination = env.unwrapped.decode(observation)
    return _atoms(env, observation, {passenger: "origin", destination: "destination"})


def stand_labeller(env: Any, observation: int, info: dict[str, Any]) -> list[str]:
    """Atoms for `problem`, where the stands are called by their colours."""
    return _atoms(env, observation, dict(enumerate(STANDS)))


def problem(env: Any, observation: int, info: dict[str, Any]) -> str:
    """This episode's trip as a PDDL problem."""
    *_, destination = env.unwrapped.decode(observation)
    return f"""(define (problem trip) (:domain taxi)
      (:objects street {" ".join(STANDS)} - place)
      (:init {" ".join(stand_labeller(env, observation, info))})
      (:goal (passenger-at {STANDS[destination]})))"""


def _atoms(env: Any, observation: int, names: dict[int, str]) -> list[str]:
    """The taxi is in the `street` unless it is at a stand that has a name."""
    row, column, passenger, _ = env.unwrapped.decode(observation)
    stands = enumerate(env.unwrapped.locs)
    place = next((names[i] for i, cell in stands if cell == (row, column) and i in names), "street")
    whereabouts = "(aboard)" if passenger == _ABOARD else f"(passenger-at {names[passenger]})"
    return [f"(taxi-at {place})", whereabouts]
