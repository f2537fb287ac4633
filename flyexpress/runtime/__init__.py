"""The embedded Postgres and the processes of a running site."""
