"""The wrappers that shape an env's reward with a plan.

There is one for each kind of env: `plan_shaping`, `vector`, `sb3` and `gymnax_style`. Each gets
an episode's status from a tracker (`env_tracker`, `batch_tracker` or `per_env_trackers`), and
pays for it by the `reward_rule`. `order` checks where the user's other wrappers are.
"""
