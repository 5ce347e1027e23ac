(define (problem collect-grass)
  (:domain minecraft)
  (:objects
    wood-2 wood-3 wood-4 - wood
    plank-2 plank-3 - plank)
  (:init
    ; The order that the expert has fixed.
    (follows wood-2 wood-1)
    (follows wood-3 wood-2)
    (follows wood-4 wood-3)
    (follows plank-1 wood-4)
    (follows plank-2 plank-1)
    (follows plank-3 plank-2)
    (follows stick-1 plank-3)
    (follows stick-2 stick-1)
    ; The last piece in the stock is the first to be used.
    (made-of plank-1 wood-4)
    (made-of plank-2 wood-3)
    (made-of plank-3 wood-2)
    (made-of stick-1 plank-3)
    (made-of stick-2 plank-2))
  (:goal (has grass)))
