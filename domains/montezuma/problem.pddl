; The rooms, by the game's own numbers:
;
;              0  1  2
;           3  4  5  6  7
;        8  9 10 11 12 13 14
;    15 16 17 18 19 20 21 22 23
(define (problem level-1) (:domain pyramid)
  (:objects room-0 room-1 room-2 room-3 room-4 room-5 room-6 room-7 room-8 room-9 room-10 room-11
            room-12 room-13 room-14 room-15 room-16 room-17 room-18 room-19 room-20 room-21 room-22
            room-23 - room)
  (:init
    (at room-1) (= (keys) 0)
    (key-in room-1) (key-in room-7) (key-in room-14) (treasure-in room-15)
    (locked-way room-1 room-2) (= (doors room-1 room-2) 1)
    (way room-2 room-6) (way room-6 room-7) (way room-7 room-13)
    (way room-13 room-14) (way room-14 room-22) (way room-22 room-21) (way room-21 room-13)
    (way room-13 room-12) (way room-12 room-11) (way room-11 room-19)
    (way room-19 room-18) (way room-18 room-17)
    (locked-way room-17 room-16) (= (doors room-17 room-16) 2)
    (way room-16 room-15))
  (:goal (finished)))
