; The path goes down, left and back up, and stops in front of the key that opens nothing.
(define (problem reach-the-destination)
  (:domain household-overplanned)
  (:objects
    cell-9-3 cell-10-3 cell-11-3 cell-12-3 cell-12-2 cell-12-1
    cell-11-1 cell-10-1 cell-9-1 cell-8-1 cell-7-1 - cell)
  (:init
    (at cell-9-3)
    (path cell-9-3 cell-10-3)
    (path cell-10-3 cell-11-3)
    (path cell-11-3 cell-12-3)
    (path cell-12-3 cell-12-2)
    (path cell-12-2 cell-12-1)
    (path cell-12-1 cell-11-1)
    (path cell-11-1 cell-10-1)
    (path cell-10-1 cell-9-1)
    (path cell-9-1 cell-8-1)
    (path cell-8-1 cell-7-1)
    (beside-key cell-7-1))
  (:goal (at-destination)))
