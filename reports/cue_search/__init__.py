"""What is shown of a cue-search analysis."""
