"""A question from its first event to its last: run in its own task, stoppable, saved and measured."""
