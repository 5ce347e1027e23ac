"""The wrappers that shape an env's reward with a plan.

There is one for each kind of env: `plan_shaping`, `vector`, `sb3` and `gymnax_style`. All four
take their options and their reward from `reward_rule`, and their progress from `followers`.
"""
