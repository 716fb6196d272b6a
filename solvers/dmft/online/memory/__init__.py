"""The scheme that conditions on running sums of the past. Its cost is linear in the number of steps."""
