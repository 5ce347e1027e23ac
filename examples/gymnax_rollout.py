"""Shape 1,024 of gymnax's CartPoles under jit, vmap and scan. Needs jax and gymnax."""

import gymnax
import jax

import planshape

DOMAIN = """(define (domain cart)
  (:predicates (rolling) (arrived))
  (:action push :effect (rolling))
  (:action roll :precondition (rolling) :effect (arrived)))"""
PROBLEM = "(define (problem go-right) (:domain cart) (:goal (arrived)))"


def labeller(state, observation, info):
    return {"(rolling)": state.x_dot > 0.5, "(arrived)": state.x > 0.2}


env, params = gymnax.make("CartPole-v1")
env = planshape.GymnaxPlanShaping(env, planshape.compile(DOMAIN, PROBLEM), labeller, gamma=0.99)


def step(state, key):
    action_key, step_key = jax.random.split(key)
    action = env.action_space(params).sample(action_key)
    _, state, _reward, terminated, truncated, info = env.step(step_key, state, action, params)
    ended = terminated | truncated
    return state, (ended, ended & info["planshape"]["success"])


def rollout(key):
    reset_key, steps_key = jax.random.split(key)
    _, state = env.reset(reset_key, params)
    return jax.lax.scan(step, state, jax.random.split(steps_key, 200))[1]


ended, succeeded = jax.jit(jax.vmap(rollout))(jax.random.split(jax.random.key(0), 1024))
print(f"{succeeded.sum()} of {ended.sum()} random episodes arrived")
