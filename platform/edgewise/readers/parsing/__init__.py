"""Column parsing: maps source columns to fields and converts their cells to typed values."""
