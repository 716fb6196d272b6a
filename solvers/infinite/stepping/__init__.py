"""Stepping the general laws, which a plateau, a spectrum or sampled jumps make hard for any one solver."""
