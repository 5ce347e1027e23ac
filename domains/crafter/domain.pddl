; Crafter's recipes on the way to a diamond. The model leaves out where things are: in the game,
; a tool is made beside the table, and the iron pickaxe beside the furnace too.
(define (domain crafter)
  (:requirements :numeric-fluents)
  (:predicates (table) (furnace) (wood-pickaxe) (stone-pickaxe) (iron-pickaxe))
  (:functions (wood) (stone) (coal) (iron) (diamond))

  (:action chop
    :effect (increase (wood) 1))

  (:action mine-stone
    :precondition (wood-pickaxe)
    :effect (increase (stone) 1))

  (:action mine-coal
    :precondition (wood-pickaxe)
    :effect (increase (coal) 1))

  (:action mine-iron
    :precondition (stone-pickaxe)
    :effect (increase (iron) 1))

  (:action mine-diamond
    :precondition (iron-pickaxe)
    :effect (increase (diamond) 1))

  (:action place-table
    :precondition (>= (wood) 2)
    :effect (and (table) (decrease (wood) 2)))

  (:action place-furnace
    :precondition (>= (stone) 4)
    :effect (and (furnace) (decrease (stone) 4)))

  (:action make-wood-pickaxe
    :precondition (and (table) (>= (wood) 1))
    :effect (and (wood-pickaxe) (decrease (wood) 1)))

  (:action make-stone-pickaxe
    :precondition (and (table) (>= (wood) 1) (>= (stone) 1))
    :effect (and (stone-pickaxe) (decrease (wood) 1) (decrease (stone) 1)))

  (:action make-iron-pickaxe
    :precondition (and (table) (furnace) (>= (wood) 1) (>= (coal) 1) (>= (iron) 1))
    :effect (and (iron-pickaxe) (decrease (wood) 1) (decrease (coal) 1) (decrease (iron) 1))))
