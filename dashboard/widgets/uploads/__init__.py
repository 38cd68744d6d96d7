"""Take a user's files in place, and ask what they leave open."""
