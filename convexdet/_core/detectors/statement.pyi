class Statement:
    rows: int
    scenarios: int
