"""What every autoscaler shares: signals, the world, the replay, its scores, and tuning."""
