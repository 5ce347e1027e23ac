; Places are named for their part in the trip, so one plan serves all 300 starts.
(define (problem any-trip)
  (:domain taxi)
  (:objects street origin destination - place)
  (:init (taxi-at street) (passenger-at origin))
  (:goal (passenger-at destination)))
