from datetime import datetime
from decimal import Decimal
from itertools import permutations

import pyarrow as pa
import pytest

ROWS = {"id": [1, 2, 3], "Name": ["a", None, "c"], "a.`b": [1.5, None, 0.0]}


def one(pipeline, type, attributes=""):
    pipeline.copy(f"{{ type = {type}Transformer\n{attributes} }}")


def test_filter(pipeline):
    one(pipeline, "Filter", """filterClause = "name <> 'a' or id = 1", subFeedTypeForValidation = x""")
    assert pipeline.run(ROWS)["id"].to_pylist() == [1, 3]


def test_whitelist_keeps_the_inputs_order(pipeline):
    one(pipeline, "Whitelist", 'columnWhitelist = ["a.`b", NAME]')
    assert pipeline.run(ROWS).column_names == ["Name", "a.`b"]


def test_blacklist(pipeline):
    one(pipeline, "Blacklist", "columnBlacklist = [name]")
    assert pipeline.run(ROWS).to_pydict() == {"id": ROWS["id"], "a.`b": ROWS["a.`b"]}


@pytest.mark.parametrize(
    ("type", "attributes"),
    [
        ("Filter", 'filterClause = "id > 0 and nme is null"'),
        ("Whitelist", "columnWhitelist = [id, nme]"),
        ("Blacklist", "columnBlacklist = [nme]"),
        ("AdditionalColumns", 'additionalDerivedColumns.x = "upper(nme)"'),
        ("Columns", "renamedColumns { nme = x }"),
        ("Columns", "droppedColumns = [nme]"),
        ("ConvertNullValues", "excludeColumns = [nme]"),
        ("DataValidation", 'rules = [{ type = RowLevelValidationRule, condition = "nme is null" }]'),
        ("Deduplicate", 'primaryKeyColumns = [id], rankingExpression = "nme desc"'),
        ("Deduplicate", "primaryKeyColumns = [nme], rankingExpression = id"),
        ("EncryptColumns", "key = 0123456789abcdef, encryptColumns = [nme]"),
        ("DecryptColumns", "key = 0123456789abcdef, decryptColumns = [nme]"),
    ],
)
def test_misspelt_column_fails_in_init_at_its_place(pipeline, type, attributes):
    one(pipeline, type, attributes)
    output = pipeline.failure(ROWS, "Init")
    assert pipeline.place_of("nme") in output and 'did you mean "Name"' in output


@pytest.mark.parametrize(
    ("type", "attributes", "message"),
    [
        ("Filter", 'filterClause = "id >"', "syntax error"),
        ("Filter", 'filterClause = "true union select 1"', "one expression"),
        ("Whitelist", "columnWhitelist = []", "is empty"),
        ("AdditionalColumns", "additionalColumns.x = runid2", "runId"),
        ("ConvertNullValues", "includeColumns = [a], excludeColumns = [b]", "keep one"),
        ("Deduplicate", "rankingExpression = id", "primaryKeyColumns"),
        ("StandardizeColNames", "replaceNonStandardSQLNameCharsWithUnderscores = true", "Chars = false"),
        ("ScalaCodeSparkDf", "code = x", "no JVM"),
    ],
)
def test_mistakes_in_validation(pipeline, type, attributes, message):
    one(pipeline, type, attributes)
    assert message in str(pipeline.problem())


@pytest.mark.parametrize(
    ("type", "attributes", "table", "message"),
    [
        ("Filter", "filterClause = id", ROWS, "must be true or false"),
        ("Blacklist", "columnBlacklist = [x]", {"x": [1]}, "no column would be left"),
        ("Columns", "renamedColumns.id = name", ROWS, 'two columns would be named "name"'),
        ("ConvertNullValues", "valueForNumber = 999", {"x": pa.array([1], pa.int8())}, "does not fit"),
        ("StandardizeColNames", "", {"aB": [1], "a_b": [2]}, 'would be named "a_b"'),
        ("StandardizeColNames", "", {"名前": [1]}, "nothing would be left"),
        ("SparkFlattenDf", "", {"a": [{"b": 1}], "A_b": [2]}, '"a.b" would be named "a_b"'),
    ],
)
def test_mistakes_in_init(pipeline, type, attributes, table, message):
    one(pipeline, type, attributes)
    assert message in pipeline.failure(table, "Init")


