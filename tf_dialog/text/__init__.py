"""Tokenizing, matching, delexicalizing and lexicalizing, written once in TensorFlow ops."""
