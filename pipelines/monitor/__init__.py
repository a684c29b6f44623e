"""Each batch against training and against recent nights, into `monitors`."""
