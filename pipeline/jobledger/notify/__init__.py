"""Writes to users about their jobs, to leaders about their budgets, and to the administrator about both."""
