(define (problem reach-the-destination)
  (:domain household)
  (:init)
  (:goal (at-destination)))
