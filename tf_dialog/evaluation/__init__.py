"""Measures a model on logged dialogs, and reports on both."""
