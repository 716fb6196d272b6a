"""The solver over HTTP, with a page to explore it. `app` needs the `serve` extra."""
