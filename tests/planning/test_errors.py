"""Mistakes are named where they are made, and a task without a plan says why."""

import random
import re

import pytest
from planning.reference import RandomTask
from planning.samples import DOMAIN, PROBLEM, edited, tiny, written

import planshape
from planshape import InputError, LimitError, NoPlanError, limits


def message(kind, texts, **options):
    with pytest.raises(kind) as caught:
        planshape.compile(*texts, **options)
    return str(caught.value)


def test_an_error_shows_its_place_its_line_and_a_suggestion(tmp_path):
    domain, problem = written(tmp_path, edited(("(holding ?k) (fits", "(holdng ?k) (fits")))
    with pytest.raises(InputError) as caught:
        planshape.compile(domain, problem)
    assert (caught.value.file, caught.value.line) == (str(domain), 16)
    assert str(caught.value) == (
        f"{domain}:16:33: unknown predicate 'holdng'; did you mean 'holding'?\n"
        "    :precondition (and (at ?r) (holdng ?k) (fits ?k ?r) (not (open ?r)))\n"
        "                                ^^^^^^"
    )


MISTAKES = [
    ("brass - key", "brass - kye", "<problem>:3:44: unknown type 'kye'; did you mean 'key'?"),
    ("hall vault)", "hall valt)", "<problem>:5:55: unknown object 'valt'; did you mean 'vault'?"),
    ("(at ?to)", "(at ?too)", "<domain>:9:39: unknown variable '?too'; did you mean '?to'?"),
    ("(at ?to)", "(at to)", "unknown object 'to'; did you mean '?to'?"),
    ("(lies brass shed)", "(lies shed)", "<problem>:4:20: 'lies' takes 2 arguments, not 1"),
    ("(at hall)", "(at brass)", "argument 1 of 'at' must be of type 'room', but 'brass' is of"),
    ("(holding ?k)))", "(holding ?r)))", "<domain>:13:46: argument 1 of 'holding' must be"),
    ("(:domain house)", "(:domain blocks)", "<problem>:2:12: this problem is for domain 'blocks'"),
    ("(door ?from ?to))", "(door ?from ?to)", "<domain>:8:19: unbalanced brackets"),
    ("(and (at ?from)", "(and (at ?from", "<domain>:8:24: unbalanced brackets"),
    ("(not (lies ?k ?r))", "(not (lies ?k ?r)", "<domain>:13:18: unbalanced brackets"),
    ("(at ?to)))", "(at ?to))", "<domain>:6:3: unbalanced brackets"),
    ("(at ?to)))", "(at ?to))))", "<domain>:9:45: unbalanced brackets"),
    ("(:init (at hall)", "(:init (at hall))", "<problem>:4:19: unbalanced brackets"),
    ("(open vault)))", "(open vault))", "<problem>:1:1: unbalanced brackets"),
    ("(and (at ?r) (lies ?k ?r))", "(at ?r) (lies ?k ?r)", "join several parts with (and ...)"),
    (":effect (open", ":effects (open", "did you mean ':effect'?"),
    ("(:objects", "(:object", "did you mean ':objects'?"),
    ("(?k - key ?r - room)", "(?k-key ?r - room)", "is a space missing before the '-'"),
    ("(?from ?to - room)", "(?to ?to - room)", "variable '?to' is declared twice"),
    (":action take", ":action walk", "action 'walk' is defined twice"),
    ("room key)", "room - key key - room)", "is its own supertype"),
    ("(:goal (open vault))", "", "the problem has no goal"),
    ("(at hall)", "(at hall) (not (at hall))", "both true and false"),
    ("(:action walk", "(:derived (open ?r) (at ?r)) (:action walk", "'open' is derived"),
    ("(:action walk", "(:derived (odd) (not (odd))) (:action walk", "its own negation"),
    ("(:action walk", "(:derived (fitts ?k ?r) (at ?r)) (:action walk", "did you mean 'fits'"),
    ("(not (open ?r))", "(> (fuel) 2)", "<domain>:16:62: unknown function 'fuel'"),
    ("(not (open ?r))", "(> (open ?r) 2)", "'open' is a predicate; to give it a number"),
    ("(not (open ?r))", "(>= (total-cost))", "expected (>= A B)"),
    ("(not (open ?r))", "(=> (total-cost) 1)", "did you mean '"),
    ("(not (open ?r))", "(!= (total-cost) 1)", "write (not (= A B))"),
    ("(not (open ?r))", "(< ?duration 1)", "temporal PDDL is not supported ('?duration')"),
    ("(not (open ?r))", "(total-cost)", "'total-cost' is a function F, not a predicate"),
    ("(not (open ?r))", "(> (total-cost) two)", "expected a number, such as 2 or 0.5"),
    (":effect (open ?r)", ":effect (increse (total-cost) 1)", "did you mean 'increase'?"),
    (":effect (open ?r)", ":effect (= (total-cost) 1)", "to set a number, write (assign"),
    (":effect (open ?r)", ":effect (increase (reward) 1)", "probabilistic PDDL is not"),
    ("(at hall)", "(at hall) (= (total-cots) 0)", "did you mean 'total-cost'?"),
    ("(at hall)", "(at hall) (= (total-cost) (/ 1 0))", "expected a number"),
    ("(not (lies ?k ?r))", "(not (lies ?r ?k))", "argument 1 of 'lies' must be of type 'key'"),
    ("(:action walk", "(:durative-action walk", "temporal PDDL is not supported"),
    ("(at hall)", "(at 10 (at hall))", "temporal PDDL is not supported"),
    (":effect (open ?r)", ":effect (probabilistic 0.5 (open ?r))", "probabilistic PDDL is not"),
    (":effect (open ?r)", ":effect (oneof (open ?r) (and))", "non-deterministic PDDL is not"),
    ("(:goal", "(:metric (total-cost)) (:goal", "expected (:metric minimize EXPRESSION)"),
    ("(and (at ?r) (lies ?k ?r))", "(≥ (total-cost) 1)", "PDDL has no '≥'; write (>= A B)"),
    ("(:action walk", "(:process walk", "leave time out"),
]


