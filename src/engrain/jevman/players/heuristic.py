"""A scoring program with the formula of the published teacher."""

DANGER = 100
TRAP = 80
FEAR = 3
FEAR_STEPS = 20
FEAR_OF_APPROACH = 2.5
HUNGER = 1
HUNGER_STEPS = 12
HUNT = 40
CHASE = 3
CHASE_STEPS = 15


def score(option: dict[str, float]) -> float:
    fear = FEAR * max(0, FEAR_STEPS - option["ghost_steps"])
    if option["ghost_approaching"]:
        fear *= FEAR_OF_APPROACH
    points = -DANGER * option["danger"] - TRAP * option["trap"] - fear
    points += HUNGER * max(0, HUNGER_STEPS - option["pellet_steps"])
    if option["prey_steps"] < 99:
        points += HUNT + CHASE * max(0, CHASE_STEPS - option["prey_steps"])
    return points
