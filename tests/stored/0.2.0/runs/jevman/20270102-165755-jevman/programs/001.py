GHOST = 3.0


def score(option):
    return GHOST * min(option["ghost_steps"], 8) - option["pellet_steps"]
