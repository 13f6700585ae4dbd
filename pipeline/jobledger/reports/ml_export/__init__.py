"""Roofline samples as training, validation and test sets."""
