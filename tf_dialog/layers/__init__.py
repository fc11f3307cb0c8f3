"""The Keras layers of the two papers, one a file.

Shapes are written with B for the batch, T for turns, L for words, Z for memory blocks, D for the
width of a sentence or a state, and V for the vocabulary.
"""
