"""The laws of an example's fields y and label z."""
