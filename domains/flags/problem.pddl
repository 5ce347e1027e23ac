; The expert knows all six flags.
(define (problem collect-flags)
  (:domain flags)
  (:objects
    hall-a hall-b room-a room-b room-c room-d room-e - room
    flag-a flag-b flag-c flag-d flag-e flag-f - flag)
  (:init
    (at hall-a)
    (door hall-a room-a) (door room-a hall-a)
    (door hall-a room-d) (door room-d hall-a)
    (door hall-a hall-b) (door hall-b hall-a)
    (door hall-b room-b) (door room-b hall-b)
    (door hall-b room-c) (door room-c hall-b)
    (door room-c room-e) (door room-e room-c)
    (flag-in flag-a room-a)
    (flag-in flag-b room-b)
    (flag-in flag-c room-c)
    (flag-in flag-d room-d)
    (flag-in flag-e room-e)
    (flag-in flag-f room-e))
  (:goal (and
    (taken flag-a)
    (taken flag-b)
    (taken flag-c)
    (taken flag-d)
    (taken flag-e)
    (taken flag-f)
    (at room-d))))
