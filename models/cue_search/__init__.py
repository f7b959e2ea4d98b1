"""Learners of cue search orders (Mistry, Lee & Newell). Arrays are (trial, cue, ...)."""
