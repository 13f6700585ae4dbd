"""From the warehouse to text and files."""
