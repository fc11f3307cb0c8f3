"""The Keras layers of the two papers, one a file.

Nothing is padded: sequences of any lengths are ranges of the rows of one table. Shapes are written
with B for sequences, N for their steps in all, S for the rows of the table, Z for memory blocks,
D for the width of a sentence or a state, and V for the vocabulary.
"""
