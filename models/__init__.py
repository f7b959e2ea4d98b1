"""What is assumed: heuristics, learners, and playing them forward."""
