"""What several methods use: time integration, refinement, the limit on work and Gaussian averages."""
