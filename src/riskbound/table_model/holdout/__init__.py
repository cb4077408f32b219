"""What is observed and certified about table models, on rows that they never saw."""
