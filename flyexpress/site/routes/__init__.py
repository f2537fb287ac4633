"""The addresses of each feature: `pages` under the site's root, and `api` under /api/v1/."""
