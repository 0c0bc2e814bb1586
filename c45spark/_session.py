"""What a Spark session allows. Platforms differ, so every such question is asked here."""

import re
import sys
from typing import TYPE_CHECKING

from ._errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_CONNECT_MESSAGE_BYTES = 120 << 20  # Spark's limit is 128 MB, and the plan takes some of it.
_BYTES_IN = {"b": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
# Either shows that the cluster started the driver. In its pod, a driver says "client".
CLUSTER_MODE = {"spark.submit.deployMode": "cluster", "spark.kubernetes.submitInDriver": "true"}


def active_session() -> "SparkSession | None":
    """This thread's session, or else the process's. It does not import pyspark to ask."""
    if "pyspark.sql" not in sys.modules:
        return None
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    try:
        spark = SparkSession.active()
    except PySparkException:
        return None
    is_stopped = not is_connect(spark) and spark.sparkContext._jsc is None
    return None if is_stopped else spark


def quote(name: str) -> str:
    """A column's name, as Spark's SQL takes it literally."""
    return "`" + name.replace("`", "``") + "`"


def is_connect(spark: "SparkSession") -> bool:
    return ".connect." in type(spark).__module__


def setting(spark: "SparkSession", key: str, default: str = "") -> str:
    """A setting's value. Serverless platforms refuse to tell most, even given a default."""
    from pyspark.errors import PySparkException

    try:
        return spark.conf.get(key, None) or default
    except PySparkException:
        return default


def size_setting(spark: "SparkSession", key: str, default: str, usual_unit: str) -> int:
    """In bytes. Spark gives each setting a unit for a number that has none."""
    number, unit = re.findall(r"(\d+)\s*([bkmgt]?)", setting(spark, key, default).lower())[0]
    return int(number) * _BYTES_IN[unit or usual_unit]


def is_in_cluster_mode(spark: "SparkSession") -> bool:
    """Whether this process runs in a container or pod that goes when the job ends."""
    return not is_connect(spark) and any(
        setting(spark, key) == value for key, value in CLUSTER_MODE.items()
    )


def is_case_sensitive(spark: "SparkSession") -> bool:
    return setting(spark, "spark.sql.caseSensitive").lower() == "true"


def time_zone(spark: "SparkSession") -> str:
    from pyspark.errors import PySparkException

    try:
        return str(spark.conf.get("spark.sql.session.timeZone"))
    except PySparkException:  # A serverless platform hides it, and then it costs a job.
        return str(spark.sql("select current_timezone()").collect()[0][0])


def require_arrow(spark: "SparkSession") -> None:
    """Refuse a Java on which this Spark cannot hand rows to Python."""
    if is_connect(spark) or not spark.version.startswith("3."):
        return
    java = spark._jvm.System.getProperty("java.specification.version")  # type: ignore[union-attr]
    if float(java) >= 21:
        raise InputError(
            f"The Arrow library of Spark {spark.version} does not run on Java {java}. "
            "Point JAVA_HOME at Java 17, or use Spark 4."
        )


def require_one_message(spark: "SparkSession", size: int) -> None:
    """Refuse a model of `size` bytes that Spark Connect cannot carry."""
    if is_connect(spark) and size > _CONNECT_MESSAGE_BYTES:
        raise InputError(
            f"The model takes {size >> 20:,} MB, and Spark Connect carries at most "
            f"{_CONNECT_MESSAGE_BYTES >> 20}. Make it smaller with maxLeaves or "
            "minInstancesPerNode, or run this job with spark-submit."
        )
