"""Read-only commands: `sql`, `status`, `explain`, `token`, and the catalog."""
