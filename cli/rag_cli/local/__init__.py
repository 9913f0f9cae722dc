"""The local stack: what stands in for AWS and a model provider on one machine."""
