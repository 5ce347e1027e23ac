"""Revision's constants. Times are in episodes, as `TrainingTime.elapsed` counts them."""

STEPS_PER_EPISODE = 200  # This many count as one more episode, so time passes in long ones too.

# Explaining a change of label. These bound a search that is exponential in each.
MOST_ACTIONS_PER_STEP = 3  # One step may do several things, such as enter a room and take a flag.
MOST_ASSUMED_FACTS = 4  # With more new facts than this, almost any change has an explanation.
MOST_FIRST_ACTIONS = 12  # Tried as the start of an explanation that needs several actions.
MOST_BINDINGS = 5_000  # Tried for one quantifier, or for one action's parameters.
DEEPEST_DERIVATION = 2  # Levels of derived predicates behind which facts are looked for.
MOST_FAILED_EXPLANATIONS = 16  # Of one change. After these, no initial fact will explain it.
TIE_BREAK_TIME = 20  # Equally good explanations wait, as more experience may tell them apart.

# First labels, numbers and goals.
START_REPEATS = 0.75  # The assumed chance that a random start repeats, while all have been alike.
AMOUNT_REPEATS = 0.5  # The same for a random amount, such as a harvest. These are seen less often.
VARIED_REPEATS = 0.9  # For either, once they have differed and more care is needed.
CONVINCING_ENDINGS = 10  # Best-paid episodes that must end with an undoable atom to make it a goal.
NUMBER_TOLERANCE = 1e-6  # Relative. An env may keep its numbers as float32.

# When an action of the plan is verified.
UNCONFIRMED_TIME = 10  # A learner usually does an action that works within this time.
BACKOFF = 4  # The wait grows by this factor with each verification that refutes nothing,
LONGEST_WAIT_SHARE = 0.1  # up to this share of the time so far, so that a change is still noticed.

# Verifying an action.
SAMPLED_LABELS = 4  # An action may apply in countless labels, so only these few get a full search.
STEPS_PER_EXTRA_LABEL = 4000  # Some labels are hard to return to, so a long search takes on more.
NUMBER_MARGIN = 3  # A failure counts only if :init's numbers, wrong by this factor, still allow it.
FEWEST_TRIES = 2  # Of each choice. The second try shows whether the world is random.
ASSUMED_FAILURE_RATE = 0.7  # Of an action that works, in a world with randomness of its own.
HIGHEST_FAILURE_RATE = 0.99  # Keeps the number of tries finite when every step slips.
NO_EFFECT_RETRIES = 2000  # Shared by the choices that seem to do nothing, as they may have failed.
SHORTEST_WIDER_SEARCH = 500  # Steps among the action's other labels, before it is refuted.
VERIFICATION_STEPS = 5000  # At a time. The search remembers its tries for the next time.

# Surveying the world for what the model omits.
FIRST_SURVEY_TIME = 20  # Lets the verification of the plan come first.
SURVEY_STEPS = 2000  # At a time, which covers a small world at once.
SURVEY_RISK = 0.02  # Of missing an outcome. A miss only delays a discovery, so it can be large.
RESURVEY_REST = 50  # Later surveys only watch for change, so they take one part in this many.
RESURVEY_PAUSE = 0.25  # Of the time so far, between one whole survey and the next.

# Sharing the run between the learner and the search.
FIRST_SEARCH_STEP = 1000  # By now the learner has confirmed the easy actions at no cost.
HURRY_SHARE = 0.2  # Of the budget. A short run waits no longer, and no verification takes longer.
FINAL_SHARE = 0.1  # Of the budget. No search or new plan begins in it, as it could not be learned.
LEARNER_STEPS_PER_SEARCH_STEP = 3  # After a search that refutes nothing.
FRUITLESS_STARTS = 8  # Random starts in a row that offer nothing new, after which a search is over.

# Reviews of the evidence run in Python, so they grow rarer as a run goes on.
SHORTEST_LEARNER_TURN, LEARNER_TURN_SHARE = 2, 1 / 16  # A time, plus a share of the time so far,
LONGEST_LEARNER_TURN = 200_000  # up to these steps, which bounds the journal's memory.
SHORTEST_SEARCH_TURN, SEARCH_TURN_SHARE = 32, 0.25  # Steps, or a share of the search so far.
