"""Components that DKN and GLORY share.

Each network is written once against the array API: it trains on torch tensors and serves on NumPy arrays.
"""
