"""PDDL and plans inside other text: a chat reply, or a planner's whole output."""

import json

import pytest
from planning.samples import DOMAIN, PLAN, PROBLEM, edited, tiny

import planshape
from planshape import InputError

BARE = [action[1:-1] for action in PLAN]


def lines(template, actions=BARE, first=0):
    return "".join(template.format(n=n, action=a) + "\n" for n, a in enumerate(actions, first))


REPLY = f"""Sure! Here's the domain (it uses `(define (domain ...))` as usual):

```pddl
{DOMAIN}```

1) Note the action:
```lisp
(:action walk ...)
```
**Problem** :)

~~~
{PROBLEM}~~~
The plan (5 actions):
```
{lines("({action})")}```
1. walk hall shed, as the key is there (see above).
"""


def test_one_reply_may_hold_the_domain_the_problem_and_a_plan(tmp_path):
    (reply := tmp_path / "reply.md").write_text(REPLY)
    assert planshape.compile(reply).plan == PLAN
    assert planshape.compile(reply, reply, plan=reply).plan == PLAN


@pytest.mark.parametrize(
    "wrap",
    [
        "Here it is:\n\n{}\nThat's all (I think).\n1) Enjoy",
        "{}\nThis models a house.",
        "```pddl {}```",
        "<answer>\n{}</answer>",
        "- Step one:\n  ```\n  {}  ```",
    ],
)
def test_prose_around_a_definition_is_skipped(wrap):
    assert planshape.compile(wrap.format(DOMAIN), wrap.format(PROBLEM)).plan == PLAN


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("(at ?to)))", "(at ?to))))", "<domain>:12:45: unbalanced brackets"),
        ("(at ?to)))", "(at ?to))", "<domain>:9:3: unbalanced brackets"),
        ("(holding ?k) (fits", "(holdng ?k) (fits", "<domain>:19:33: unknown predicate"),
    ],
)
def test_a_mistake_in_a_reply_is_found_at_its_line(old, new, expected):
    with pytest.raises(InputError, match=expected):
        planshape.compile(REPLY.replace(old, new))


def test_actions_after_a_spare_bracket_are_not_taken_for_prose():
    domain = DOMAIN.replace("(at ?to)))", "(at ?to))))").removesuffix(")\n")
    with pytest.raises(InputError, match="expected nothing after the definition"):
        planshape.compile(f"Here:\n{domain}", PROBLEM)


def test_a_domain_alone_asks_for_its_problem():
    with pytest.raises(InputError, match="only a domain; give a problem too"):
        planshape.compile(DOMAIN)


OUTPUTS = {
    "FF": "ff: parsing domain file\ndomain 'HOUSE' defined\n ... done.\n"
    "Cueing down from goal distance:    4 into depth [1]\n      3      [1]\n"
    "ff: found legal plan as follows\n\nstep"
    + lines("    {n}: {action}", [*BARE, "reach-goal"]).upper()
    + "plan cost: 5.000000\n\ntime spent:    0.00 seconds instantiating 7 easy\n"
    "               0.00 seconds total time\n",
    "ENHSP": "Domain parsed\n|F|:8\n g(n)= 1.0 h(n)=4.0\nProblem Solved\n\nFound Plan:\n"
    + lines("{n}.0: ({action})")
    + "\nPlan-Length:5\nMetric (Search):5.0\nPlanning Time (msec): 12\nExpanded Nodes:6\n",
    "LPG": "Plan computed:\n   Time: (ACTION) [action Duration; action Cost]\n"
    + lines(" {n}.0000: ({action}) [D:1.00; C:1.00]").upper()
    + "\nSolution number: 1\nTotal time:      0.01\nActions:         5\n",
    "sas_plan": lines("({action})") + "; cost = 5 (unit cost)\n",
    "Fast Downward, improving": "INFO     Running translator.\nBuilding STRIPS to SAS dictionary\n"
    + "".join(
        "[t=0.01s, 10 KB] Solution found!\n[t=0.01s, 10 KB] Actual search time: 0.00s\n"
        + lines("{action} (1)", actions)
        + f"[t=0.01s, 10 KB] Plan length: {len(actions)} step(s).\n"
        for actions in (BARE[:1] + BARE[2:3] + BARE, BARE)
    )
    + "Solution found.\nRemove intermediate file output.sas\nsearch exit code: 0\n",
    "POPF": "Constructing lookahead actions\nb (4.000 | 0.001);;;; Solution Found\n; Cost: 0.004\n"
    + lines("0.00{n}: ({action})  [0.001]"),
    "Kairos, improving": lines("({action})", BARE[:1] + BARE[2:3] + BARE)
    + "; better plan 2\n"
    + lines("({action})"),
    "Madagascar": "PLAN FOUND: 4 steps\nSTEP 0: walk(hall,shed)\nSTEP 1: take(brass,shed)\n"
    "STEP 2.0: walk(shed,hall) walk(hall,vault)\nSTEP 3: unlock(brass,vault)\n5 actions in all.",
    "unified-planning": "SequentialPlan:\n"
    + lines("    {action}", ["{}({}, {})".format(*each.split()) for each in BARE]),
    "chat": "Take the key first.\n\n"
    + lines("{n}. `({action})` - why (in short)", first=1)
    + "\nWalk with care!",
    "JSON": json.dumps(PLAN, indent=1),
    "Python": str(list(PLAN)),
    "printed list": "[{}]".format(", ".join("{}({}, {})".format(*each.split()) for each in BARE)),
    "bullets": "## Plan\n" + lines("- **{action}**"),
}


@pytest.mark.parametrize("output", OUTPUTS.values(), ids=OUTPUTS)
def test_a_planner_s_whole_output_is_read_as_its_last_plan(output):
    plan = planshape.compile(DOMAIN, PROBLEM, plan=output)
    assert (plan.plan, plan.flaw) == (PLAN, None)


@pytest.mark.parametrize("output", OUTPUTS.values(), ids=OUTPUTS)
def test_an_unknown_action_in_such_output_is_an_error(output):
    with pytest.raises(InputError, match="unknown action 'smash'"):
        planshape.compile(
            DOMAIN, PROBLEM, plan=output.replace("unlock", "smash").replace("UNLOCK", "SMASH")
        )


def test_an_action_may_be_followed_by_a_count():
    reply = "1. (walk hall shed) x2\n2. (take brass shed) × 3 - to be sure\n"
    assert planshape.compile(DOMAIN, PROBLEM, plan=reply).plan == PLAN[:1] * 2 + PLAN[1:2] * 3


def test_output_with_no_plan_is_not_an_empty_plan():
    with pytest.raises(InputError, match="has no action"):
        planshape.compile(DOMAIN, PROBLEM, plan="ff: goal can be simplified to FALSE.\n")


LOOSE = """(:types drawer room) (:predicates (seen ?d - drawer) (near ?d - drawer))
    (:action glance :parameters (?r - room) :precondition (near ?r) :effect (seen ?r))
    (:action pull :parameters (?d - drawer) :effect (seen ?d))"""


@pytest.mark.parametrize("planner", ["builtin", "fast-downward"])
def test_a_predicate_may_be_used_beyond_its_types_where_its_uses_agree(planner):
    texts = tiny(LOOSE, "(and (seen top) (seen den))", "(near den)", "top - drawer den - room")
    assert sorted(planshape.compile(*texts, planner=planner).plan) == ["(glance den)", "(pull top)"]


def test_a_problem_may_spell_its_domain_s_name_a_little_differently():
    assert planshape.compile(*edited(("(:domain house)", "(:domain house_1)"))).plan == PLAN
