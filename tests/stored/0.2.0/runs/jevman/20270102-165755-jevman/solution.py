GHOST = 1.32


def score(option):
    return GHOST * min(option["ghost_steps"], 8) - option["pellet_steps"]
