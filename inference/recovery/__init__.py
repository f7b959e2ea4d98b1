"""What a proposed bandit study could find out, from simulated people."""
