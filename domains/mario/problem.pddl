(define (problem open-the-door)
  (:domain mario)
  (:init (upstairs))
  (:goal (door-open)))
