"""Small domains for revision's tests, and a way to tell a reviser what happened."""

import re
from itertools import pairwise

import planshape
from planshape.experiments.execution.one_run import train_one
from planshape.learning.settings import Settings
from planshape.revision.confirmation import PlannedAction
from planshape.revision.record import TrainingTime
from planshape.revision.reviser import Experience, Reviser

CASTLE = """(define (domain castle) (:types room key gem)
  (:predicates (at ?r - room) (road ?a ?b - room) (gate ?a ?b - room ?k - key)
    (key-at ?k - key ?r - room) (holding ?k - key) (gem-in ?g - gem ?r - room) (has ?g - gem))
  (:action walk :parameters (?a ?b - room)
    :precondition (and (at ?a) (road ?a ?b)) :effect (and (at ?b) (not (at ?a))))
  (:action pass :parameters (?a ?b - room ?k - key)
    :precondition (and (at ?a) (gate ?a ?b ?k) (holding ?k)) :effect (and (at ?b) (not (at ?a))))
  (:action pick :parameters (?k - key ?r - room)
    :precondition (and (at ?r) (key-at ?k ?r)) :effect (and (holding ?k) (not (key-at ?k ?r))))
  (:action mine :parameters (?g - gem ?r - room)
    :precondition (and (at ?r) (gem-in ?g ?r)) :effect (has ?g)))"""


def roads(*pairs):
    return " ".join(f"(road {a} {b}) (road {b} {a})" for a, b in pairs)


def castle(init, goal="(at e)", objects="a b c d e - room k - key ruby opal - gem"):
    sections = f"(:objects {objects})\n(:init (at a) {init})\n(:goal {goal})"
    return f"(define (problem p) (:domain castle) {sections})"


def train(task, agent="explorer", seed=0, tables=None, **settings):
    settings = {"revise": True, "regret": False, **settings}
    return train_one(task, Settings(agent, **settings), seed, tables=tables)


def changes(revised):
    return {(change.kind, change.atom) for change in revised.changes}


class Diary:
    """Feeds a reviser episodes, each a list of labels, each a string of atoms."""

    def __init__(self, domain, problem):
        self.labels, self.episodes = [], 0
        self.reviser = Reviser(planshape.compile(domain, problem), self.labels.__getitem__, 0.999)

    def number(self, text):
        label = frozenset(re.findall(r"\((?:= \(.*?\))?.*?\)", text))
        if label not in self.labels:
            self.labels.append(label)
        return self.labels.index(label)

    def live(self, *labels, times=1, wait=0):
        numbers = [self.number(label) for label in labels]
        moves = [(before, after, 1) for before, after in pairwise(numbers)]
        self.episodes += times
        self.reviser.see(Experience(moves, [(numbers[0], times)]), TrainingTime(0, self.episodes))
        self.reviser.review()
        if wait:
            self.live(labels[0], times=wait)
        return self

    def end(self, label, pay, times=1):
        endings = [(self.number(label), pay, times)]
        self.reviser.see(Experience(endings=endings), TrainingTime(0, self.episodes))
        self.reviser.review()
        return self

    def took(self, action):
        return self.watched(action).evidence.last_confirmed() >= 0

    def watched(self, action):
        """An action of the plan, or else one that the plan might take first."""
        watchlist = self.reviser.watchlist
        if action not in self.reviser.current.plan.plan:
            start = self.reviser.evidence.mechanics.start
            watchlist.follow([PlannedAction(action, start, frozenset())], 0.0)
        watchlist.evidence(watchlist.actions[action])
        return watchlist.actions[action]

    def refute(self, action, label):
        self.live(label)
        self.reviser.refute(self.watched(action), self.number(label), "a search")
        return self

    @property
    def revised(self):
        return self.reviser.result(0)