@pytest.mark.parametrize(("old", "new", "expected"), MISTAKES, ids=[row[2] for row in MISTAKES])
def test_a_mistake_is_named(old, new, expected):
    assert expected in message(InputError, edited((old, new)))


def test_several_mistakes_are_reported_at_once_in_reading_order():
    texts = edited(("- key)\n  (:init", "- kye)\n  (:init"), ("(at ?to)", "(at ?too)"),
                   ("hall vault)", "hall valt)"))  # fmt: skip
    places = re.findall(r"^<(\w+)>:(\d+)", message(InputError, texts), re.M)
    assert places == [("domain", "9"), ("problem", "3"), ("problem", "5")]


def test_a_flood_of_mistakes_is_cut_short():
    strangers = " ".join(f"(at room{number})" for number in range(5000))
    text = message(InputError, edited(("(at hall)", strangers)))
    assert text.endswith("stopped after 10 errors")
    assert len(text) < 4000


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (("", PROBLEM), "is empty"),
        ((DOMAIN, DOMAIN), "both texts define a domain"),
        (('{"format": 1}', PROBLEM), "expected (define"),
        ((DOMAIN.encode("utf-16"), PROBLEM), "save it as UTF-8"),
        ((DOMAIN, PROBLEM.replace("brass", "bräss").encode("cp1252")), "save it as UTF-8"),
    ],
)
def test_the_wrong_kind_of_file_is_named(texts, expected, tmp_path):
    assert expected in message(InputError, written(tmp_path, texts))


def test_a_misspelt_supertype_is_an_error_and_not_a_missing_plan():
    body = """(:types dog - anmal animal) (:predicates (fed ?x))
        (:action feed :parameters (?x - animal) :effect (fed ?x))"""
    text = message(InputError, tiny(body, "(fed rex)", objects="rex - dog"))
    assert "<domain>:1:37: unknown type 'anmal'" in text
    assert "did you mean 'animal'?" in text


