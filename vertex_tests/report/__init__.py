"""From outcomes to what the user sees."""
