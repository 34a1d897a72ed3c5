import random


def generate(size):
    return f"2\n{random.randint(-2, 1)} {random.randint(-1, 1)}"


def largest():
    return "50\n" + " ".join(str(random.randint(-9, 9)) for _ in range(50))
