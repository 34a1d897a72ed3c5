def decide(row):
    return row["kilos"] > 20
