"""DSTC6 track 1 for TensorFlow Datasets. Importing this package registers `tfds_dstc6`."""

from tfds_dstc6.tfds_dstc6_dataset_builder import Builder

__all__ = ["Builder"]
