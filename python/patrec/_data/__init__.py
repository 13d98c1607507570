"""Reading arrays, tables and labels."""
