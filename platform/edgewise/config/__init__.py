"""Settings, the home directory and device detection."""
