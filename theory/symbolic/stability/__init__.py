"""Generated code that neither overflows nor cancels where the typed expression would."""
