"""The page: its form, its examples, the plan of jobs for a view, and in `static/` its scripts."""
