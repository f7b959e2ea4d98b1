"""Files and data frames in, validated data out."""
