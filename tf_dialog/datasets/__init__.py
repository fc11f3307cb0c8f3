"""Dialogs as TensorFlow Datasets. Importing this package or `sources` does not import TFDS."""
