"""Scoring and fitting cue-search learners."""
