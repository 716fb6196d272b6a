"""The batch field equation, for quantiles that move."""
