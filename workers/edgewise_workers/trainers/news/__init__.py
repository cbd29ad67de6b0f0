"""Training code that DKN and GLORY share."""