def test_additional_columns(pipeline, workspace):
    constants = """name = "'it\\\\'s'", run = runId, at = runStartTime, parts = partitionValues"""
    derived = 'next = "id + run", twice = "next * 2"'
    one(
        pipeline,
        "AdditionalColumns",
        f"additionalColumns {{ {constants} }}, additionalDerivedColumns {{ {derived} }}",
    )
    inputs = {"stg-in": pa.table({"NAME": ["x"], "id": [5]})}
    found = workspace.load().simulate("ids:step", inputs, partition_values=[{"day": "1"}])["out"]
    (row,) = found.to_pylist()
    assert isinstance(row.pop("at"), datetime) and found["run"].type == pa.int32()
    expected = {"name": "it's", "id": 5, "run": 1, "parts": [[("day", "1")]], "next": 6, "twice": 12}
    assert list(row.items()) == list(expected.items())


def test_columns_adds_then_renames_then_drops(pipeline):
    steps = (
        'additionalDerivedColumns.c = "a + b", renamedColumns { a = b, b = a, c = d }, droppedColumns = [a]'
    )
    one(pipeline, "Columns", steps)
    assert pipeline.run({"a": [1], "b": [2]}).to_pylist() == [{"b": 1, "d": 3}]


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ("", ["na", -1, -1, None]),
        ("""includeColumns = [S, b], valueForString = "'" """, ["'", None, None, None]),
        ("excludeColumns = [s], valueForNumber = 0", [None, 0, 0, None]),
    ],
)
def test_convert_null_values(pipeline, attributes, expected):
    kinds = {"s": pa.string(), "i": pa.int8(), "d": pa.decimal128(5, 2), "b": pa.bool_()}
    one(pipeline, "ConvertNullValues", attributes)
    found = pipeline.run({name: pa.nulls(1, kind) for name, kind in kinds.items()})
    assert list(found.to_pylist()[0].values()) == expected and found.schema.types == list(kinds.values())


def test_data_validation_reports_false_and_null(pipeline):
    rules = """{ type = RowLevelValidationRule, condition = "m < 3" }
        { type = RowLevelValidationRule, condition = "name = 'a'", errorMsg = "isn't a" }"""
    one(pipeline, "DataValidation", f"rules = [{rules}], errorsColumn = faults")
    found = pipeline.run({"m": [1, 2, 3], "name": ROWS["Name"]})["faults"].to_pylist()
    assert found == [[], ["isn't a"], ['validation rule "m < 3" failed!', "isn't a"]]


@pytest.mark.parametrize(
    ("ranking", "best"),
    [("_rank", 9), ("_rank DESC", 9), ("_rank asc", 1), ("-(_rank)desc", 1), ("_rank asc nulls first", None)],
)
def test_deduplicate_ranks(pipeline, ranking, best):
    one(pipeline, "Deduplicate", f'primaryKeyColumns = [K], rankingExpression = "{ranking}"')
    assert pipeline.run({"k": [1, 1, 1], "_rank": [1, None, 9]}).to_pylist() == [{"k": 1, "_rank": best}]


def test_deduplicate_breaks_ties_by_value(pipeline):
    one(pipeline, "Deduplicate", "primaryKeyColumns = [k], rankingExpression = k")
    for order in permutations([1, 2, 3]):
        tags = pa.array([[("a", n)] for n in order], pa.map_(pa.string(), pa.int32()))
        assert pipeline.simulate({"k": [1] * 3, "tags": tags})["tags"].to_pylist() == [[("a", 3)]]


def test_deduplicate_keeps_rows_without_a_key(pipeline):
    one(pipeline, "Deduplicate", "primaryKeyColumns = [a, b], rankingExpression = v")
    found = pipeline.run({"a": [1, 1, None, None, 1], "b": [None, None, None, None, 1], "v": [1, 2, 3, 4, 5]})
    assert sorted(found["v"].to_pylist()) == [2, 3, 4, 5]


@pytest.mark.parametrize(
    ("attributes", "names"),
    [
        ("", {"orderID": "order_id", "HTTPCode": "httpcode", "Unit Price": "unit_price", "a__b_": "a_b"}),
        ("", {"unit price": "unitprice", "__xY": "__x_y", "GrößeÜé": "groee_uee"}),
        ("camelCaseToLower = false", {"orderID": "orderid", "a__b_": "a__b_"}),
        ("normalizeToAscii = false, removeNonStandardSQLNameChars = false", {"Grüße x": "grüße x"}),
        (
            "removeNonStandardSQLNameChars = false, replaceNonStandardSQLNameCharsWithUnderscores = true",
            {"a - b": "a_b"},
        ),
    ],
)
def test_standardize_names(pipeline, attributes, names):
    one(pipeline, "StandardizeColNames", attributes)
    assert pipeline.run({name: [1] for name in names}).column_names == list(names.values())


