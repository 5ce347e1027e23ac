"""From a plan to a partial order.

`trace` runs the plan, `roles` finds what each action supplies, and `partial_order` keeps the order
that this needs. A number is either one of the `resources` or one of the `gauges`.
"""
