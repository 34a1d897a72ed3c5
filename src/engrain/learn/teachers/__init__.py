"""Whatever answers for the student: an LLM, an endpoint, a program or a policy."""
