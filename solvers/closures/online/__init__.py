"""The on-line field equation, for cumulative distributions on adaptive meshes."""
