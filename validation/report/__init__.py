"""The results of a validation, as a table, as data and as a page with plots."""
