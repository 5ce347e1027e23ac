; Rooms, keys and doors. The model knows nothing of ladders, ropes, lasers or skulls.
(define (domain pyramid)
  (:requirements :typing :numeric-fluents)
  (:types room)
  (:predicates (at ?room - room) (way ?from ?to - room) (locked-way ?from ?to - room)
               (key-in ?room - room) (treasure-in ?room - room) (finished))
  (:functions (keys) (doors ?from ?to - room))

  (:action go
    :parameters (?from ?to - room)
    :precondition (and (at ?from) (way ?from ?to))
    :effect (and (at ?to) (not (at ?from))))

  (:action take-key
    :parameters (?room - room)
    :precondition (and (at ?room) (key-in ?room))
    :effect (and (increase (keys) 1) (not (key-in ?room))))

  (:action unlock
    :parameters (?from ?to - room)
    :precondition (and (at ?from) (locked-way ?from ?to) (>= (keys) (doors ?from ?to)))
    :effect (and (at ?to) (not (at ?from)) (decrease (keys) (doors ?from ?to))))

  (:action finish
    :parameters (?room - room)
    :precondition (and (at ?room) (treasure-in ?room))
    :effect (finished)))
