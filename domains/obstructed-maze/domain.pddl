; MiniGrid's ObstructedMaze: a ball blocks a locked door, whose key is in a box.
; `door` is the one before the target, and `ball` and `key` are its own. Any other is `other`.
(define (domain obstructed-maze)
  (:requirements :strips)
  (:constants nothing other ball box key door target)
  (:predicates (facing ?x) (holding ?x) (open ?x) (through ?x) (aside ?x)
               (within-reach ?x) (portable ?x))

  (:action approach
    :parameters (?x)
    :precondition (and (facing nothing) (within-reach ?x))
    :effect (and (not (facing nothing)) (facing ?x)))

  (:action pick-up
    :parameters (?x)
    :precondition (and (facing ?x) (portable ?x) (holding nothing))
    :effect (and (not (facing ?x)) (facing nothing) (not (holding nothing)) (holding ?x)))

  (:action put-ball-aside
    :parameters ()
    :precondition (and (holding ball) (facing nothing))
    :effect (and (not (holding ball)) (holding nothing) (aside ball)))

  (:action open-box
    :parameters ()
    :precondition (facing box)
    :effect (and (not (facing box)) (facing key)))

  (:action unlock
    :parameters ()
    :precondition (and (facing door) (holding key) (aside ball))
    :effect (and (not (facing door)) (facing nothing) (open door)))

  (:action drop-key
    :parameters ()
    :precondition (and (holding key) (facing nothing))
    :effect (and (not (holding key)) (holding nothing)))

  (:action go-through
    :parameters ()
    :precondition (open door)
    :effect (through door))

  (:action approach-target
    :parameters ()
    :precondition (and (facing nothing) (through door))
    :effect (and (not (facing nothing)) (facing target))))
