"""Finds what is new, has it read, and stores it."""
