"""What earlier runs have recorded, and what has changed since."""
