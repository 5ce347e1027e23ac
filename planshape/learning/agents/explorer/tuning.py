"""The explorer's constants. They were chosen on seeds from 100 up, and no task has its own.

Kernels are compiled with these values, so `engine.jit` compiles them again after an edit.
"""

# Following the plan, and hedging against a wrong one.

PATIENCE = 500
"""Steps of exploring without progress that any plan is allowed before the explorer hedges."""

STALL_FACTOR = 2
"""Hedging waits until the effort spent is this many times what the last progress took."""

SHORTEST_BURST = 200
"""The fewest steps for which a strategy is kept, as a change costs a reset and the walk back."""

BURST_SHARE = 1 / 16
"""Bursts lengthen by this share of the effort so far, so that changes cost ever less."""

EXPANSIONS_PER_STEP = 32
"""Route search counts as effort at this rate, so that no strategy can slow the run much."""

STEPS_PER_EXPANSION = 0.2
"""A random rank is kept for this many steps for each node of its first search, to pay for it."""

# Rounds of tries.

RETRIES = 2
"""Extra tries of each action at the top ranks of a random world, as a slip can hide the way on."""

MOST_STEPS_PER_TRY = 20
"""A round that spends more on each try is chasing states that it cannot reach, and may end."""

NOVELTY_FACTOR = 1.5
"""Such a round ends once the effort spent is this many times that at the last untried action."""

# Routes.

COST_OF_TERMINATION = 20.0
"""What ending the episode costs a route, in steps. It steers routes clear of hazards."""

ESTIMATE_WEIGHT = 1.5
"""A*'s weight on its estimate. Routes are about as short as at 1, for a tenth of the search."""

BUCKETS = 1 << 14
"""Route costs that the search can tell apart. Higher costs count as equal."""

# Values.

HIGHEST_GAMMA = 0.99999
"""Without some discount, a policy that walks in circles is worth as much as one that arrives."""

PRECISION = 1e-3
"""A change of value is passed on if it exceeds this share of what one step's delay costs."""

DOUBT = 0.1
"""Imaginary failed tries added to each action, so that the final policy distrusts a lucky one."""

FLOOR_MARGIN = 2
"""The lowest value allows for this many times the worst reward seen, so that it seldom moves."""

BACKUPS_PER_STEP = 16
"""Value updates that each step pays for, which bounds the time that a step takes on average."""

MOST_BACKUPS_SAVED = 1 << 20
"""Unused updates are saved up to this many, for when a reward must spread over the graph."""

# Exploiting.

EXPLOIT_SHARE = 0.5
"""Greedy steps for each exploring step in a random world, where they test the policy."""

EXPLOIT_GROWTH = 1 / 8
"""That share grows by this times the root of the quota, as each round has less to teach."""

EXPLOIT_SHARE_IF_DETERMINISTIC = 1 / 4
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
