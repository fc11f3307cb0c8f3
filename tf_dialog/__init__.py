"""Learns what an assistant should say next from transcripts and a knowledge base."""
