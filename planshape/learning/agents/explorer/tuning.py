"""The explorer's constants. They were chosen on seeds from 100 up, and no task has its own.

Kernels are compiled with these values, so `engine.jit` compiles them again after an edit.
"""

# Hedging against a wrong plan.

PATIENCE = 500
"""Steps of exploring without progress that any plan is allowed before the explorer hedges."""

STALL_FACTOR = 2
"""Hedging also waits until the effort spent is this many times that at the last progress."""

FURTHEST_RANK, ANY_RANK, NO_PLAN = range(3)
"""What guides a burst of exploring. With ANY_RANK, each episode heads for one drawn at random."""

HEDGE_CYCLE = (NO_PLAN, NO_PLAN, ANY_RANK, NO_PLAN, FURTHEST_RANK)
"""The turns once the plan has stalled. It may be wrong, or right up to a dead end, or just slow."""

SHORTEST_BURST = 200
"""The fewest steps of a burst, as switching the plan on or off costs a reset and the walk back."""

BURST_SHARE = 1 / 16
"""Bursts lengthen by this share of the effort so far, as each costs a pass over the graph."""

FAIR_STEPS_PER_TRY = 3
"""The steps that a new try takes without a plan, walking included. Any more count as waste."""

WASTE_ALLOWED = 150
"""Steps that any plan may waste since its last progress, before they must be repaid."""

WASTE_SHARE = 0.25
"""It may also waste this share of the steps that its progress took, as large worlds are slow."""

WASTE_REPAID = 4
"""Steps without the plan for each step that it wastes, when it has an episode thrown away."""

# Rounds of tries.

MOST_STEPS_PER_TRY = 20
"""A round that spends more on each try is chasing states that it cannot reach, and may end."""

NOVELTY_FACTOR = 1.5
"""Such a round ends once the effort spent is this many times that at the last untried action."""

VAST = 0.9
"""A world is vast while more than this share of the states met have something left to try."""

# Routes.

LEAST_ROUTE_CHANCE = 0.2
"""A route does not count on an outcome that is rarer than this."""

LARGE_SEARCH = 200_000
"""The search from the start is redone, to find shortcuts, after a step for each node in it. A
search that is smaller than this is redone sooner in proportion, as it takes little time."""

# Values.

PRECISION = 1e-3
"""A change of value is passed on if it exceeds this share of what one step's delay costs."""

PRECISION_IF_RANDOM = 0.02
"""The same in a random world, where every step moves a value a little."""

FLOOR_MARGIN = 2
"""The lowest value allows for this many times the worst rewards seen, so that it seldom moves."""

TOKEN_REWARD = 1e-30
"""What an unpaid success counts as: too little to outweigh a real reward, but it breaks ties."""

BACKUPS_PER_STEP = 32
"""Value updates that each step pays for, which bounds the time that a step takes on average."""

MOST_BACKUPS_SAVED = 1 << 20
"""Unused updates are saved up to this many, for when a reward must spread over the graph."""

# Values in a random world.

DOUBT = 0.06
"""Imaginary failed tries added to each action, so that the final policy distrusts a lucky one."""

OPTIMISM = 0.25
"""Imaginary successful tries added to each action, so that practice retries an unlucky one."""

CONFIDENCE_BOUND = 0.6
"""The weight of an action's standard error in practice, so that a close second is tried again."""

FIRST_HOPE = 0.3
"""Hope starts this far from the best value at an action's rank towards the best at any rank."""

HOPE_HALF_LIFE = 32
"""Tries that take an action's hope half of the remaining way, so that the plan's part fades."""

CURIOSITY_GAMMA = 0.95
"""Curiosity's own discount. It is low so that nearer tries come first, and values settle fast."""

CURIOSITY_PRECISION = 0.01
"""The relative change of curiosity that is passed on: a fifth of one step's discount."""

BOREDOM = 4
"""An action tried n times is (1 + n) to this power less interesting than an untried one."""

INTEREST_PER_PLAN_STEP = 3.0
"""How much more interesting a try is, one plan step further on: worth a walk of about 20 steps."""

MOST_INTEREST = 1e250
"""Interest grows more slowly along a plan so long that it would pass this, and overflow."""

DEAD_END = 0.1
"""An exploring episode is reset where curiosity is below this share of that at its start."""

# Practice: episodes that follow the rewards.

PRACTICE_IF_RANDOM = 2.0
"""Steps of practice for each exploring step, as it finds the mishaps that the policy will meet."""

PRACTICE_IF_DETERMINISTIC = 1 / 4
"""The same, times the quota squared, where nothing has varied and a repeat teaches nothing."""

# Worlds that change, and observations that hide state.

IMPLAUSIBLE = 1e-9
"""A run of one outcome that is less likely than this shows that the world has changed."""

STANDARD_ERRORS = 5.0
"""Outcomes must repeat this much more than chance explains to show hidden state."""

LEAST_HIDDEN_SHARE = 0.005
"""Hidden state that decides a smaller share of steps is not worth giving up the graph for."""

WORK_PER_CALL = 1 << 19
"""Value updates and expansions after which the kernel returns, so that Python sees Ctrl-C."""
