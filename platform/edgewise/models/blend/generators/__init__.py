"""The candidate generators. Their scores are summed, and the items with the highest sums are the candidates."""
