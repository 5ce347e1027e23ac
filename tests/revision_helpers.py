"""Small domains for revision's tests, and a way to tell a reviser what happened."""

import re
from itertools import pairwise

import planshape
from planshape.experiments.execution.one_run import train_one
from planshape.learning.settings import Settings
from planshape.revision.evidence import Effort, Evidence
from planshape.revision.record import TrainingTime
from planshape.revision.reviser import Reviser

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


def label_of(text):
    return frozenset(re.findall(r"\((?:= \(.*?\))?.*?\)", text))


class Diary:
    """Feeds a reviser episodes, each a list of labels, each a string of atoms."""

    def __init__(self, domain, problem):
        plan = planshape.load_task(domain, problem, planless=True).plan
        self.evidence = Evidence(plan.model)
        self.reviser = Reviser(plan, self.evidence)

    def live(self, *texts, times=1):
        labels = list(map(label_of, texts))
        self.evidence.see_start(labels[0], times)
        for before, after in pairwise(labels):
            self.evidence.see(before, after, 1)
        return self.review()

    def search(self, *texts):
        """Declare that no other change can be made from these labels."""
        for text in texts:
            self.evidence.finish_search(self.evidence.number(label_of(text)), Effort(2, 1))
        return self.review()

    def end(self, text, pay, times=1):
        self.reviser.goals.see(self.evidence.read(label_of(text)), pay, times)
        return self.review()

    def review(self):
        self.reviser.review(TrainingTime(0, 0), is_last=True)
        return self

    def took(self, action):
        fit = self.reviser.repair.fit
        return any(case.name(fit.model) == action for each in fit.done.values() for case in each)

    @property
    def revised(self):
        return self.reviser.result(0)

    @property
    def edits(self):
        return {str(each) for each in self.reviser.made}
