"""What stages read: records, their labels and scores, samples, and which results are current."""
