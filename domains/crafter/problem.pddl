(define (problem diamond)
  (:domain crafter)
  (:init (= (wood) 0) (= (stone) 0) (= (coal) 0) (= (iron) 0) (= (diamond) 0))
  (:goal (>= (diamond) 1)))
