"""Each night's riskiest cards or accounts, for review."""