def test_no_plan_names_the_goal_and_the_precondition_that_nothing_provides():
    assert message(NoPlanError, edited(("(door hall shed)", ""))).splitlines()[1:] == [
        "  the goal (open vault) is out of reach",
        "    (unlock brass vault) needs (holding brass)",
        "    (take brass shed) needs (at shed)",
        "    (walk hall shed) needs (door hall shed)",
        "    nothing provides (door hall shed): it is not in :init, and no action adds it",
    ]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([("(fits brass vault)", "")], "nothing provides (fits brass vault)"),
        ([("(door shed hall)", "")], "(at vault) (holding brass) (not (open vault)), which never"),
        ([("(open vault))", "(and (open vault) (at hall)))")], "(at hall) and (open vault) can"),
        ([("(open vault))", "(not (door hall shed)))")], "no action deletes (door hall shed)"),
        ([(" brass - key", ""), ("(lies brass shed) (fits brass vault)", "")], "of type 'key'"),
    ],
)
def test_other_reasons_for_no_plan(edits, expected):
    assert expected in message(NoPlanError, edited(*edits))


def test_no_plan_for_want_of_a_cost_says_so():
    body = """(:predicates (done)) (:functions (fare))
        (:action ride :effect (and (done) (increase (total-cost) (fare))))"""
    texts = tiny(body, "(done)", metric="(:metric minimize (total-cost))")
    assert "(ride) needs its cost in :init" in message(NoPlanError, texts)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    domain, problem = written(tmp_path)
    with problem.open("ab") as file:
        file.truncate(limits.FILE_BYTES + 1)
    assert "limit of 16 MB" in message(LimitError, (domain, problem))


@pytest.mark.parametrize("planner", ["builtin", "fast-downward"])
@pytest.mark.parametrize("wrapper", ["(and (not (at hall)) (or (at shed) ", "(not (not "])
def test_nesting_works_up_to_its_limit_and_is_refused_past_it(wrapper, planner):
    def nested(depth):
        pairs = (depth - 4) // 2
        return edited(("(open vault))", f"{wrapper * pairs}(open vault){'))' * pairs})"))

    assert planshape.compile(*nested(limits.NESTING), planner=planner).plan
    assert "nest deeper" in message(LimitError, nested(100_000))


@pytest.mark.parametrize("guarded", [False, True])
def test_a_grounding_explosion_is_refused_before_it_starts(guarded):
    variables = [f"?v{number}" for number in range(8)]
    guards = " ".join(f"(thing {variable})" for variable in variables * guarded)
    body = f"""(:predicates (thing ?x) (done))
        (:action huge :parameters ({" ".join(variables)}) :precondition (and {guards})
         :effect (done))"""
    objects = [f"o{number}" for number in range(40)]
    texts = tiny(body, "(done)", " ".join(f"(thing {o})" for o in objects), " ".join(objects))
    assert "grounding action 'huge' passes the limit" in message(LimitError, texts)


def mutated(text, generator):
    """Swap a token, a bracketed part or a word for another, or for an odd piece of PDDL."""
    extras = "( ) () - ? ?x = 0 -1 1e99 not and or when forall either object :action increase é"
    for _ in range(generator.randint(1, 2)):
        pattern = generator.choice([r"[()]|[^\s()]+", r"\([^()]*\)", r"\((\([^()]*\)|[^()])*\)"])
        pieces = list(re.finditer(pattern, text))
        old, other = generator.choice(pieces), generator.choice(pieces)[0]
        odd = generator.choice(extras.split())
        new = generator.choice(["", other, other, odd, f"{old[0]} {odd}", f"({odd} {old[0]})"])
        text = f"{text[: old.start()]} {new} {text[old.end() :]}"
    return text


@pytest.mark.parametrize("seed", range(20))
def test_mutated_pddl_gives_a_plan_or_an_error_of_ours(seed):
    generator, outcomes = random.Random(seed), set()
    originals = RandomTask(seed).pddl if seed % 2 else (DOMAIN, PROBLEM)
    for _ in range(100):
        texts = list(originals)
        which = generator.randrange(2)
        texts[which] = mutated(texts[which], generator) + "\n"
        try:
            planshape.compile(*texts, progress=generator.choice(["plan", "landmarks"]))
            outcomes.add("plan")
        except planshape.PlanshapeError as error:
            outcomes.add(error.kind)
    assert {"input"} < outcomes <= {"input", "no-plan", "plan"}
