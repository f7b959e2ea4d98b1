"""What is computed: posteriors, scores, comparisons, and the saved result."""
