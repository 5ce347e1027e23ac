"""Revision's constants."""

from typing import NamedTuple

CONFIDENCE = 0.999


class Costs(NamedTuple):
    """How unlikely each edit is, in units of one wrong fact. The cheapest repair is chosen."""

    fact: float = 1.0
    removal: float = 1.5  # Of a precondition or an effect,
    proven_removal: float = 0.9  # and the same once the whole world has been searched.
    deleted_precondition: float = 0.9  # An action nearly always needs what it deletes.
    precondition: float = 2.1  # So that two false facts are likelier.
    negation: float = 1.0
    new_negation: float = 1.5  # More in a new action, where (holding ?hand ?x) is the likelier.
    effect: float = 1.5
    parameter: float = 2.0
    constant: float = 0.5  # For each that a literal names,
    object: float = 5.0  # and for each object, which ties the domain to one problem.
    action: float = 3.5  # To add or remove one.
    part_of_action: float = 0.25
    idle: float = 1.5  # For each of the user's actions that never happens, so that it is mended.
    refuted: float = 3.0  # For each doubling of the refuted actions that a repair leaves,
    guess: float = 2.0  # and of the actions that it allows though they have never been tested.
    tie: float = 0.01  # Only to choose between equals.
    doubt: float = 0.3  # A repair that costs only this much more is named as an alternative.


COSTS = Costs()
FEW_EDITS = 4  # A domain that so many make exact is close to its world.
MOST_EDITS_TRIED = 12  # One at a time, to see whether a rough model plans as well without.

# Bounds on the search for a repair, which is exponential in most of them.
MOST_LABELS = 20_000  # Later ones are kept only if they show a new change.
MOST_BINDINGS = 5_000  # Tried for one quantifier, or for one action's parameters.
MOST_ACTIONS_PER_STEP = 3  # One step may do several things, such as enter a room and take a flag.
MOST_FIRST_ACTIONS = 12  # Tried as the start of an explanation that needs several actions.
MOST_FAILED_EXPLANATIONS = 8  # Of one shape of change, by several actions or several steps.
DEEPEST_DERIVATION = 2  # Levels of derived predicates behind which facts are looked for.
MOST_NEAR_ACTIONS = 12  # Considered for editing, to explain one change,
MOST_PARTIALS = 3  # of which so many may be one action with different objects.
MOST_MISSING_EFFECTS = 3  # Of such an action.
MOST_COMPLETIONS = 30  # Choices of objects for its parameters that the change does not show.
MOST_EDITS_AT_ONCE = 4  # With more than this, almost any action explains any change.
MOST_EXPLANATIONS = 16  # Of one change, that are held against all the evidence,
MOST_ALIKE = 3  # of which so many may differ only in the objects of their facts.
MOST_OPTIONS = 6  # Followed up at any other point of choice.
MOST_EXAMPLES = 60  # Of an action happening, and of its failing, to learn conditions from.
MOST_CASES = 400  # To which new parameters may multiply those.
MOST_LINKS = 3  # Atoms that bring new parameters to a new action,
BEAM_WIDTH = 3  # and how many drafts are extended at each.
FEW_ATOMS = 2  # A predicate with no more true atoms may bring parameters that nothing links to yet.
MOST_SPLITS = 5  # Conditions that set a new action apart from others with the same effects.
MOST_FAILED_REPAIRS = 3  # Of one shape of change, after which the rest are left unexplained.
MOST_NUMBERS = 30  # Corrected in one pass.
MOST_WORK, WORK_OF_NEW_ACTION = 1000, 10  # In models held against the evidence.

# First labels, numbers and goals.
START_REPEATS = 0.75  # The assumed chance that a random start repeats, while all have been alike,
VARIED_REPEATS = 0.9  # and once they have differed and more care is needed.
CERTAIN = 1000  # Sightings that one counts as, where it is known that chance plays no part.
AMOUNT_REPEATS = 0.5  # The same for a random amount, such as a harvest. These are seen less often.
CONVINCING_ENDINGS = 10  # Best-paid episodes that must end with an undoable atom to make it a goal.
NUMBER_TOLERANCE = 1e-6  # Relative. An env may keep its numbers as float32.
NUMBER_MARGIN = 3  # A failure counts only if the numbers, wrong by this factor, still allow it.

# Searching a label.
MOST_CONTEXTS = 8  # Labels in which one action is tested, as it may apply in countless others.
FEWEST_TRIES = 2  # Of each choice in an env. The second try shows whether it is random.
ASSUMED_FAILURE_RATE = 0.7  # Of an action that works, in a world with randomness of its own.
HIGHEST_FAILURE_RATE = 0.99  # Keeps the number of tries finite when every step slips.
CAUTIOUS_TRIES = 2000  # In one label of an env that has not been random so far, but might be.
SURVEY_RISK = 0.02  # Of missing an outcome. A miss only delays a discovery, so it can be large.
MOST_LABELS_IN_DOUBT = 200  # Searched before the model is repaired again.
LABELS_AT_ONCE = 4  # The explorer goes to whichever of them is nearest.
SHORTEST_SEARCH_TURN = 16  # Steps between looks at what is left to try,
SEARCH_TURN_SHARE = 1 / 100  # or this many for each known state, as a look goes over them all.
PATIENCE = 500  # Steps without a new try in a label, after which it waits for the run to double.
STARTS_AT_ONCE = 25  # Enough to show that a start is wrong, at the usual confidence.
STEPS_PER_VISIT = 2000  # Then the other labels in doubt come first.

# Searching with no learner.
SHORTEST_ROAM, ROAM_SHARE = 500, 1 / 2  # Steps between repairs, plus this share of those so far.
LEAST_ROAMING = 10_000  # It ends after these steps with nothing new, plus as many as came before.

# Sharing the run between the learner and the search.
SEARCH_SHARE = 1 / 10  # Of all steps, until the learner succeeds, so that it is delayed no more.
STUCK_SHARE, STUCK_FACTOR = 1 / 2, 20  # More, once the run is this many times its last progress.
LATER_SHARE = 1 / 2  # Then searches may take this much more,
LATER_STEPS = 30_000  # up to these steps.
SHORTEST_SEARCH = 100  # Steps, as each search costs the learner its episode.
STALL_FACTOR = 1.5  # Searches wait until the run is this much longer than at its last progress.
FINAL_SHARE = 0.1  # Of the budget. No new plan begins in it, as it could not be learned.
RENEWAL_GROWTH, FIRST_RENEWAL = 9 / 8, 1000  # An env is searched again when the run has so grown.

# Reviews of the evidence run in Python, so they grow rarer as a run goes on.
SHORTEST_LEARNER_TURN, LEARNER_TURN_SHARE = 200, 1 / 12  # Steps, plus a share of those so far,
STEPS_PER_WORK = 50  # plus these for each model that the last repair tried,
LONGEST_LEARNER_TURN = 200_000  # up to these, which bounds the journal's memory.
