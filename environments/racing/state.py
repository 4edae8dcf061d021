"""Where each value lies in the state of a race. Units are SI; angles, offsets and side speeds are to the left."""

from nearglue.arrays import Array

STEP_SECONDS = 0.1

# The paper's nine status values. The wheels, in rad/s, are front right, front left, rear right and rear left.
DAMAGE, GEAR, RPM, FORWARD, SIDEWAYS, WHEELS = range(6)
STATUS_SIZE = WHEELS + 4
# DISTANCE counts from the line. HEADING is against the track's. SHIFT_WAIT counts the steps until the next shift.
DISTANCE, OFFSET, HEADING, YAW_RATE, SHIFT_WAIT = range(STATUS_SIZE, STATUS_SIZE + 5)
# The referee's notes: the distance at the start and a step ago, the points so far, and the latest progress.
GRID, EARLIER, POINTS, MARK, MARK_STEP = range(SHIFT_WAIT + 1, SHIFT_WAIT + 6)
# Then the opponents in grid order, with these items each.
FIRST_OPPONENT = MARK_STEP + 1
THEIR_DISTANCE, THEIR_OFFSET, THEIR_SPEED, THEIR_PACE, OPPONENT_SIZE = range(5)


def opponent_at(number: int) -> int:
    return FIRST_OPPONENT + OPPONENT_SIZE * number


def opponent_count(state: Array) -> int:
    return (len(state) - FIRST_OPPONENT) // OPPONENT_SIZE
