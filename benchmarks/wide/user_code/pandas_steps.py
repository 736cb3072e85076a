import pandas as pd


def add_gross(df: pd.DataFrame) -> pd.DataFrame:
    return df.assign(gross=df.amount * 2, state=df.status.str.upper())


def add_gross_by_row(df: pd.DataFrame) -> pd.DataFrame:
    return df.assign(gross=[row.amount * 2 for _, row in df.iterrows()])


def add_gross_to_source(dfs: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    return {"target": add_gross(dfs["source"])}
