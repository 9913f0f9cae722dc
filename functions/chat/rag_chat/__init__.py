"""The chat function: the agent, its HTTP API and the browser app."""
