(define (problem get-the-treasure)
  (:domain key-and-door)
  (:init)
  (:goal (holding treasure)))
