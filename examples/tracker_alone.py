"""Follow a plan from atoms alone, with no Gymnasium: for a training loop of your own."""

import planshape

DOMAIN = """(define (domain tea)
  (:predicates (water-hot) (bag-in-cup) (brewed))
  (:action boil :effect (water-hot))
  (:action add-bag :effect (bag-in-cup))
  (:action pour :precondition (and (water-hot) (bag-in-cup)) :effect (brewed)))"""
PROBLEM = "(define (problem one-cup) (:domain tea) (:init) (:goal (brewed)))"

tracker = planshape.compile(DOMAIN, PROBLEM).tracker()
tracker.reset([])
for atoms in (["(water-hot)"], ["(water-hot)", "(bag-in-cup)"], ["(brewed)"]):
    tracker.update(atoms)
    print(tracker.explain(), end="\n\n")
