"""The Django database backend for the embedded Postgres."""
