"""A small task to vary: fetch the key from the shed, and open the vault."""

DOMAIN = """\
(define (domain house)
  (:requirements :strips :typing :negative-preconditions)
  (:types room key)
  (:predicates (at ?r - room) (door ?a ?b - room) (lies ?k - key ?r - room)
               (holding ?k - key) (open ?r - room) (fits ?k - key ?r - room))
  (:action walk
    :parameters (?from ?to - room)
    :precondition (and (at ?from) (door ?from ?to))
    :effect (and (not (at ?from)) (at ?to)))
  (:action take
    :parameters (?k - key ?r - room)
    :precondition (and (at ?r) (lies ?k ?r))
    :effect (and (not (lies ?k ?r)) (holding ?k)))
  (:action unlock
    :parameters (?k - key ?r - room)
    :precondition (and (at ?r) (holding ?k) (fits ?k ?r) (not (open ?r)))
    :effect (open ?r)))
"""

PROBLEM = """\
(define (problem errand)
  (:domain house)
  (:objects hall shed vault - room brass - key)
  (:init (at hall) (lies brass shed) (fits brass vault)
         (door hall shed) (door shed hall) (door hall vault))
  (:goal (open vault)))
"""

PLAN = (
    "(walk hall shed)",
    "(take brass shed)",
    "(walk shed hall)",
    "(walk hall vault)",
    "(unlock brass vault)",
)


def edited(*edits):
    """Both texts, with each (old, new) replaced wherever it occurs."""
    texts = DOMAIN, PROBLEM
    for old, new in edits:
        assert any(old in text for text in texts), old
        texts = tuple(text.replace(old, new) for text in texts)
    return texts


def written(folder, texts=(DOMAIN, PROBLEM)):
    paths = folder / "domain.pddl", folder / "problem.pddl"
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return paths


def tiny(body, goal, init="", objects="", metric=""):
    """A task from the sections of its domain."""
    return (
        f"(define (domain tiny) {body})",
        f"(define (problem tiny) (:domain tiny) (:objects {objects}) (:init {init})"
        f" (:goal {goal}) {metric})",
    )
