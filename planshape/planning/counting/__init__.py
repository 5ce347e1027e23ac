"""Plan by counting: work out how often each action is needed, then put them in order.

Every plan satisfies some linear inequalities in its actions' counts (operator counting: Pommerening
and others 2014). The cheapest counts are a lower bound, so if they can be ordered into a plan, that
plan is optimal. A search would instead try every order of the same actions.
"""
