; Right as far as it goes. It says nothing of the battery or the forklift.
(define (domain warehouse)
  (:requirements :strips)
  (:predicates (holding ?parcel) (scanned ?parcel) (shipped ?parcel))

  (:action pick
    :parameters (?parcel)
    :precondition (and)
    :effect (holding ?parcel))

  (:action scan
    :parameters (?parcel)
    :precondition (holding ?parcel)
    :effect (scanned ?parcel))

  (:action ship
    :parameters (?parcel)
    :precondition (scanned ?parcel)
    :effect (shipped ?parcel)))
