; The crafter task's recipes, with what it takes to find a diamond and to stay alive.
; The model is rough: it has no map, and no creatures.
(define (domain survival)
  (:requirements :numeric-fluents)
  (:predicates
    (table) (furnace)
    (wood-pickaxe) (stone-pickaxe) (iron-pickaxe) (wood-sword) (stone-sword) (iron-sword)
    (packed) (at-table) (at-forge) (diamond-in-view) (diamond-near) (facing-diamond))
  (:functions (wood) (stone) (coal) (iron) (diamond) (ore) (water) (food) (rest))

  ; Staying alive. These count all that the player has had, so they never fall.
  (:action drink :effect (increase (water) 3))
  (:action eat :effect (increase (food) 3))
  (:action sleep :effect (increase (rest) 3))

  ; Gathering.
  (:action chop :effect (increase (wood) 1))
  (:action mine-stone :precondition (wood-pickaxe) :effect (increase (stone) 1))
  (:action mine-coal :precondition (wood-pickaxe) :effect (increase (coal) 1))
  (:action mine-iron :precondition (stone-pickaxe) :effect (increase (iron) 1))

  (:action place-table
    :precondition (>= (wood) 2)
    :effect (and (table) (decrease (wood) 2)))

  (:action place-furnace
    :precondition (>= (stone) 4)
    :effect (and (furnace) (decrease (stone) 4)))

  (:action make-wood-pickaxe
    :precondition (and (table) (>= (wood) 1))
    :effect (and (wood-pickaxe) (decrease (wood) 1)))

  (:action make-wood-sword
    :precondition (and (table) (>= (wood) 1))
    :effect (and (wood-sword) (decrease (wood) 1)))

  (:action make-stone-pickaxe
    :precondition (and (table) (>= (wood) 1) (>= (stone) 1))
    :effect (and (stone-pickaxe) (decrease (wood) 1) (decrease (stone) 1)))

  (:action make-stone-sword
    :precondition (and (table) (>= (wood) 1) (>= (stone) 1))
    :effect (and (stone-sword) (decrease (wood) 1) (decrease (stone) 1)))

  ; Iron tools are made beside a table and a furnace. The first table is far behind by then.
  (:action pack
    :precondition (and (>= (wood) 1) (>= (coal) 1) (>= (iron) 1))
    :effect (packed))

  (:action place-second-table
    :precondition (and (packed) (>= (wood) 2))
    :effect (and (at-table) (decrease (wood) 2)))

  (:action join-furnace
    :precondition (and (at-table) (furnace))
    :effect (at-forge))

  (:action make-iron-pickaxe
    :precondition (and (at-forge) (>= (wood) 1) (>= (coal) 1) (>= (iron) 1))
    :effect (and (iron-pickaxe) (decrease (wood) 1) (decrease (coal) 1) (decrease (iron) 1)))

  (:action make-iron-sword
    :precondition (and (at-forge) (>= (wood) 1) (>= (coal) 1) (>= (iron) 1))
    :effect (and (iron-sword) (decrease (wood) 1) (decrease (coal) 1) (decrease (iron) 1)))

  ; Finding a diamond. Mining more ore leads the player on through rock that it has not seen.
  (:action prospect :precondition (iron-pickaxe) :effect (increase (ore) 1))
  (:action spot-diamond :precondition (iron-pickaxe) :effect (diamond-in-view))
  (:action approach-diamond :precondition (diamond-in-view) :effect (diamond-near))
  (:action face-diamond :precondition (diamond-near) :effect (facing-diamond))
  (:action mine-diamond :precondition (facing-diamond) :effect (increase (diamond) 1)))
