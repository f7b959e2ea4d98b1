"""What is shown: figures, pages and wording. No statistics are computed here."""
