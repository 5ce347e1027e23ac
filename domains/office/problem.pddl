(define (problem coffee-and-mail)
  (:domain office)
  (:init)
  (:goal (delivered)))
