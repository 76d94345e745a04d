"""Files: `models` for saved models, and `tables` for CSV and Parquet."""
