"""The dialect of each database."""

from ..._errors import InputError
from .dialects import Dialect

_UNLESS_NAN = "IF(IS_NAN({0}), NULL, {0})"  # For a database where NaN does not equal itself.

_SPARK = Dialect(
    "spark",
    "Spark SQL",
    pack="STRUCT({}.*)",
    # Spark interprets this lambda. Generating Java for a large tree would exhaust its heap.
    large="ZIP_WITH(ARRAY(0), ARRAY(0), ({prefix}left, {prefix}right) -> {})[0]",
    # In a plain CASE, Spark would work out the key again for each branch.
    with_key="TRANSFORM(ARRAY({key}), {name} -> {case})[0]",
    finite="{}D",  # A setting makes even 1e0 a decimal.
    by_code=r"['\\\x00-\x1f]|\$(?=\{)",  # It would fill in ${name}, even in quotes.
    exact_text="CAST({} AS STRING)",
    local_timestamp="TIMESTAMP_NTZ",
    timestamp="TIMESTAMP_LTZ",
    seconds="CAST(CAST({0} AS INTERVAL DAY TO SECOND) AS DECIMAL(24, 6))",
    days="UNIX_DATE(MAKE_DATE({}, {}, {}))",
)
_POSTGRES = Dialect(
    "postgres",
    "PostgreSQL",
    pack="CAST({}.* AS RECORD)",
    unpack="({row}).*",
    fence=" OFFSET 0",
    double="FLOAT8",
    finite="({})::FLOAT8",
    is_single="PG_TYPEOF({}) = 'real'::REGTYPE",
    through_text="CAST(CAST({0} AS TEXT) AS FLOAT8)",
    text="CAST({} AS TEXT)",
    matches="({} ~ {})",
    group="(REGEXP_MATCH({0}, {1}))[{2}]",
    every_match=", 'g'",
    longest_name=63,
)
_DUCKDB = Dialect(
    "duckdb",
    "DuckDB",
    pack="STRUCT_PACK(*COLUMNS({}.*))",
    ignores_case=True,
    nfc="NFC_NORMALIZE({})",
    matches="REGEXP_MATCHES({}, {})",
    every_match=", 'g'",
    # Its cast rounds to the nearest microsecond.
    whole_microseconds="({0}::{1} - TO_MICROSECONDS(({0}::{1} > {0})::INT))",
)
_BIGQUERY = Dialect(
    "bigquery",
    "BigQuery",
    pack="{}",
    brackets="({})",
    ignores_case=True,
    name_marks="&%=+:'<>#|",
    quotes_paths=True,
    double="FLOAT64",
    whole="INT64",
    not_nan=_UNLESS_NAN,
    is_single="",
    through_text="CAST(CAST({0} AS STRING) AS FLOAT64)",
    by_code=r"['\\\x00-\x1f]",
    character=r"'\x{:02x}'",
    text="COLLATE(CAST({} AS STRING), '')",  # Its regular expressions take no collation.
    exact_text="COLLATE(CAST({} AS STRING), '')",
    nfc="NORMALIZE({}, NFKC)",
    matches="REGEXP_CONTAINS({}, {})",
    group="REGEXP_EXTRACT({0}, {1})",
    local_timestamp="DATETIME",
    timestamp="TIMESTAMP",
    # Only through its text does a time of day become an interval.
    seconds="UNIX_MICROS(TIMESTAMP_SECONDS(0) + CAST(CAST({0} AS STRING) AS INTERVAL)) / 1e6",
    days="UNIX_DATE(DATE({}, {}, {}))",
    longest_name=300,
    longest_query=1_000_000,
    most_columns=10_000,
)
_SNOWFLAKE = Dialect(
    "snowflake",
    "Snowflake",
    unpack="* EXCLUDE ({helpers})",
    brackets="({})",
    finite="'{}'::DOUBLE",  # Even with an exponent, digits are a decimal of at most 37 places.
    is_single="",
    # The text of a double lacks its last digits.
    through_text=(
        "IFF(TYPEOF(CAST({0} AS VARIANT)) = 'DOUBLE', {0}, CAST(CAST({0} AS TEXT) AS DOUBLE))"
    ),
    text="COLLATE(CAST({} AS TEXT), '')",  # Its regular expressions take no collation.
    exact_text="COLLATE(CAST({} AS TEXT), '')",
    group="REGEXP_SUBSTR({0}, {1}, 1, 1, 'e', {2})",
    bare_group="(",  # Its patterns are those of POSIX, in which every group has a number.
    local_timestamp="TIMESTAMP_NTZ",
    timestamp="TIMESTAMP_TZ",
    finer_digits=3,
    seconds="DATEDIFF(MICROSECOND, CAST('00:00:00' AS TIME), {0}) / '1e6'::DOUBLE",
    has_durations=False,
    # DATE_FROM_PARTS would take the 30th of February for a day in March.
    days=(
        "DATEDIFF(DAY, DATE '1970-01-01', "
        "TO_DATE(LPAD(CAST({} * 10000 + {} * 100 + {} AS TEXT), 8, '0'), 'YYYYMMDD'))"
    ),
    longest_name=255,
    longest_list=200_000,
)
_TRINO = Dialect(
    "trino",
    "Trino",
    # Each column becomes one Java method, which has at most 64 KB.
    longest_part=1000,
    brackets="({})",
    ignores_case=True,
    not_nan=_UNLESS_NAN,
    is_single="TYPEOF({}) = 'real'",
    # A cast to text would keep only seven digits of a 32-bit float.
    through_text="CAST(NULLIF(FORMAT('%s', {0}), 'null') AS DOUBLE)",
    text="CAST({} AS VARCHAR)",
    exact_text="CAST({} AS VARCHAR)",
    nfc="NORMALIZE({}, NFKC)",
    number_text="REGEXP_REPLACE({}, '(?i)inf(inity)?', 'Infinity')",
    local_timestamp="TIMESTAMP(12)",
    timestamp="TIMESTAMP(12) WITH TIME ZONE",
    finer_digits=6,
    # No function gives the days or the fraction of both an interval and a time of day.
    seconds=(
        "(HOUR({0}) * 36e8 + MINUTE({0}) * 6e7 + SECOND({0}) * 1e6"
        " + COALESCE(CAST(REGEXP_EXTRACT(CAST({0} AS VARCHAR), '^.+ ') AS DOUBLE), 0) * 864e8"
        " + CAST(REGEXP_REPLACE(CAST({0} AS VARCHAR), '[0-9 ]+:..:..', '0') || 'e6' AS DOUBLE))"
        " / 1e6"
    ),
    days="DATE_DIFF('day', DATE '1970-01-01', DATE(FORMAT('%04d-%02d-%02d', {}, {}, {})))",
    longest_query=1_000_000,
)
_BY_NAME = {each.name: each for each in (_SPARK, _POSTGRES, _DUCKDB, _BIGQUERY, _SNOWFLAKE, _TRINO)}


def dialect_named(name: str) -> Dialect:
    dialect = _BY_NAME.get(str(name).lower().replace("postgresql", "postgres"))
    if dialect is None:
        raise InputError(f"dialect must be one of {', '.join(_BY_NAME)}, not {name!r}.")
    return dialect
