"""Results that owe nothing to the engines: tables from independent code, and a closed form."""
