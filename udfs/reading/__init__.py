"""Files in, blocks of uncleaned cells out."""
