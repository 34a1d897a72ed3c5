"""Models behind an OpenAI-compatible API. `client.py` tells the idea."""

from engrain.llm.remote.client import RemoteLLM

__all__ = ["RemoteLLM"]
