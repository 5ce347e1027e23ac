"""The archive's constants. They were chosen on seeds from 100 up, and no task has its own."""

# Taking over from the graph.

REPLAYS_TO_TRUST = 4
"""Two episodes that differ by chance both repeat this often in under 1 case of 250."""

FRUITLESS_TRIES = 32
"""Tries of every action in every state, with no success or pay, that show a graph to be stuck."""

# Choosing a way.

CANDIDATES = 24
"""Ways drawn from each pool, of which the least visited is returned to."""

HALF_WORN = 50
"""When even a tier's freshest cell has so many visits, half of its turns go to the next below."""

HEDGE_PATIENCE = 3_000
"""Steps that each atom is taken to have had, so that a short stall is left to the plan."""

AGE_FACTOR = 3
"""The first cell found in a pool counts as visited this many times more than the latest."""

SAFE_LIFE = 20
"""A way is safe once an episode has outlived it by this many steps. Until then it may be a fall."""

DOOM_FACTOR = 6
"""A way that ends its episode at once counts as visited this many times more than a safe one."""

MUCH_SHORTER = 0.9
"""A cell counts as new again once its way shrinks to this share."""

MOST_SNAPSHOT_BYTES = 400 << 20
"""Past this the least used saved states are dropped, and their ways are replayed if needed."""

WALKS_RECALLED, DEATHS_TO_BELIEVE = 200, 40
"""If so many of the latest walks to get furthest in time all ended there, episodes are short."""

HORIZON_SLACK = 1.2
"""They are then taken to last this many times the longest, as a better way may live longer."""

# Walking on.

SHORTEST_HOLD, LONGEST_HOLD = 3, 32
"""A walk holds actions for a mean number of steps between these. Each return adds one."""

DWELL_RATE = 0.05
"""The weight of the latest in the running mean of the steps that it takes to leave a cell."""

ACTIONS_DRAWN = 4
"""Of so many random actions, a walk takes the one that leads to the least known."""

VISITS_PER_TRY = 0.25
"""What each step of an action in a cell adds to that, so that like actions take turns."""

PATIENCE = 40
"""Steps without news after which a walk ends. Each return by its way adds one."""

PATIENCE_PER_STEP = 0.3
"""More for each step of its replay. Much more, and ways grow too long for the time limit."""

SETBACK_STEPS = 3
"""Each step in a lower tier than the walk began in takes this much more of its patience."""

# Retiming.

BACK_PER_RETURN, BACK_IF_DOOMED = 0.5, 8
"""The mean steps before a way's end at which a walk starts: for each return, and before a death."""

RETIMING = 0.8
"""The share of such walks that take the way's last steps again. The others wander at once."""

SHIFT = 1.5
"""The mean steps by which those are taken sooner or later, beyond the first."""

FOLLOW_THROUGH = 8
"""The mean steps for which the last of them is then held."""

PAUSES_DRAWN = 12
"""Among so many random actions, a pause looks for one that has never left the cell."""

# Shortening.

SHORTENING = 0.5
"""The share of walks that try to shorten the route. Until there is one they shorten other ways, at
this times the square of the share of the time limit that the way takes."""

BOLDNESS = (0, 0.1, 1)
"""The chance at each step of skipping to a later time in the same place. At 0 it wanders first."""

MOST_STRAY_STEPS = 8
"""A shortcut follows a trail until it has been off its places for this long."""

# The grid of a continuous observation.

WIDTHS = (32, 16, 8, 4, 2, 1)
"""Of a cell after each split, in the steps that it takes to cross."""

VISITS_TO_SPLIT = 20
"""A cell that is chosen although it has had this many visits shows a stall, and is split."""

# Practice, which finds a policy that reacts.

PRACTICE_BEFORE_GOAL = 0.25
"""Its share of the steps until the first goal. After that it has them all."""

ROUND_SHARE = 0.02
"""Each round gathers this share of the steps so far, so that fitting takes little time in all."""

DETOUR_SHARE = 0.2
"""The steps of random actions for each step of the policy, while it gathers experience."""

NOISES = (0.0, 0.05, 0.25)
"""A policy's chance of a random action, which gets it out of loops where cells look alike."""

MOST_TRIALS = 100
"""The champion plays one more in each round, up to these."""

SUBGOAL_FACTOR = 8
"""A policy that seeks success values each subgoal at this many times the one before."""

DOUBT = 0.5
"""Imaginary failed tries added to each action, so that values distrust a lucky one."""

JUMP = 8
"""A step that goes this many times further than usual is no drift, but a jump or a bounce."""

EDGE_RISK = 0.02
"""The share of its value that a step loses by drifting beyond the experience."""

NARROWEST, WIDEST = 0.5, 1024
"""Of a policy's cells, in steps."""

MOST_SLOTS = 200_000
"""A grid is widened until its points times the actions are no more than these."""

MOST_SWEEPS = 400
"""Of value iteration. A reward spreads by one cell in each."""

HIGHEST_GAMMA = 0.999
"""Without some discount, a policy that walks in circles is worth as much as one that arrives."""
