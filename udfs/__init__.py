"""All that runs on executors. It needs only NumPy, Numba, pandas, pyarrow and PySpark."""
