"""What every plan must make true, and how much of each resource it must gather."""
