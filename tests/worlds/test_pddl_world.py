from planshape.worlds.pddl_world import PddlWorld

DOMAIN = """(define (domain roads) (:requirements :strips :derived-predicates :action-costs)
  (:predicates (at ?x) (road ?x ?y) (home ?x) (safe))
  (:functions (total-cost))
  (:derived (safe) (exists (?x) (and (at ?x) (home ?x))))
  (:action go :parameters (?x ?y) :precondition (and (at ?x) (road ?x ?y))
    :effect (and (not (at ?x)) (at ?y) (increase (total-cost) 5))))"""


def roads(goal):
    return PddlWorld(
        DOMAIN,
        f"""(define (problem p) (:domain roads) (:objects a b pit)
          (:init (at a) (road a b) (road a pit) (home b)) (:goal {goal})
          (:metric minimize (total-cost)))""",
    )


def moves(world, state):
    return {world.action_name(a): world.outcomes(state, a)[0] for a in world.actions(state)}


def test_applicable_actions_are_the_actions_and_the_goal_pays_one():
    world = roads("(safe)")
    options = moves(world, *world.starts())
    assert {name: outcome[2:] for name, outcome in options.items()} == {
        "(go a b)": (1.0, True),
        "(go a pit)": (0.0, False),
    }
    assert moves(world, options["(go a pit)"][1]) == {}


def test_atoms_leave_out_static_facts():
    world = roads("(safe)")
    (start,) = world.starts()
    assert world.atoms(start) == ["(at a)"]
    assert world.atoms(moves(world, start)["(go a b)"][1]) == ["(at b)", "(safe)"]


def test_a_goal_that_holds_from_the_start_pays_at_once():
    world = roads("(at a)")
    assert [outcome[2:] for outcome in moves(world, *world.starts()).values()] == [(1.0, True)]


def test_a_numeric_world_reports_its_numbers_and_not_its_costs():
    world = PddlWorld(
        """(define (domain well) (:functions (water) (effort))
          (:action draw :effect (and (increase (water) 0.5) (increase (effort) 1))))""",
        "(define (problem p) (:init (= (water) 0)) (:goal (>= (water) 1)))",
    )
    (state,) = world.starts()
    seen = []
    for _ in range(2):
        _, state, _, done = moves(world, state)["(draw)"]
        seen.append((world.atoms(state), done, world.is_success(state)))
    assert seen == [(["(= (water) 0.5)"], False, False), (["(= (water) 1)"], True, True)]
