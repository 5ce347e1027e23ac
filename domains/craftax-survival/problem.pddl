(define (problem thrive)
  (:domain survival)
  (:init
    (= (wood) 0) (= (stone) 0) (= (coal) 0) (= (iron) 0) (= (diamond) 0) (= (ore) 0)
    (= (water) 9) (= (food) 9) (= (rest) 9))
  (:goal (and
    (>= (diamond) 1) (>= (ore) 12)
    (wood-sword) (stone-sword) (iron-sword)
    (>= (wood) 2) ; Enough for one more table.
    (>= (water) 27) (>= (food) 24) (>= (rest) 18)))) ; Enough for about two days.
