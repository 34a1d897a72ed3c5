"""The containers that rows and problems both come in: gzip, JSON, Parquet and Arrow.

Nothing here imports NumPy, which judging and solving should not wait for.
"""
