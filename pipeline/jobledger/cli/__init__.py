"""Parses arguments and prints. A command imports what it needs only when it runs, so that queries start fast."""
