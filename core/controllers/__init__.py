"""One folder for each autoscaler that Setpoint can replay."""