def test_standardized_types_keep_every_digit(pipeline):
    expected = {(2, 0): "int8", (4, 0): "int16", (9, 0): "int32", (10, 0): "int64", (6, 2): "float"}
    expected |= {(7, 2): "double", (19, 0): "decimal128(19, 0)", (16, 2): "decimal128(16, 2)"}
    table = {f"d{p}": pa.array([Decimal("9" * p).scaleb(-s)], pa.decimal128(p, s)) for p, s in expected}
    one(pipeline, "StandardizeSparkDatatypes")
    found = pipeline.run(table)
    assert list(map(str, found.schema.types)) == list(expected.values())
    for name, values in table.items():
        assert Decimal(found[name].cast(pa.string())[0].as_py()) == values[0].as_py()


NESTED = {"a": [{"b": {"c": 1}, "l": [{"x": 1}, {"x": 2}]}, None], "id": [1, 2], "n": [[[7]], []]}


def test_flatten(pipeline):
    one(pipeline, "SparkFlattenDf")
    found = pipeline.run(NESTED)
    assert found.column_names == ["id", "n", "a_l", "a_b_c"] and found["a_b_c"].to_pylist() == [1, None]


def test_flatten_with_explode(pipeline, workspace):
    one(pipeline, "SparkFlattenDf", "enableExplode = true")
    assert pipeline.run(NESTED).column_names == ["id", "n", "a_b_c", "a_l_x"]
    assert workspace.rows("out") == [(1, 7, 1, 1), (1, 7, 1, 2), (2, None, None, None)]


def test_repartition_changes_nothing(pipeline):
    one(pipeline, "SparkRepartition", "numberOfTasksPerPartition = 2, keyCols = [id]")
    assert pipeline.run(ROWS).to_pydict() == ROWS


def test_debug_only_logs(pipeline, workspace):
    one(pipeline, "Debug", "show = true, explain = true, showOptions.numRows = 2, titleMarker = __")
    pipeline.store(ROWS)
    output = workspace.run()
    assert "__ debug: schema of stg-in __" in output and "Name: string" in output and "SELECT" in output
    assert "2  | NULL | NULL" in output and "3  | c" not in output
    assert len(workspace.rows("out")) == 3


WRAPPER = "{{ type = DfTransformerWrapperDfsTransformer, transformer {{ {} }}, {} }}"
UNION = ', { type = SQLDfsTransformer, code.out = "select id from stg_in union all select id from other" }'


@pytest.mark.parametrize(("names", "expected"), [("", [10, 20]), ("subFeedsToApply = [other]", [1, 20])])
def test_wrapper(pipeline, names, expected):
    inner = 'type = SQLDfTransformer, code = "select id * 10 as id from %{inputViewName}"'
    pipeline.custom(WRAPPER.format(inner, names) + UNION)
    assert sorted(pipeline.simulate({"id": [1]}, other={"id": [2]})["id"].to_pylist()) == expected


def test_wrapper_checks_names_in_validation(pipeline):
    pipeline.custom(WRAPPER.format("type = DebugTransformer", "subFeedsToApply = [othr]") + UNION)
    assert 'did you mean "other"' in str(pipeline.problem())


@pytest.mark.parametrize(
    ("query", "culprit", "message"),
    [
        ("select cast(id || '' as int) a, cast(name as int) b from stg_in", "cast(name", "'a' to int"),
        ("select 1 from stg_in where Name > 2 group by 1", "Name > 2", "'a' to bigint"),
        ("select sum(id / (id + 1)) a, sum(id / (id - 2)) b from stg_in", "id / (id - 2)", "by zero"),
        ("select date(NAME) d from stg_in group by cast(name as date)", "cast(name", "'a' to date"),
    ],
)
def test_a_failure_on_a_row_points_at_its_expression(pipeline, query, culprit, message):
    one(pipeline, "SQLDf", f'code = "{query}"')
    output = pipeline.failure(ROWS, "Exec")
    assert pipeline.place_of(culprit) in output and message in output and "[at " not in output


def test_derived_columns_see_those_before_them_and_no_later_ones(pipeline):
    derived = """a = "id + 1", id = "id * 10", b = "A + id", c = "explode(array(1, 2))"
        d = "count(*) over ()", B = "-b" """
    one(pipeline, "AdditionalColumns", f"additionalDerivedColumns {{ {derived} }}")
    rows = pipeline.simulate({"id": [1]}).sort_by("c").to_pydict()
    assert rows == {"id": [10, 10], "a": [2, 2], "B": [-12, -12], "c": [1, 2], "d": [2, 2]}
