"""Gymnasium-Robotics' large PointMaze, between its two lower corners, and a model of the route."""

from itertools import pairwise

import gymnasium as gym
import gymnasium_robotics
from gymnasium_robotics.envs.maze.maps import LARGE_MAZE

gym.register_envs(gymnasium_robotics)

ROUTE = [
    *[(7, 1), (7, 2), (6, 2), (5, 2), (5, 1), (4, 1), (3, 1), (3, 2), (3, 3), (3, 4)],
    *[(3, 5), (3, 6), (4, 6), (5, 6), (5, 7), (5, 8), (6, 8), (7, 8), (7, 9), (7, 10)],
]
DOMAIN = """(define (domain maze) (:predicates (at ?cell) (leads ?from ?to))
  (:action roll :parameters (?from ?to)
    :precondition (and (at ?from) (leads ?from ?to))
    :effect (and (not (at ?from)) (at ?to))))"""


def problem(stride=1):
    """The model knows every `stride`-th cell of the route, and the last."""
    cells = list(dict.fromkeys(f"c{row}-{column}" for row, column in [*ROUTE[::stride], ROUTE[-1]]))
    leads = " ".join(f"(leads {a} {b})" for a, b in pairwise(cells))
    objects = " ".join(f"c{row}-{column}" for row, column in ROUTE)
    return f"""(define (problem route) (:domain maze) (:objects {objects})
      (:init (at {cells[0]}) {leads}) (:goal (at {cells[-1]})))"""


def make():
    """The reward is 1 at the goal, which ends the episode, and else 0."""
    ends = {ROUTE[0]: "r", ROUTE[-1]: "g"}
    maze = [
        [ends.get((y, x), cell) for x, cell in enumerate(row)] for y, row in enumerate(LARGE_MAZE)
    ]
    return gym.make("PointMaze_Large-v3", maze_map=maze, continuing_task=False)


def labeller(env, observation, info):
    x, y = observation["achieved_goal"].tolist()
    cell = int(len(LARGE_MAZE) / 2 - y), int(x + len(LARGE_MAZE[0]) / 2)
    return ["(at c{}-{})".format(*cell)] if cell in ROUTE else []
