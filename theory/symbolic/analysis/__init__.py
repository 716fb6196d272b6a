"""From each typed expression to the generated code and the facts that the engines use."""
