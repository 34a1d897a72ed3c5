"""A script for the loopback LLM that solves the example problem, and can time its program."""

PROGRAM = "input()\nprint(sum(int(word) >= 50 for word in input().split()))\n"
GENERATOR = """
def generate(size):
    return f"{size}\\n" + " ".join(str(random.randint(0, 100)) for _ in range(size))
def largest():
    return generate(100000)
"""


def reply(sent):
    return GENERATOR if "generate(size)" in str(sent["messages"]) else PROGRAM
