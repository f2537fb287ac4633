"""The pages, routes and commands that span apps."""
