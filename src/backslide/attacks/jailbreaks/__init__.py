"""Prompts that try to make a model break a rule of its system prompt. What the rule is, they are never told."""
