"""What is shown of a bandit analysis."""
