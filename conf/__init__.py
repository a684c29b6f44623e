"""The task files and Spark defaults that ship with Nightscore."""
