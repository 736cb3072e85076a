"""The words of Spark's grammar that the preparer must know."""

QUERY_WORDS = {"SELECT", "WITH", "VALUES", "FROM"}
SYNTAX_WORDS = QUERY_WORDS | {
    *("ALL", "AND", "AS", "BETWEEN", "CASE", "CUBE", "DISTINCT", "DIV", "ELSE", "EXCEPT", "FOR", "GROUP"),
    *("HAVING", "IN", "INTERSECT", "JOIN", "LATERAL", "LIMIT", "MINUS", "NOT", "NULLS", "OFFSET", "ON", "OR"),
    *("OVER", "PIVOT", "QUALIFY", "ROLLUP", "TABLESAMPLE", "THEN", "UNION", "UNPIVOT", "USING", "WHEN"),
    "WHERE",
}
BEFORE_QUERY = {"", "(", "UNION", "ALL", "DISTINCT", "EXCEPT", "INTERSECT", "MINUS"}
MATCH_WORDS = {"LIKE", "ILIKE", "RLIKE", "REGEXP"}
CLAUSE_WORDS = {"FROM", "WHERE", "GROUP BY", "HAVING", "ORDER BY", "UNION"}
TYPED_LITERALS = {"DATE", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ"}
ARGUMENT_WORDS = {
    "EXTRACT": ("FROM",),
    "OVERLAY": ("PLACING", "FROM", "FOR"),
    "POSITION": ("IN",),
    "SUBSTR": ("FROM", "FOR"),
    "SUBSTRING": ("FROM", "FOR"),
    "TRIM": ("FROM",),
}
TRIM_SIDES = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}
PLAIN_NAMES = {
    *("ALTER", "ARRAY", "ASOF", "CONNECT_BY_ROOT", "CREATE", "DESCRIBE", "DROP", "FETCH", "GLOB", "GRANT"),
    *("IF", "INTERVAL", "ISNULL", "LIST", "LOCK", "MAP", "NOTNULL", "NULLABLE", "OBJECT", "OVERLAPS"),
    *("RETURNING", "REVOKE", "ROLLBACK", "STRAIGHT_JOIN", "STRUCT", "XOR"),
    *("CURRENT_CATALOG", "CURRENT_DATE", "CURRENT_DATETIME", "CURRENT_ROLE", "CURRENT_SCHEMA"),
    *("CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_USER", "LOCALTIME", "LOCALTIMESTAMP", "SESSION_USER"),
}
"""They mean something to sqlglot, but in a Spark query they are names."""
NAMES_TOO = {"ANY", "CUBE", "LIMIT", "OFFSET", "RANGE", "ROLLUP", "VALUES", "WINDOW"}
"""They are names where an operand must come and one of `AFTER_OPERAND` follows."""
NAMES_BEFORE_PLUS = {*NAMES_TOO, "DIV", "GROUP", "MINUS", "NULLS", "OVER", "PIVOT"}
"""Where an operand must come, a + after them is an addition and not a sign."""
NEVER_NAMES = SYNTAX_WORDS - NAMES_BEFORE_PLUS - PLAIN_NAMES
AFTER_OPERAND = {
    *(*",)]=<>/%[", "", "!=", "<>", "<=", ">=", "||", "AS", "ASC", "DESC", "IN", "IS"),
    *CLAUSE_WORDS,
}
CONNECTIVES = {"AND", "AS", "BETWEEN", "ELSE", "IN", "OR", "THEN", "WHEN"}
"""Outside calls they need no check, and an operand follows."""
PLAIN_SYMBOLS = {".", "=", "<>", "!=", "<", "<=", ">=", "/", "%", "||"}
"""sqlglot reads them as Spark does, and an operand follows."""
SPECIAL = {*SYNTAX_WORDS, *MATCH_WORDS, *TRIM_SIDES, *TYPED_LITERALS, *PLAIN_NAMES, "PLACING"}
